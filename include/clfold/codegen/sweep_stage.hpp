// The kernel that runs a sweep's simulation, and saves what the payoffs need.
#pragma once

#include <string>

#include "clfold/codegen/program_writer.hpp"

namespace clfold::detail {

/// A work-item takes `rows` rows; on a GPU, one vector of each. The last row is filled up, since
/// the job's kernel reads it whole. Each layer of the grid has one replicate.
inline constexpr const char* simulation_kernel =
    R"(__kernel void simulate(INPUTS, const uint rows) {
  OPEN_INPUTS
  const uint across = $across;
  const ulong first = begin + get_global_id(0) / across * (rows * 32ul);
  const ulong stop = min(first + rows * 32ul, (end + 31) & ~31ul);
  if (first >= stop) return;
  TAKE_TILES_UNTIL(stop)
  for (ulong at = first + get_global_id(0) % across * WIDTH; at < stop; at += across * WIDTH) {
    const State state = LOAD_TILE(at, at + WIDTH <= end ? UNALIGNED : EDGE);
$stores  }
}

)";

inline void write_simulation(ProgramWriter& program) {
  const Graph& map = program.map();
  Graph path;
  path.nodes = map.nodes;
  path.arguments = map.arguments;
  path.parameters = map.parameters;
  path.arrays = map.arrays;
  path.foreign = map.foreign;
  path.has_regions = map.has_regions;
  path.differentiate = map.differentiate;
  path.size = map.sweep.size;
  path.has_uneven_loop = map.sweep.has_uneven_loop;
  path.sweep.results = map.sweep.results;
  path.can_fault = map.can_fault;
  if (map.can_fault) path.nodes.pop_back();  // The second stage raises what this one saves.
  std::string stores;
  for (const Node& node : map.nodes) {
    if (node.code != Code::saved) continue;
    append(stores, {"    *SAVED(", program.vector(node.type), ", ", node.data,
                    ", at, WIDTH) = state.f", path.outputs.size(), ";\n"});
    path.outputs.push_back(node.a);
  }
  program.add(
      "#define SAVED(type, offset, index, lanes) \\\n"
      "  ((__global type*)(saved + (LAYER % replicates * $bytes + (offset)) * saved_stride) + \\\n"
      "   ((index) - begin) / (lanes))\n\n",
      {{"bytes", map.sweep.bytes}});
  if (path.outputs.empty()) return;
  Layout layout = program.layout();
  layout.units = 1;
  layout.batch = layout.stage_batch;
  ProgramWriter stage(path, layout, program);
  stage.add(simulation_kernel, {{"across", layout.gpu ? "32 / WIDTH" : "1"}, {"stores", stores}});

  // The stage has its own of what every program defines.
  std::string before;
  std::string after;
  for (const char* name : {"State", "Batch", "element", "fill_batch"}) {
    append(before, {"#define ", name, " Simulation_", name, "\n"});
    append(after, {"#undef ", name, "\n"});
  }
  for (const char* name :
       {"INPUTS", "OPEN_INPUTS", "PARAMETERS", "ARGUMENTS", "TAKE_TILES_UNTIL", "BATCH"}) {
    append(after, {"#undef ", name, "\n"});
  }
  program.add("$before$stage$after\n",
              {{"before", before}, {"stage", stage.text()}, {"after", after}});
}

}  // namespace clfold::detail
