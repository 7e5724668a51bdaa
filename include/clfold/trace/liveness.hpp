// Finds the nodes that a graph's outputs depend on.
#pragma once

#include <string>

#include "clfold/trace/graph.hpp"

namespace clfold::detail {

/// One flag per node. Takes time in proportion to the graph.
CLFOLD_COLD inline std::string live_nodes(const Graph& graph) {
  const auto at = [](NodeId id) { return static_cast<std::size_t>(id); };
  // A statement matters when its target does: chain each target's statements behind it.
  List<NodeId> follower;
  List<NodeId> pending = graph.outputs;
  for (NodeId id = 0; at(id) < graph.nodes.size(); ++id) {
    const Node& node = graph[id];
    follower.push_back(no_node);
    if (node.code == Code::scatter) pending.push_back(id);
    if (node.code == Code::assign || node.code == Code::leave_unless || node.code == Code::end) {
      follower[at(id)] = std::exchange(follower[at(node.a)], id);
    }
  }
  std::string live(graph.nodes.size(), '\0');

  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (id == no_node || std::exchange(live[at(id)], '\1') != '\0') continue;
    const Node& node = graph[id];
    for (const NodeId next : {node.a, node.b, node.c, node.scope, follower[at(id)]}) {
      pending.push_back(next);
    }
    if (node.code == Code::call || node.code == Code::foreign) {
      for (std::size_t i = 0; i < node.data; ++i)
        pending.push_back(graph.arguments[node.first + i]);
    }
  }
  return live;
}

}  // namespace clfold::detail
