// Defines how a graph is copied into the one that is being recorded.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "clfold/trace/subgraph.hpp"

CLFOLD_BEGIN_WARM

/// Adds to `to` what `from` says of itself as a whole. It runs so many times for each element.
inline void merge_properties(Graph& to, const Graph& from, double repeats) {
  to.size += from.size;
  to.cost += from.cost * repeats;
  to.team_saving += from.team_saving * repeats;
  to.private_bytes += from.private_bytes;
  if (from.lost_jump != nullptr) to.lost_jump = from.lost_jump;
  if (from.foreign) to.foreign = from.foreign;
  if (from.has_derivatives()) to.differentiate = from.differentiate;
  if (from.write_overs != nullptr) to.write_overs = from.write_overs;
  for (bool Graph::* const flag :
       {&Graph::has_regions, &Graph::has_checks, &Graph::has_loop, &Graph::has_uneven_loop,
        &Graph::reads_sample_index, &Graph::uses_float, &Graph::uses_double})
    to.*flag = to.*flag || from.*flag;
}

CLFOLD_FUNCTION Splice::Splice(const Graph& from, const Supply& supply)
    : copies_(from.nodes.size()) {
  Recorder& recorder = Recorder::current();
  Graph& to = recorder.graph();
  const std::size_t first_parameter = to.parameters.size();
  const std::size_t first_fault = to.faults.size();
  const bool had_loop = to.has_loop;
  const double repeats = recorder.repeats();
  std::vector<std::uint64_t> arrays;
  arrays.reserve(from.arrays.size());
  for (const Array& array : from.arrays) arrays.push_back(recorder.add_array(array));
  for (const Parameter& parameter : from.parameters) to.parameters.push_back(parameter);
  for (const Fault& fault : from.faults) to.faults.push_back(fault);

  const auto copy = [&](const Node& given) {
    Node node = given;
    for (NodeId* operand : {&node.a, &node.b, &node.c}) *operand = of(*operand);
    node.first = 0;
    if (node.code == Code::parameter) node.data += first_parameter;
    if (node.code == Code::check && node.b != no_node) node.data += first_fault;
    if (node.code == Code::load || node.code == Code::gather) node.data = arrays[node.data];
    if (row_of(node.code).spelling != nullptr || node.code == Code::gather ||
        node.code == Code::call || node.code == Code::result || node.code == Code::check)
      node.varying = false;  // Unless an operand does.
    return recorder.add_copy(from, given, node, [&](NodeId id) { return of(id); }, 0, repeats);
  };
  std::vector<NodeId> starts{static_cast<NodeId>(to.nodes.size())};  // Of what each node becomes.
  for (NodeId id = 0; index_of(id) < from.nodes.size(); ++id) {
    const NodeId given = supply(from[id], *this);
    copies_[index_of(id)] = given != no_node ? given : copy(from[id]);
    starts.push_back(static_cast<NodeId>(to.nodes.size()));
  }

  for (SmoothnessHint hint : from.smoothness_hints) {
    hint.first = starts[index_of(hint.first)];
    hint.end = starts[index_of(hint.end)];
    to.smoothness_hints.push_back(hint);
  }
  to.has_loop = had_loop;  // Those of a sweep's first stage do not count.
  merge_properties(to, from, repeats);
}

CLFOLD_FUNCTION Splice Subgraph::splice(const Supply& supply) const {
  return {*graph_, [&](const Node& node, const Splice& earlier) {
            return supply(node, earlier.of(node.a));
          }};
}

CLFOLD_FUNCTION void Subgraph::copy_current_graph() {
  *graph_ = Graph(Recorder::current().graph());
}

CLFOLD_END
