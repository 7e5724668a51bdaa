// Defines how the purity check compares the traces of one piece of code.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <vector>

#include "clfold/trace/purity.hpp"

CLFOLD_BEGIN_COLD

/// Traces a `part` of a map, and compares later traces of it with that one.
class RepeatedTrace {
 public:
  /// The bits of `marks`, which has an entry for each node.
  enum Mark : std::uint8_t { of_generator = 1, optional = 2 };

  RepeatedTrace(Graph& graph, const std::vector<std::uint8_t>& marks, const Callback& part)
      : graph_(graph), marks_(marks), part_(part), first_(record()) {}

  /// Whether one more trace is the same, but for the nodes with the `ignored` marks.
  [[nodiscard]] bool agrees_again(int ignored) const { return agree(first_, record(), ignored); }

 private:
  /// The nodes from `first` to before `end`.
  struct Run {
    NodeId first;
    NodeId end;
    std::size_t first_array;
  };

  [[nodiscard]] Run record() const {
    const auto first = static_cast<NodeId>(graph_.nodes.size());
    const std::size_t first_array = graph_.arrays.size();
    const std::size_t private_bytes = graph_.private_bytes;
    part_();
    graph_.private_bytes = private_bytes;
    return {first, static_cast<NodeId>(graph_.nodes.size()), first_array};
  }

  /// The nodes of the run without the `ignored` marks. Notes their `places`, from 1 on.
  std::vector<NodeId> kept_of(const Run& run, int ignored, std::vector<NodeId>& places) const {
    std::vector<NodeId> kept;
    for (NodeId id = run.first; id < run.end; ++id) {
      const bool is_kept = index_of(id) >= marks_.size() || (marks_[index_of(id)] & ignored) == 0;
      if (is_kept) kept.push_back(id);
      places.push_back(is_kept ? static_cast<NodeId>(kept.size()) : 0);
    }
    return kept;
  }

  [[nodiscard]] bool agree(const Run& one, const Run& other, int ignored) const {
    std::array<std::vector<NodeId>, 2> places;
    const std::array kept{kept_of(one, ignored, places[0]), kept_of(other, ignored, places[1])};
    // What precedes both runs has one name in each, and what is ignored has the name 0.
    const auto name = [&](NodeId id, std::size_t side) {
      const NodeId first = side == 0 ? one.first : other.first;
      if (id >= first) return places[side][index_of(id - first)];
      const bool is_drawn = id != no_node && id >= one.first && index_of(id) < marks_.size() &&
                            (marks_[index_of(id)] & of_generator) != 0;
      return is_drawn ? 0 : -2 - id;
    };
    bool same = kept[0].size() == kept[1].size();
    for (std::size_t k = 0; same && k < kept[0].size(); ++k) {
      const Node& x = graph_[kept[0][k]];
      const Node& y = graph_[kept[1][k]];
      same = x.code == y.code && x.type == y.type && x.function == y.function && x.name == y.name &&
             has_same_data(x, y, other.first_array);
      for (std::size_t i = 0; same && i < Graph::operand_count(x); ++i)
        same = name(graph_.operand(x, i), 0) == name(graph_.operand(y, i), 1);
    }
    return same;
  }

  [[nodiscard]] bool has_same_data(const Node& x, const Node& y, std::size_t first_new) const {
    if (x.code == Code::parameter)
      return graph_.parameters[x.data].bits == graph_.parameters[y.data].bits;
    if (x.code != Code::gather || x.data == y.data)
      return x.code != Code::literal || x.data == y.data;
    // A table may be made anew in each run.
    const Array& one = graph_.arrays[x.data];
    const Array& other = graph_.arrays[y.data];
    if (one.size != other.size) return false;
    if (one.host == nullptr || other.host == nullptr) return y.data >= first_new;
    return std::memcmp(one.host, other.host, one.bytes(one.size)) == 0;
  }

  Graph& graph_;
  const std::vector<std::uint8_t>& marks_;
  Callback part_;
  Run first_;
};

/// A factor of 1 or a step of 0 can hide a change that another value would show.
inline std::uint64_t purity_key(const Graph& graph, std::uint64_t key) {
  const auto mix = [&](std::uint64_t word) { key = (key ^ word) * 0x9E3779B97F4A7C15 + 1; };
  for (const Node& node : graph.nodes)
    mix(to_bits(node.a) << 32U ^ to_bits(node.b) << 8U ^ static_cast<std::uint64_t>(node.code));
  for (const auto [type, bits] : graph.parameters) {
    const std::uint64_t one = type == Type::f32   ? to_bits(1.0F)
                              : type == Type::f64 ? to_bits(1.0)
                                                  : 1;
    if (graph.has_regions) mix(bits == 0 ? 1 : bits == one ? 2 : 3);
  }
  return key;
}

CLFOLD_FUNCTION void PurityCheck::once_for(const Graph& graph, const Callback& trace,
                                           std::uintptr_t identity) {
  // With one key in a slot, two graphs of a call could push each other out for ever.
  static std::array<std::array<std::atomic<std::uint64_t>, 4>, 512> passed{};
  std::uint64_t key = purity_key(graph, identity);
  auto& slot = passed[key >> 55U];
  for (const auto& known : slot) {
    if (known.load(std::memory_order_relaxed) == key) return;
  }
  run(trace, graph.accumulates_double);
  for (auto& known : slot) key = known.exchange(key, std::memory_order_relaxed);
}

CLFOLD_FUNCTION void PurityCheck::run(const Callback& trace, bool accumulates_double) {
  Graph graph;
  graph.accumulates_double = accumulates_double;
  Recorder recorder(&graph);
  PurityCheck check(graph);
  recorder.purity_check = &check;
  check.examine(trace, "the map");
  if (check.has_regions_) trace();
}

CLFOLD_FUNCTION void PurityCheck::examine(const Callback& part, const char* name,
                                          std::uint64_t steps) {
  // Deep nests are traced again for each level, which must not take long.
  constexpr std::size_t node_budget = 4 * Graph::node_limit;
  constexpr std::uint64_t most_steps = 400;  // The days of a year.
  has_regions_ = has_regions_ || nesting_ != 0;
  if (is_comparing_ || graph_.nodes.size() > node_budget) return;
  is_comparing_ = true;
  has_optional_ = false;
  level_ = nesting_;
  const RepeatedTrace first(graph_, marks_, part);
  bool is_same = first.agrees_again(RepeatedTrace::of_generator);
  // A counter may show only at a later step, as in `++month % 12 == 0`.
  const std::size_t enough = std::min(graph_.nodes.size() + node_budget / 8, node_budget / 2);
  for (std::uint64_t k = 2;
       is_same && k < std::min(steps, most_steps) && graph_.nodes.size() < enough; ++k)
    is_same = first.agrees_again(RepeatedTrace::of_generator);
  if (!is_same) {
    fail<InvalidArgument>(
        {name,
         " changes plain C++ state, as by `t += dt`, `w[k++]` or a draw from <random>, but it "
         "runs only once, to be traced; make that part of a loop's state, compute it from the "
         "step, or draw from `rng`"});
  }
  skips_ = true;
  if (has_optional_ && !first.agrees_again(RepeatedTrace::of_generator | RepeatedTrace::optional)) {
    fail<InvalidArgument>(
        {"a side of a branch or a loop's body changes plain C++ state that is used afterwards, "
         "but it runs once, to be traced, whichever way an element goes; return a value from "
         "it"});
  }
  is_comparing_ = skips_ = false;
}

CLFOLD_FUNCTION void PurityCheck::exempt(std::size_t first, bool is_optional) {
  has_optional_ = has_optional_ || is_optional;
  marks_.resize(graph_.nodes.size());
  for (; first < marks_.size(); ++first)
    marks_[first] |= is_optional ? RepeatedTrace::optional : RepeatedTrace::of_generator;
}

CLFOLD_END
