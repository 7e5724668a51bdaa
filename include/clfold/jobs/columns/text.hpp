// The OpenCL C that folds the columns of a matrix, 32 neighbours at a time.
//
// Row i of the matrix belongs to lane i % 32 of each column's canonical order. In a flat matrix, a
// kernel folds the 32 `lanes` in turn and joins them. A tall one is seen as 32 times as wide, so
// that each lane of each column is a column of its own, and `lanes` is 1. Its bands of `rows` leave
// a smaller matrix of states, until one row is left for `finish_columns`. A flat matrix of up to 32
// rows is one such band, which `finishes` at once.
#pragma once

#include <string_view>

#include "clfold/codegen/tile_fold.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* columns_text =
    R"(// The length, as if its rows of 32 were side by side, of the line that starts at `start`.
CLFOLD_INLINE ulong length_from(const ulong start, const ulong stride, const ulong end) {
  if (start >= end) return 0;
  const ulong whole = end - start < stride ? 0 : (end - start) / stride;
  return whole * 32 + min(end - start - whole * stride, 32ul);
}

$linkage State band(const ulong block, const uint row, const uint lane, const int access,
    const ulong length, const ulong stride, const ulong line_start, __global uchar* restrict in) {
  return partial(line_start + (block + row) / 32 * stride, 0, lane, access, length, in);
}

// Joins to `state` what `count` pushes have left on the stack.
CLFOLD_INLINE State join_stack(const State* stack, const uint count, State state) {
  for (int level = 0; count >> level != 0; ++level) {
    if (count >> level & 1) state = merge(stack[level], state);
  }
  return state;
}

__kernel void finish_columns(__global uchar* restrict in, const ulong columns, const uint lanes,
    __global uchar* restrict out, const ulong out_offset) {
  const ulong column = get_global_id(0) * RUN;
  if (column >= columns) return;
  State stack[5], state;
  for (uint lane = 0; lane < lanes; ++lane) {
    state = partial_run(in, lane * columns + column, lanes * columns - 1);
    if (lane + 1 < lanes) push(stack, &state, lane, 0, 5);
  }
  store_records(out + out_offset, column, join_stack(stack, lanes - 1, state), min(columns - column, (ulong)RUN));
}

)";

/// Defines `band_subtree`, and from a shape's `kernel` both `fold_columns`, which reads the source,
/// and `fold_bands`, which reads states. Only the first has the statements `ahead`.
inline void write_columns_kernels(ProgramWriter& program, const char* kernel, unsigned unroll,
                                  std::string_view ahead = "") {
  const char* columns =
      R"(const ulong pitch, const ulong first_column, const ulong end_column, const uint lanes,
    const uint rows, const int finishes, __global uchar* restrict out, const ulong out_offset)";
  write_subtree(program,
                {"band",
                 "const ulong length, const ulong stride, const ulong line_start, "
                 "__global uchar* restrict in",
                 "length, stride, line_start, in", "length"},
                unroll);
  program.add(
      kernel,
      {{"name", "fold_columns"}, {"columns", columns}, {"leaf", "line"}, {"ahead?", ahead}});
  program.add(kernel, {{"name", "fold_bands"},
                       {"inputs", "const ulong end, __global uchar* restrict in"},
                       {"columns", columns},
                       {"open", "const ulong begin = 0;"},
                       {"leaf", "band"},
                       {"ahead?", ""},
                       {"arguments", "line_start, in"}});
}

CLFOLD_END
