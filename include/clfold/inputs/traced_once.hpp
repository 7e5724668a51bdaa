// Lets a call that makes several passes trace its map once.
#pragma once

#include <cstdint>

#include "clfold/inputs/position.hpp"
#include "clfold/trace/subgraph.hpp"

namespace clfold::detail {

/// Stands in a subgraph for the opening of the derivative that it will be part of.
inline NodeId add_opening_input() {
  Recorder& recorder = Recorder::current();
  recorder.derivative_depth = 1;
  return recorder.add({.code = Code::input, .type = Type::f32, .data = opening_input}, 0);
}

/// Supplies that input to a `Splice` of `from`. With no `opening`, the parameters do not vary.
inline NodeId supply_opening(const Graph& from, const Node& node, NodeId a, NodeId opening) {
  if (node.code == Code::input && node.data == opening_input)
    return opening != no_node ? opening : node_of(Mask(false));
  const bool is_parameter =
      node.code == Code::seed && node.c != no_node && from[node.c].code == Code::input;
  return is_parameter && opening == no_node ? a : no_node;
}

/// A source's element, and what a map makes of it.
class TracedElement {
 public:
  /// What `trace(position)` returns. A `replicate` takes the place of the launch's own.
  template <class Trace>
  auto operator()(const Position& position, const Trace& trace, NodeId opening = no_node,
                  NodeId replicate = no_node) {
    const std::array parts{node_of(position.block), node_of(position.row), node_of(position.lane)};
    const Graph& from = subgraph_.graph();
    auto result = subgraph_([&] { return trace(Position::traced()); },
                            [&](const Node& node, NodeId a) {
                              if (node.code == Code::input && node.data < parts.size())
                                return parts[node.data];
                              if (node.code == Code::replicate) return replicate;
                              return supply_opening(from, node, a, opening);
                            });
    if (replicate == no_node) Recorder::current().graph().sweep = from.sweep;
    return result;
  }

  /// The same, and quicker for the first pass of a job, if `trace` makes no inputs of its own.
  template <class Trace>
  auto plain(const Position& position, const Trace& trace) {
    const bool has_only_position = Recorder::current().graph().nodes.size() == 3;
    if (subgraph_.is_traced() || !has_only_position) return (*this)(position, trace);
    return subgraph_.in_place([&] { return trace(Position::traced()); },
                              [&] { return trace(position); });
  }

 private:
  Subgraph subgraph_;
};

}  // namespace clfold::detail
