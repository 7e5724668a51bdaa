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
#include "clfold/ir/interpreter.hpp"

namespace clfold::detail {

CLFOLD_FUNCTION DerivativeAnalysis analyse_derivative(Graph& graph, NodeId opening,
                                                      std::span<const NodeId> results,
                                                      std::size_t directions) {
  const Section section(graph, opening);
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

/// Copies the graph. Where a differentiation closes, it takes back what it has copied since the
/// opening, and records that with its derivatives. So an outer differentiation finds ordinary
/// operations.
CLFOLD_FUNCTION void write_derivatives(const Graph& from, Graph& to) {
  to.numbers_are_constants = true;
  const Recorder recorder(&to);
  const Section whole(from, 0);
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
    const Section section(to, copies.of(node.b));
    while (to.nodes.size() > index_of(section.first)) to.nodes.pop_back();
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
      copies.let(id++, Terms(slope.type).or_zero(forward.tangent(result, slope.data)));
    }
  }
  for (const NodeId id : from.outputs) to.outputs.push_back(copies.of(id));
  to.foreign = from.foreign;
  to.size = from.size;
}

CLFOLD_FUNCTION std::vector<std::uint64_t> interpret_derivatives(const Graph& graph) {
  Graph written;
  write_derivatives(graph, written);
  Interpreter interpreter(written, graph);
  interpreter.run({0, 1});
  std::vector<std::uint64_t> bits;
  for (const NodeId id : written.outputs)
    bits.push_back(interpreter.first_of(bits.size(), written[id].type));
  return bits;
}

}  // namespace clfold::detail
