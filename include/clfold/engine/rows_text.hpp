// The OpenCL C that folds every row of a matrix in one launch.
#pragma once

#include <string>

#include "clfold/engine/fold_text.hpp"

namespace clfold::detail {

/// A matrix row is a "line" here, as a row is 32 elements. Each line is cut into `chunks` subtrees.
/// With `finishes`, there is one, and the kernel also joins its lanes and writes one state, each
/// field in 8 bytes. Otherwise it writes a row of states for each chunk.
///
/// Inside a line, indices count columns. `begin` becomes minus the line's first index, and `base`
/// is the index at which the arrays start, so that `element` finds the data.
inline constexpr const char* cpu_rows_kernel =
    R"(__kernel void fold_lines(INPUTS, __global uchar* restrict out, const ulong columns, const uint rows,
    const uint chunks, const int finishes, const ulong units, const uint each) {
  OPEN_INPUTS
  const ulong base = begin, start = get_global_id(0) * (ulong)each, stop = min(start + each, units);
  for (ulong unit = start; unit < stop; ++unit) {
    const ulong begin = 0 - (base + unit / chunks * columns), end = columns;
    State result[PARTS];
    element_subtree(result, unit % chunks * rows * 32, rows, 0, false, ARGUMENTS);
    if (finishes) finish_line(out, unit, result, (uint)min(columns, 32ul));
    else for (uint part = 0; part < PARTS; ++part) store(out, unit, part * WIDTH, result[part]);
  }
}
)";

inline constexpr const char* gpu_rows_kernel =
    R"(__kernel void fold_lines(INPUTS, __global uchar* restrict out, const ulong columns, const uint rows,
    const uint chunks, const int finishes, const ulong units, const uint team, const int aligned,
    __local State* shared) {
  OPEN_INPUTS
  const uint unit = get_global_id(0) / team, member = get_global_id(0) % team, across = 32 / WIDTH;
  const uint lane = member % across * WIDTH;
  const ulong base = begin, first = ((ulong)(unit % chunks) * (team / across) + member / across) * rows * 32;
  {
    const ulong begin = 0 - (base + unit / chunks * columns), end = unit < units ? columns : 0;
    State state = {0};
    if (first < end) element_subtree(&state, first, rows, lane, aligned, ARGUMENTS);
    state = join_group(state, shared, team, first, rows, lane, end);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (first >= end || member >= across) return;
    if (!finishes) store(out, unit, lane, state);
    else if (member == 0) finish_line(out, unit, shared + get_local_id(0), (uint)min(columns, 32ul));
  }
}
)";

/// Defines `finish_line`, which joins the first `filled` lanes of a row of states.
CLFOLD_COLD inline void write_finish_line(ProgramWriter& program, const Graph& merge,
                                          bool in_local_memory) {
  const std::size_t fields = merge.outputs.size();
  const char* space = in_local_memory ? "__local " : "";
  const ExpressionWriter writer(merge, 1);
  std::string members;
  std::string inputs;
  std::string outputs;
  std::string loads;
  std::string stores;
  for (std::size_t i = 0; i < fields; ++i) {
    const char* type = name_of(merge[merge.outputs[i]].type);
    members += fill("  $0 f$1;\n", {type, i});
    inputs += fill("  const $0 x$1 = a.f$1, x$2 = b.f$1;\n", {type, i, fields + i});
    outputs += fill("  lane.f$0 = $1;\n", {i, writer.name(merge.outputs[i])});
    loads += fill("    lanes[k].f$0 = (($1const $2*)&row[k / WIDTH].f$0)[k % WIDTH];\n",
                  {i, space, type});
    stores +=
        fill("  *(__global $0*)(out + (line * $1 + $2) * 8) = lanes[0].f$2;\n", {type, fields, i});
  }
  program.add(
      R"(typedef struct {
$0} Lane;

CLFOLD_INLINE Lane merge_lanes(const Lane a, const Lane b) {
$1$2  Lane lane;
$3  return lane;
}

CLFOLD_INLINE void finish_line(__global uchar* out, const ulong line, $4const State* row,
    const uint filled) {
  Lane lanes[32];
  for (uint k = 0; k < filled; ++k) {
$5  }
  for (uint step = 1; step < filled; step *= 2) {
    for (uint k = 0; k + step < filled; k += 2 * step) lanes[k] = merge_lanes(lanes[k], lanes[k + step]);
  }
$6}

)",
      {members, inputs, program.emitter().statements(merge, 1), outputs, space, loads, stores});
}

CLFOLD_COLD inline ProgramText rows_text(const Job& job, const Graph& merge, const Device& device) {
  Layout layout = choose_layout(job, device);
  layout.lines = 1;
  const bool gpu = layout.gpu != 0;
  FoldWriter writer(job, merge, layout);
  writer.write_memory_access(false);
  writer.write_subtree("element", "PARAMETERS", "ARGUMENTS", layout.unroll,
                       gpu && layout.width > 1 && widest_load(job.map) != 0);
  if (gpu) writer.write_group_tree();
  write_finish_line(writer.program, merge, gpu);
  writer.program.add(gpu ? gpu_rows_kernel : cpu_rows_kernel, {});
  return writer.program.finish(device, merge.uses_double);
}

}  // namespace clfold::detail
