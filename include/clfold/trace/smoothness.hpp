// Lets a function of the library say what the comparisons inside it mean for a derivative.
#pragma once

#include "clfold/trace/recorder.hpp"

namespace clfold::detail {

/// What `body` returns. A discrete draw has a `name`.
template <class Body>
auto with_smoothness(Smoothness smoothness, const Body& body, const char* name = nullptr) {
  if (!Recorder::recording()) return body();
  Graph& graph = Recorder::current().graph();
  const auto first = static_cast<NodeId>(graph.nodes.size());
  auto result = body();
  graph.smoothness_hints.push_back(
      {first, static_cast<NodeId>(graph.nodes.size()), smoothness, name});
  return result;
}

}  // namespace clfold::detail
