// The kernel that runs a sweep's simulation, and saves what the payoffs need.
#pragma once

#include <string>

#include "clfold/codegen/map_writer.hpp"

CLFOLD_BEGIN_COLD

/// A work-item takes `rows` rows; on a GPU, one vector of each. The last row is filled up, since
/// the job's kernel reads it whole. Each layer of the grid has one replicate.
inline constexpr const char* simulation_kernel =
    R"(__kernel void simulate($inputs, const uint rows) {
  $open
  const uint across = $across;
  const ulong first = begin + get_global_id(0) / across * (rows * 32ul);
  const ulong stop = min(first + rows * 32ul, (end + 31) & ~31ul);
  if (first >= stop) return;
  $until(stop)
  for (ulong at = first + get_global_id(0) % across * WIDTH; at < stop; at += across * WIDTH) {
    const State$stage state = $tile(at, at + WIDTH <= end ? UNALIGNED : EDGE);
    $stores
  }
}

)";

/// The first stage of a sweep's map: its outputs are the values that the second stage reads.
inline Graph simulation_of(const Graph& map) {
  Graph path;
  path.nodes = map.nodes;
  path.arguments = map.arguments;
  path.parameters = map.parameters;
  path.arrays = map.arrays;
  path.foreign = map.foreign;
  path.has_regions = map.has_regions;
  path.differentiate = map.differentiate;
  path.write_overs = map.write_overs;
  path.size = map.sweep.size;
  path.has_uneven_loop = map.sweep.has_uneven_loop;
  path.sweep.results = map.sweep.results;
  path.can_fault = map.can_fault;
  if (map.can_fault) path.nodes.pop_back();  // The second stage raises what this one saves.
  for (const Node& node : map.nodes) {
    if (node.code == Code::saved) path.outputs.push_back(node.a);
  }
  return path;
}

/// The kernel `simulate`, with a `State` and an `element` of its own.
inline std::string simulation_text(const Graph& map, Layout layout, Emitter& emitter) {
  const Graph path = simulation_of(map);
  if (path.outputs.empty()) return "";
  layout.units = 1;
  layout.batch = layout.stage_batch;
  MapWriter stage(path, layout, emitter, "_stage1");
  std::string stores;
  std::size_t field = 0;
  for (const Node& node : map.nodes) {
    if (node.code != Code::saved) continue;
    append(stores, {"*", saved_address(stage.vector(node.type), node.data, "at", stage.width()),
                    " = state.f", field++, ";\n"});
  }
  stage.add("#define SAVED_BYTES $bytes  // For each element.\n\n", {{"bytes", map.sweep.bytes}});
  stage.write_map();
  stage.add(simulation_kernel, {{"across", layout.gpu ? "32 / WIDTH" : "1"}, {"stores", stores}});
  return stage.text();
}

CLFOLD_END
