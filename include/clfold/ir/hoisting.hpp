// Moves out of loops what they do not change.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "clfold/ir/graph.hpp"

CLFOLD_BEGIN_COLD

/// Changes the `order` of the nodes so that a value stands before each counted loop that has none
/// of its operands. It stays inside other regions, which may be entered seldom or never.
inline void hoist_out_of_loops(Graph& graph, std::vector<NodeId>& order) {
  std::vector<std::vector<NodeId>> moved(graph.nodes.size());  // To before each loop.
  std::vector<NodeId> staying;
  for (const NodeId id : order) {
    Node& node = graph.nodes[index_of(id)];
    NodeId needed = no_node;  // The innermost region with an operand in it.
    for (std::size_t i = 0; i < Graph::operand_count(node); ++i) {
      const NodeId operand = graph.operand(node, i);
      if (operand != no_node) needed = std::max(needed, graph[operand].scope);
    }
    NodeId before = id;
    while (row_of(node.code).role == Role::pure && node.scope > needed &&
           graph[node.scope].code == Code::begin_loop) {
      before = std::exchange(node.scope, graph[node.scope].scope);
    }
    (before == id ? staying : moved[index_of(before)]).push_back(id);
  }
  order.clear();
  for (const NodeId id : staying) {
    order.insert(order.end(), moved[index_of(id)].begin(), moved[index_of(id)].end());
    order.push_back(id);
  }
}

CLFOLD_END
