// The pass that replaces the marks of a `Differentiation` by the operations of its derivatives.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "clfold/derive/differentiation.hpp"
#include "clfold/derive/forward.hpp"
#include "clfold/derive/jumps.hpp"
#include "clfold/derive/reverse.hpp"

CLFOLD_BEGIN_WARM

inline DerivativeAnalysis analyse_derivative(Graph& graph, const Section& section,
                                             std::span<const NodeId> results,
                                             std::size_t directions) {
  const Flow flow(section, results, directions);
  const JumpFinder jumps(section, flow, results);
  DerivativeAnalysis analysis{jumps.found, jumps.draw};
  for (const NodeId id : results) analysis.is_flat = analysis.is_flat && flow.active(id) == 0;
  const auto count = [&](NodeId id) {
    const Node node = section[id];
    const auto twins = static_cast<unsigned>(std::popcount(flow.active(id)));
    if (twins == 0) return;
    analysis.work += 2 * twins;
    if (node.code == Code::result) analysis.work += section[node.a].function->graph.size;
    if (node.code == Code::cells)
      Store::add_private_bytes(graph, twins * node.data * size_of(node.type));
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

CLFOLD_FUNCTION NodeId Differentiation::adjoints(NodeId result, NodeId first_key) {
  close({&result, 1}, 1, 2);
  // The way back copies arrays and saves the states of loops, which an inner derivative can add.
  const auto may_save = [](const Node& node) {
    return node.code == Code::cells || node.code == Code::begin_loop ||
           node.code == Code::begin_repeat || node.code == Code::slope;
  };
  if (std::any_of(graph_.nodes.begin(), graph_.nodes.end(), may_save))
    graph_.private_bytes = Graph::derived_limit;
  return recorder_.add(
      {.code = Code::adjoints, .type = Type::u32, .a = result, .b = opening_, .c = first_key}, 0);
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
    std::size_t directions = 1;
    NodeId end = id;
    for (; end < whole.end && from[end].code == node.code && from[end].b == node.b; ++end) {
      results.push_back(copies.of(from[end].a));
      directions = std::max<std::size_t>(directions, from[end].data + 1);
    }
    const Section section(to, copies.of(node.b), rules);
    to.nodes.resize(index_of(section.first));
    const auto follow = [&](const Rewriter& again) {
      for (NodeId k = node.b; k < id; ++k) copies.let(k, again.of(copies.of(k)));
    };
    if (node.code == Code::adjoints) {
      follow(Reverse(section, results[0], copies.of(node.c), from[node.a].type).copies);
      copies.let(id++, Recorder::current().add({.code = Code::literal, .type = node.type}));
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
