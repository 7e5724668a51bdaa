// Chooses which calls of the library's functions a large graph still has inlined.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "clfold/codegen/layout.hpp"
#include "clfold/ir/graph.hpp"

CLFOLD_BEGIN_COLD

/// The time goes to the deepest loops, so their calls come first.
class Inlining {
 public:
  explicit Inlining(const Graph& graph) : graph_(graph) {
    if (graph.size <= inlining_budget) return;
    std::vector<double> sizes(1);  // Of the calls at each depth.
    for (const Node& node : graph.nodes) {
      if (node.code != Code::call) continue;
      const std::size_t depth = loops_around(node);
      sizes.resize(std::max(sizes.size(), depth + 1));
      sizes[depth] += node.function->graph.size;
    }
    double left = inlining_budget / 2;  // The rest is for the graph's own operations.
    for (least_depth_ = sizes.size(); least_depth_ > 1; --least_depth_) {
      left -= sizes[least_depth_ - 1];
      if (left < 0) break;
    }
  }

  [[nodiscard]] bool allows(NodeId call) const {
    return loops_around(graph_[call]) >= least_depth_;
  }

 private:
  [[nodiscard]] std::size_t loops_around(const Node& node) const {
    std::size_t depth = 0;
    for (NodeId open = node.scope; open != no_node; open = graph_[open].scope)
      depth += graph_[open].code != Code::begin_if ? 1U : 0U;
    return depth;
  }

  const Graph& graph_;
  std::size_t least_depth_ = 0;
};

CLFOLD_END
