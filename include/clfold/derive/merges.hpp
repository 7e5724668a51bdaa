// Recognises the merges of an `over` for which the adjoint of a term follows from that term and the
// result alone.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "clfold/derive/flow.hpp"

CLFOLD_BEGIN_WARM

/// The `if` that merges the states of an `over` with this `end`.
inline NodeId merge_of(const Section& section, NodeId end) {
  while (section[--end].code != Code::end) continue;
  return section[end].a;
}

/// Of one field of the state.
struct Merge {
  enum class Kind : std::uint8_t { sum, extremum, log_sum_exp };
  Kind kind;
  NodeId assignment;
  NodeId rest = no_node;  // The other variable of a `LogSumExp`, which counts as a sum.

  [[nodiscard]] bool is_extremum() const { return kind != Kind::sum; }
};

using Merges = std::vector<Merge>;

/// The greatest term, if the node is the merged rest of a `LogSumExp`.
inline NodeId greatest_beside(const Section& section, NodeId rest) {
  if (section[rest].code != Code::fma) return no_node;
  const NodeId power = section[rest].a;
  if (function_name(section, power) != "exp") return no_node;
  const NodeId gap = section.inputs(power)[0];
  return function_name(section, gap) == "gap_to_greatest" ? section.inputs(gap)[1] : no_node;
}

/// Those of the active fields of the `over` with this `end`. A field with any other is left out.
inline Merges merges_of(const Section& section, const Flow& flow, NodeId end) {
  std::vector<NodeId> assignments;
  for (NodeId id = merge_of(section, end); id < end; ++id) {
    if (section[id].code == Code::assign && section[id].a < section[end].a && flow.active(id) != 0)
      assignments.push_back(id);
  }
  Merges merges;
  for (const NodeId id : assignments) {
    const Node node = section[id];
    const auto reads_field = [&](NodeId input) {
      return section[input].code == Code::read && section[input].a == node.a;
    };
    const std::string_view name = function_name(section, node.b);
    if (section[node.b].code == Code::add || name == "minimum" || name == "maximum") {
      const auto inputs = section.inputs(node.b);
      if (reads_field(inputs[0]) && reads_field(inputs[1]) &&
          section[inputs[0]].scope != section[inputs[1]].scope)
        merges.push_back({name.empty() ? Merge::Kind::sum : Merge::Kind::extremum, id});
    } else if (const NodeId greatest = greatest_beside(section, node.b); greatest != no_node) {
      for (const NodeId other : assignments) {
        if (section[other].b != greatest) continue;
        merges.push_back({Merge::Kind::sum, id});
        merges.push_back({Merge::Kind::log_sum_exp, other, node.a});
      }
    }
  }
  return merges;
}

CLFOLD_END
