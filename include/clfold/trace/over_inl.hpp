// Defines how a reduction inside a map is recorded.
#pragma once

#include <cmath>
#include <cstdint>

#include "clfold/trace/canonical_order.hpp"
#include "clfold/trace/over.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION void record_over(const TermCount& terms, const TermCallback& term,
                                 const Callback& merge) {
  Recorder& recorder = Recorder::current();
  Graph& graph = recorder.graph();
  const double cost_before = graph.cost;
  const double saving_before = graph.team_saving;
  const bool is_short = terms.most <= row_size;
  const auto block =
      recorder.begin(Code::begin_loop, node_of(convert<std::uint64_t>(terms.each)), terms.expected);
  graph.nodes[index_of(block.node)].data = is_short ? short_over : long_over;
  // A team's members take different terms.
  const NodeId step =
      recorder.add({.code = Code::read, .type = Type::u64, .varying = true, .a = block.node}, 0);
  const Value<std::uint32_t> j =
      within(convert<std::uint32_t>(value_at<std::uint64_t>(step)), Range::below(terms.most));
  term(j);
  const std::size_t first_of_merge = graph.nodes.size();
  const double size_before_merge = graph.size;
  when(j != constant(0), merge);
  double fields = 0;
  for (std::size_t i = first_of_merge; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (node.code != Code::assign || node.a > block.node) continue;
    graph.private_bytes += CanonicalOrder::stack_bytes(node.type);
    ++fields;
  }
  recorder.end(block);
  graph.write_overs = CanonicalOrder::apply;
  if (is_short || terms.expected < 1) return;
  // A member takes its rows, and then joins its stack and the other members: about 10 merges.
  const double all = graph.cost - cost_before;
  const double joining = 10 * (graph.size - size_before_merge + 4 * fields) * recorder.repeats();
  const double shared = all / terms.expected * std::ceil(terms.expected / row_size) + joining;
  graph.team_saving = saving_before + all - shared;
}

inline LoopObserver* observer_of_terms() {
  const Recorder* recorder = Recorder::innermost();
  return recorder != nullptr ? recorder->observer : nullptr;
}

CLFOLD_FUNCTION void with_term_streams(const Callback& terms) {
  LoopObserver* observer = observer_of_terms();
  observer != nullptr ? observer->around_terms(terms) : terms();
}

CLFOLD_FUNCTION void user_term(const Value<std::uint32_t>& j, const Callback& code) {
  ReplayState* replay = Recorder::recording() ? nullptr : ReplayState::current;
  const std::uint64_t stores = replay != nullptr ? replay->stores : 0;
  const std::size_t first = Recorder::recording() ? Recorder::current().graph().nodes.size() : 0;
  LoopObserver* observer = observer_of_terms();
  observer != nullptr ? observer->around_term(Access::typed(j).value, code) : code();
  // Only a trace can tell whose array it was.
  if (replay != nullptr && replay->stores != stores) replay->have_steps_differed = true;
  if (!Recorder::recording()) return;
  const Graph& graph = Recorder::current().graph();
  for (std::size_t i = first; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (node.code == Code::scatter ||
        (row_of(node.code).role == Role::changes && index_of(node.a) < first)) {
      fail<InvalidArgument>(
          {"a term of `over` writes to a row or to a private array from outside, but the terms run "
           "in any order; do that in a `loop`"});
    }
  }
}

CLFOLD_END
