// Finds the nodes that a graph's outputs depend on.
#pragma once

#include <string>
#include <vector>

#include "clfold/ir/graph.hpp"

CLFOLD_BEGIN_WARM

/// One flag per node. Takes time in proportion to the graph.
inline std::string live_nodes(const Graph& graph) {
  // A statement matters when its target does: chain each target's statements behind it.
  std::vector<NodeId> follower;
  std::vector<NodeId> pending = graph.outputs;
  for (NodeId id = 0; index_of(id) < graph.nodes.size(); ++id) {
    const Role role = row_of(graph[id].code).role;
    follower.push_back(no_node);
    if (role == Role::effect) pending.push_back(id);
    if (role == Role::changes || role == Role::closes) {
      follower[index_of(id)] = std::exchange(follower[index_of(graph[id].a)], id);
    }
  }
  std::string live(graph.nodes.size(), '\0');

  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (id == no_node || std::exchange(live[index_of(id)], '\1') != '\0') continue;
    const Node& node = graph[id];
    pending.push_back(node.scope);
    pending.push_back(follower[index_of(id)]);
    if (node.code == Code::check) pending.push_back(checked_value(node));
    for (std::size_t i = 0; node.code != Code::check && i < Graph::operand_count(node); ++i) {
      pending.push_back(graph.operand(node, i));
    }
  }
  return live;
}

CLFOLD_END
