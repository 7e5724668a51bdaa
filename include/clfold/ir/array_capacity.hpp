// Decides whether a map's private arrays share their program with those of other sizes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/ir/graph.hpp"

CLFOLD_BEGIN_WARM

/// A `slope` with a `c` is found in reverse. That literal says whether the way back needs arrays.
inline bool takes_reverse_arrays(const Graph& graph, const Node& node) {
  return node.code == Code::slope && node.c != no_node && graph[node.c].data != 0;
}

/// Counts the arrays' capacities in `private_bytes`, or else makes their sizes part of the program.
/// It does that where the capacities would take more than 32 KiB, and for reverse mode, whose tape
/// holds as many copies of an array as fit, and would run more steps again with fewer.
inline void settle_array_capacities(Graph& graph) {
  std::uint64_t plain = graph.private_bytes;
  std::uint64_t derived = graph.private_bytes;  // Any array may be the one that has the tangents.
  std::uint64_t own = 0;
  bool has_tape = false;
  for (const Node& node : graph.nodes) {
    if (takes_reverse_arrays(graph, node)) graph.private_bytes = Graph::derived_limit;
    has_tape = has_tape || node.code == Code::adjoints || takes_reverse_arrays(graph, node);
    if (node.code != Code::cells) continue;
    own += node.data * size_of(node.type);
    plain += (capacity_of(node) - node.data) * size_of(node.type);
    derived = std::max<std::uint64_t>(derived, graph.private_bytes * capacity_of(node) / node.data);
  }
  if (graph.has_derivatives() && own > Graph::tape_limit) {
    fail<InvalidArgument>({"in a map with derivatives, private arrays can take at most ",
                           Graph::tape_limit, " bytes"});
  }
  const std::uint64_t bytes = graph.has_derivatives() ? derived : plain;
  const std::uint64_t limit = graph.has_derivatives() ? Graph::derived_limit : Graph::tape_limit;
  if (!has_tape && bytes <= limit) {
    graph.private_bytes = static_cast<std::size_t>(bytes);
    return;
  }
  for (Node& node : graph.nodes) {
    if (node.code == Code::cells) node.b = no_node;
  }
}

CLFOLD_END
