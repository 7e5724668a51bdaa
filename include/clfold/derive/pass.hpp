// The pass that replaces the marks of a `Differentiation` by the operations of its derivatives.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "clfold/derive/differentiation.hpp"
#include "clfold/derive/forward.hpp"
#include "clfold/derive/jumps.hpp"
#include "clfold/derive/sweeps.hpp"
#include "clfold/ir/array_capacity.hpp"
#include "clfold/trace/canonical_order.hpp"

CLFOLD_BEGIN_WARM

/// Allows for further `fields` in the state of an `over`. Those never make a map too large.
inline void add_stacks(Graph& graph, std::size_t fields, Type type) {
  graph.private_bytes =
      std::max(graph.private_bytes,
               std::min(graph.private_bytes + fields * CanonicalOrder::stack_bytes(type),
                        Graph::tape_limit / 2));
}

inline DerivativeAnalysis analyse_derivative(Graph& graph, const Section& section,
                                             std::span<const NodeId> results,
                                             std::size_t directions) {
  const Flow flow(section, results, directions);
  DerivativeAnalysis analysis{JumpFinder(section, flow, results).found, {}};
  for (const NodeId& id : results) {
    const bool is_known = results.size() == 1 || analysis.jumps.all.empty();
    analysis.of_each.push_back(is_known ? analysis.jumps
                                        : JumpFinder(section, flow, {&id, 1}).found);
  }
  for (const NodeId id : results) analysis.is_flat = analysis.is_flat && flow.active(id) == 0;
  const auto count = [&](NodeId id) {
    const Node node = section[id];
    const auto twins = static_cast<unsigned>(std::popcount(flow.active(id)));
    if (twins == 0) return;
    analysis.work += 2 * twins;
    if (node.code == Code::result) analysis.work += section[node.a].function->graph.size;
    if (node.code == Code::cells)
      Store::add_private_bytes(graph, twins * node.data * size_of(node.type));
    if (node.code == Code::assign && node.scope != no_node && is_over(section[node.scope]) &&
        node.a < node.scope)
      add_stacks(graph, twins, node.type);
  };
  flow.for_each_earlier_store(count);
  for (NodeId id = section.first; id < section.end; ++id) count(id);
  return analysis;
}

CLFOLD_FUNCTION std::vector<NodeId> Differentiation::slopes(std::span<const NodeId> results,
                                                            std::size_t directions) {
  close(results, directions, 0);
  std::vector<NodeId> all;
  for (const NodeId id : results) {
    for (std::size_t i = 0; i < directions; ++i) {
      all.push_back(recorder_.add(
          {.code = Code::slope, .type = graph_[id].type, .a = id, .b = opening_, .data = i}, 0));
    }
  }
  return all;
}

CLFOLD_FUNCTION Jumps Differentiation::jumps_of(std::span<const NodeId> results) const {
  const Section section(graph_, opening_, rules_);
  return JumpFinder(section, Flow(section, results, 1), results).found;
}

CLFOLD_FUNCTION NodeId Differentiation::seed(NodeId value, std::uint32_t number) {
  const NodeId literal =
      recorder_.add({.code = Code::literal, .type = Type::u32, .data = number}, 0);
  return recorder_.add(
      {.code = Code::seed, .type = graph_[value].type, .a = value, .b = literal, .c = opening_}, 0);
}

CLFOLD_FUNCTION std::vector<NodeId> Differentiation::gradient(NodeId result, std::size_t count,
                                                              Type type) {
  constexpr std::size_t most_without_tape = 4;  // So many tangents cost about as much as a tape.
  const Section section(graph_, opening_, rules_);
  const auto has = [&](const auto& test) {
    const auto is_it = [&](NodeId id) { return test(graph_[id]); };
    return std::any_of(graph_.nodes.begin() + opening_, graph_.nodes.end(), test) ||
           std::any_of(section.earlier().begin(), section.earlier().end(), is_it);
  };
  // A check of purity compares traces that leave out regions, so the marks must not follow those.
  const bool adapts = !PurityCheck::is_running();
  const bool has_tape = adapts && count_recurrences(section, Flow(section, {&result, 1}, 1)) != 0;
  std::vector<NodeId> all;
  if (count == 1 || (has_tape && count <= most_without_tape)) {
    for (const NodeId id : slopes({&result, 1}, count))
      all.push_back(Terms(rules_, type).converted(id));
    return all;
  }
  const double saving = graph_.team_saving;
  close({&result, 1}, 1, has_tape ? 2 : 0);
  if (has_tape) graph_.team_saving = saving;  // A team does not share the way back then.
  if (has(is_over)) add_stacks(graph_, count, type);
  // An inner derivative can hide a recurrence from that count.
  const auto is_loop = [](const Node& node) {
    return opens_region(node.code) && node.code != Code::begin_if;
  };
  const bool may_hide_tape =
      has([](const Node& node) { return node.code == Code::slope; }) && has(is_loop);
  const bool takes_arrays =
      adapts &&
      (has_tape || may_hide_tape || has([](const Node& node) { return node.code == Code::cells; }));
  // `settle_array_capacities` will allow for them, once the map's own are known.
  if (takes_arrays) graph_.private_bytes = std::max<std::size_t>(graph_.private_bytes, 1);
  const NodeId mark = recorder_.add({.code = Code::literal, .data = takes_arrays ? 1U : 0U}, 0);
  for (std::size_t i = 0; i < count; ++i) {
    all.push_back(recorder_.add(
        {.code = Code::slope, .type = type, .a = result, .b = opening_, .c = mark, .data = i}, 0));
  }
  return all;
}

CLFOLD_FUNCTION NodeId Differentiation::adjoints(std::span<const NodeId> results,
                                                 std::span<const NodeId> first_keys) {
  constexpr std::size_t most_counted = 4;  // Many results share a text, or each need a part.
  close(results, 1, 1 + static_cast<double>(std::min(results.size(), most_counted)));
  // The way back copies arrays and saves the states of loops, which an inner derivative can add.
  const auto may_save = [](const Node& node) {
    return node.code == Code::cells || node.code == Code::begin_loop ||
           node.code == Code::begin_repeat || node.code == Code::slope;
  };
  if (std::any_of(graph_.nodes.begin(), graph_.nodes.end(), may_save))
    graph_.private_bytes = Graph::derived_limit;
  std::vector<NodeId> all;
  all.reserve(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    all.push_back(recorder_.add({.code = Code::adjoints,
                                 .type = Type::u32,
                                 .a = results[i],
                                 .b = opening_,
                                 .c = first_keys[i]},
                                0));
  }
  NodeId joined =
      all.empty() ? recorder_.add({.code = Code::literal, .type = Type::u32}, 0) : all[0];
  for (std::size_t i = 1; i < all.size(); ++i)
    joined = recorder_.add({.code = Code::bit_or, .type = Type::u32, .a = joined, .b = all[i]}, 0);
  return joined;
}

CLFOLD_FUNCTION NodeId Differentiation::open(NodeId point, NodeId chosen) {
  const NodeId opening = recorder_.add({.code = Code::seed,
                                        .type = graph_[point].type,
                                        .a = point,
                                        .b = chosen,
                                        .data = recorder_.derivative_depth},
                                       0);
  ++recorder_.derivative_depth;
  graph_.has_regions = true;
  return opening;
}

CLFOLD_FUNCTION void Differentiation::close(std::span<const NodeId> results, std::size_t directions,
                                            double again) {
  analysis = analyse_derivative(graph_, Section(graph_, opening_, rules_), results, directions);
  const double growth = again + analysis.work / std::max(graph_.size - size_, 1.0);
  graph_.size += growth * (graph_.size - size_);
  graph_.cost += growth * (graph_.cost - cost_);
  graph_.team_saving += growth * (graph_.team_saving - team_saving_);
}

/// What the tapes of each way back may take. The derivative of a tape needs as many again.
inline std::uint64_t tape_bytes_for(const Graph& graph, NodeId opening) {
  std::uint64_t sweeps = 0;
  for (const Node& node : graph.nodes) {
    const bool is_one =
        node.code == Code::adjoints || (takes_reverse_arrays(graph, node) && node.data == 0);
    sweeps += is_one ? 1U : 0U;
  }
  const std::uint64_t copies = graph[opening].data != 0 ? most_directions : 1;
  return Graph::tape_limit / std::max<std::uint64_t>(sweeps * copies, 1);
}

// Where a differentiation closes, the pass takes back what it has copied since the opening, and
// records that with its derivatives. So an outer one finds ordinary operations.
CLFOLD_FUNCTION void write_derivatives(const Graph& from, Graph& to, const RuleSet& rules) {
  to.numbers_are_constants = true;
  const Recorder recorder(&to);
  const Section whole(from, 0, rules);
  Rewriter copies(whole);
  for (NodeId id = 0; id < whole.end;) {
    const Node node = from[id];
    if (node.code != Code::slope && node.code != Code::adjoints) {
      copies.copy(id++);
      continue;
    }
    std::vector<NodeId> results;
    std::vector<NodeId> first_keys;
    std::size_t directions = 1;
    NodeId end = id;
    for (; end < whole.end && from[end].code == node.code && from[end].b == node.b; ++end) {
      results.push_back(copies.of(from[end].a));
      first_keys.push_back(copies.of(from[end].c));
      directions = std::max<std::size_t>(directions, from[end].data + 1);
    }
    const Section section(to, copies.of(node.b), rules);
    to.nodes.resize(index_of(section.first));
    const auto follow = [&](const Rewriter& again) {
      for (NodeId k = node.b; k < id; ++k) copies.let(k, again.of(copies.of(k)));
    };
    const std::uint64_t tape_bytes = node.c != no_node ? tape_bytes_for(from, node.b) : 0;
    if (node.code == Code::adjoints) {
      follow(tally_adjoints(section, results, first_keys, tape_bytes));
      while (id < end)
        copies.let(id++, Recorder::current().add({.code = Code::literal, .type = node.type}));
      continue;
    }
    if (node.c != no_node) {
      const Reverse reverse(section, {results[0], no_node, tape_bytes});
      follow(reverse.copies);
      const Terms terms(section.rules, node.type);
      // Adding 0 hides the sign that marks an untouched adjoint.
      for (; id < end; ++id)
        copies.let(id, terms.plus(reverse.slope(from[id].data), terms.number(0)));
      continue;
    }
    const Forward forward(section, results, directions);
    follow(forward.copies);
    for (const NodeId result : results) {
      const Node slope = from[id];
      copies.let(id++,
                 Terms(section.rules, slope.type).or_zero(forward.tangent(result, slope.data)));
    }
  }
  for (const NodeId id : from.outputs) to.outputs.push_back(copies.of(id));
  to.foreign = from.foreign;
  to.size = from.size;
}

CLFOLD_END
