// Moves out of loops what they do not change.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "clfold/ir/graph.hpp"

namespace clfold::detail {

/// Changes the `order` of the nodes so that a value stands before each counted loop that has none
/// of its operands. It stays inside other regions, which may be entered seldom or never.
inline void hoist_out_of_loops(Graph& graph, std::vector<NodeId>& order) {
  // The values that go before each loop, as a chain of ids plus 1.
  std::vector<NodeId> first(graph.nodes.size());
  std::vector<NodeId> last(graph.nodes.size());
  std::vector<NodeId> next(graph.nodes.size());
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
    if (before == id) {
      staying.push_back(id);
    } else {
      const NodeId previous = std::exchange(last[index_of(before)], id + 1);
      (previous == 0 ? first[index_of(before)] : next[index_of(previous - 1)]) = id + 1;
    }
  }
  std::size_t at = 0;
  for (const NodeId id : staying) {
    for (NodeId moved = first[index_of(id)]; moved != 0; moved = next[index_of(moved - 1)]) {
      order[at++] = moved - 1;
    }
    order[at++] = id;
  }
}

}  // namespace clfold::detail
