// Tells from a map's operations which of its outputs may jump from one sample to the next.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/inputs/mapped_source.hpp"

namespace clfold::detail {

/// Whether the operation itself may jump as its operands vary.
inline bool is_step(const Graph& graph, const Node& node) {
  // Those with `steps` in derive/rules.hpp, which only programs with derivatives compile.
  constexpr std::array<std::string_view, 9> functions{
      "round", "logb", "fmod", "remainder", "copysign", "atan2", "atan2pi", "minmag", "maxmag"};
  const auto is_listed = [&](std::string_view name) {
    return std::find(functions.begin(), functions.end(), name) != functions.end();
  };
  switch (node.code) {
    case Code::floor:
    case Code::ceil:
    case Code::trunc:
    case Code::rint:
      return true;
    case Code::convert:
      return is_real(graph[node.a].type) && !is_real(node.type);
    case Code::call:
      return is_listed(node.function->name);
    case Code::driver:
      return is_listed(node.name);
    case Code::foreign:  // A comparison is all that can be told from text.
      return graph.foreign->text.find_first_of("<>") != std::string::npos;
    default:
      return row_of(node.code).gives == Gives::mask && node.a != node.b;
  }
}

/// For each node, 1 if it depends on a step, and otherwise 0.
inline std::vector<std::uint8_t> find_steps(const Graph& graph) {
  std::vector<std::uint8_t> steps;
  steps.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes)
    steps.push_back(node.varying && is_step(graph, node) ? 1 : 0);
  // An outer hint ends later, and so has the last word.
  for (const SmoothnessHint& hint : graph.smoothness_hints) {
    for (NodeId id = hint.first; id < hint.end; ++id)
      steps[index_of(id)] = graph[id].varying && hint.smoothness == Smoothness::jumps ? 1 : 0;
  }
  // An assignment reaches back to its variable, which earlier nodes of a loop may read.
  for (bool again = true; std::exchange(again, false);) {
    for (NodeId id = 0; index_of(id) < graph.nodes.size(); ++id) {
      const Node& node = graph[id];
      const auto inherit = [&](NodeId from) {
        if (from != no_node) steps[index_of(id)] |= steps[index_of(from)];
      };
      // The condition of a check does not change the value.
      const std::size_t operands = node.code == Code::check ? 1 : Graph::operand_count(node);
      for (std::size_t i = 0; i < operands; ++i) inherit(graph.operand(node, i));
      inherit(node.scope);
      if (row_of(node.code).role == Role::changes && steps[index_of(id)] != 0)
        again |= std::exchange(steps[index_of(node.a)], 1) == 0;
    }
  }
  return steps;
}

/// The same for each output.
inline std::vector<std::uint8_t> find_steps(MappedSource& source) {
  Graph graph;
  graph.accumulates_double = source.type == Type::f64;
  const Recorder recorder(&graph);
  const std::vector<Typed> outputs = source.at(Position::traced());
  const std::vector<std::uint8_t> steps = find_steps(graph);
  std::vector<std::uint8_t> found;
  found.reserve(outputs.size());
  for (const Typed& output : outputs)
    found.push_back(output.value.node >= 0 ? steps[index_of(output.value.node)] : 0);
  return found;
}

}  // namespace clfold::detail
