// Finds the nodes that a graph's outputs depend on.
#pragma once

#include <string>
#include <vector>

#include "clfold/ir/graph.hpp"

CLFOLD_BEGIN_WARM

/// One flag per node. Takes time in proportion to the graph.
inline std::string live_nodes(const Graph& graph) {
  // A statement matters when its target does: chain each target's statements behind it.
  std::vector<NodeId> follower(graph.nodes.size(), no_node);
  std::vector<NodeId> pending;
  pending.reserve(graph.nodes.size());
  pending = graph.outputs;
  for (NodeId id = 0; index_of(id) < graph.nodes.size(); ++id) {
    const Role role = row_of(graph[id].code).role;
    if (role == Role::effect) pending.push_back(id);
    if (role == Role::changes || role == Role::closes) {
      follower[index_of(id)] = std::exchange(follower[index_of(graph[id].a)], id);
    }
  }
  std::string live(graph.nodes.size(), '\0');

  const auto need = [&](NodeId id) {
    if (id != no_node && live[index_of(id)] == '\0') pending.push_back(id);
  };
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (std::exchange(live[index_of(id)], '\1') != '\0') continue;
    const Node& node = graph[id];
    need(node.scope);
    need(follower[index_of(id)]);
    if (node.code == Code::check) need(checked_value(node));
    for (std::size_t i = 0; node.code != Code::check && i < Graph::operand_count(node); ++i)
      need(graph.operand(node, i));
  }
  return live;
}

CLFOLD_END
