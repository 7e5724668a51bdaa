// Defines how a trace reads the Sobol table, and finds how many dimensions a map reaches.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "clfold/random/sobol.hpp"

namespace clfold::detail {

CLFOLD_FUNCTION Word sobol_entry(const Word& at, std::uint64_t dimensions) {
  const std::uint32_t* entries = SobolTable::entries();
  if (!Access::traced(at)) {
    Word entry = Access::host(entries[number_of(at)]);
    Access::inherit(entry, at);
    return entry;
  }
  Recorder& recorder = Recorder::current();
  std::vector<Array>& arrays = recorder.graph().arrays;
  std::size_t slot = 0;
  while (slot < arrays.size() && arrays[slot].host != entries) ++slot;
  if (slot == arrays.size()) add_array({.type = Type::u32, .is_table = true, .host = entries});
  arrays[slot].size = std::max(arrays[slot].size, dimensions * SobolTable::stride);
  return value_at<std::uint32_t>(
      recorder.add({.code = Code::gather, .type = Type::u32, .a = node_of(at), .data = slot}));
}

CLFOLD_FUNCTION double blocks_reached(const Graph& graph, NodeId block) {
  const auto number = [&](NodeId id) {
    const Node& node = graph[id];
    if (node.code == Code::parameter) return static_cast<double>(graph.parameters[node.data].bits);
    return node.code == Code::literal ? static_cast<double>(node.data) : -1;
  };
  const NodeId counter = graph[block].a;
  if (graph[block].code != Code::read || graph[counter].code != Code::variable) return -1;
  double blocks = number(graph[counter].a);
  for (const Node& node : graph.nodes) {
    if (blocks < 0 || node.code != Code::assign || node.a != counter) continue;
    double turns = 1;
    for (NodeId scope = node.scope; scope != no_node; scope = graph[scope].scope) {
      if (graph[scope].code == Code::begin_if) continue;
      const double count = graph[scope].code == Code::begin_loop ? number(graph[scope].a) : -1;
      if (count < 0) return -1;
      turns = std::min(turns * count, 1e18);
    }
    blocks += turns;
  }
  return blocks;
}

CLFOLD_FUNCTION void note_unbounded_draw(Recorder& recorder, NodeId loop) {
  for (const NodeId limit : recorder.open_limits) {
    if (loop != no_node && limit > loop)
      recorder.graph().nodes[index_of(limit)].data = SobolTable::dimensions - 1;
  }
}

}  // namespace clfold::detail
