// The passes that a graph goes through between its digest and its text. None changes a bit.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "clfold/ir/copier.hpp"
#include "clfold/ir/hoisting.hpp"
#include "clfold/ir/liveness.hpp"

CLFOLD_BEGIN_COLD

/// Replaces the use of each value by the first equal one that is still in scope.
inline void share_subexpressions(Graph& graph) {
  const std::size_t size = graph.nodes.size();
  std::vector<NodeId> standing_for(size);
  std::vector<NodeId> table(std::bit_ceil(2 * size + 1));  // Open addressing; a node's id plus 1.
  std::vector<bool> is_closed(size);
  const auto redirect = [&](NodeId& id) { id = id == no_node ? id : standing_for[index_of(id)]; };
  for (NodeId id = 0; index_of(id) < size; ++id) {
    Node& node = graph.nodes[index_of(id)];
    standing_for[index_of(id)] = id;
    std::uint64_t hash = node.data + static_cast<std::uint64_t>(node.code);
    for (std::size_t i = 0; i < Graph::operand_count(node); ++i) {
      redirect(graph.operand(node, i));
      hash = (hash + static_cast<std::uint64_t>(graph.operand(node, i))) * 0x9E3779B97F4A7C15;
    }
    if (node.code == Code::end) is_closed[index_of(node.a)] = true;
    if (node.code == Code::check) standing_for[index_of(id)] = checked_value(node);
    if (node.code == Code::check || row_of(node.code).role > Role::pure) continue;
    if (row_of(node.code).role == Role::leaf) node.scope = no_node;
    for (hash ^= hash >> 32U;; ++hash) {
      NodeId& entry = table[hash & (table.size() - 1)];
      if (entry != 0 && !graph.is_same_value(graph[entry - 1], node)) continue;
      const NodeId scope = entry != 0 ? graph[entry - 1].scope : no_node;
      if (entry == 0 || (scope != no_node && is_closed[index_of(scope)])) entry = id + 1;
      standing_for[index_of(id)] = entry - 1;
      break;
    }
  }
  for (NodeId& id : graph.outputs) redirect(id);
}

/// Copies the first `outputs` of `given` into the empty `optimised`, with no value computed twice,
/// none that is not needed, and none inside a loop that could stand before it.
inline void optimise(const Graph& given, std::size_t outputs, Graph& optimised,
                     Sharing sharing = Sharing::alone) {
  Graph made;
  const Graph& traced = given.written_out(made, sharing);
  Graph shared;
  shared.nodes = traced.nodes;
  shared.arguments = traced.arguments;
  for (std::size_t i = 0; i < outputs; ++i) shared.outputs.push_back(traced.outputs[i]);
  for (Node& node : shared.nodes) {
    if (node.code == Code::saved) node.a = no_node;  // Another kernel has computed it.
  }
  share_subexpressions(shared);
  GraphCopier copier(shared, optimised);
  const std::string live = live_nodes(shared);
  std::vector<NodeId> order;
  for (const bool leaves : {true, false}) {
    for (NodeId id = 0; index_of(id) < live.size(); ++id) {
      const bool is_leaf = row_of(shared[id].code).role == Role::leaf;
      if (live[index_of(id)] != '\0' && is_leaf == leaves) order.push_back(id);
    }
  }
  if (traced.has_regions) hoist_out_of_loops(shared, order);
  for (const NodeId id : order) copier.copy(id);
  copier.finish(traced);
}

CLFOLD_END
