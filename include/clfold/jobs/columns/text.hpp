// The OpenCL C that folds the columns of a matrix, 32 neighbours at a time.
//
// Row i of the matrix belongs to lane i % 32 of each column's canonical order. In a flat matrix, a
// kernel folds the 32 `lanes` in turn and joins them. A tall one is seen as 32 times as wide, so
// that each lane of each column is a column of its own, and `lanes` is 1. Its bands of `rows` leave
// a smaller matrix of states, until one row is left for `finish_columns`. A flat matrix of up to 32
// rows is one such band, which `finishes` at once.
#pragma once

namespace clfold::detail {

inline constexpr const char* columns_text =
    R"(#define COLUMN_INPUTS const ulong pitch, const ulong first_column, const ulong end_column, const uint lanes, \
    const uint rows, const int finishes, __global uchar* restrict out, const ulong out_offset

// The length, as if its rows of 32 were side by side, of the line that starts at `start`.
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
  const ulong column = get_global_id(0);
  if (column >= columns) return;
  State stack[5], state;
  for (uint lane = 0; lane < lanes; ++lane) {
    state = partial_lane(in, lane * columns + column);
    if (lane + 1 < lanes) push(stack, &state, lane, 0, 5);
  }
  store_records(out + out_offset, column, join_stack(stack, lanes - 1, state), 1);
}

)";

inline constexpr const char* cpu_columns_kernel =
    R"(// A unit is one band of up to STRIPS times 32 columns, so that memory is read in long runs.
__kernel void $name($inputs, COLUMN_INPUTS, const uint strips, const ulong each) {
  $opening
  const ulong across = (end_column - first_column + 32 * strips - 1) / (32 * strips), stride = lanes * pitch;
  const ulong height = (end - begin + pitch - 1) / pitch, units = (lanes == 1 ? (height + rows - 1) / rows : 1) * across;
  const uint filled = min(height, (ulong)lanes);
  for (ulong unit = get_global_id(0) * each; unit < min((get_global_id(0) + 1) * each, units); ++unit) {
    const ulong left = first_column + unit % across * 32 * strips, band = unit / across, top = band * rows;
    State stack[STRIPS][PARTS][5];
    for (uint lane = 0; lane < filled; ++lane) {
      const ulong corner = begin + (top + lane) * pitch + left, whole = (end - min(corner, end)) / stride;
      for (uint strip = 0; strip < strips && left + 32 * strip < end_column; ++strip) {
        const ulong line_start = corner + 32 * strip, column = left + 32 * strip, past = line_start + whole * stride;
        // Further right, the last row that `corner` reaches in full may be the matrix's last.
        const ulong next = past < end ? past : past - stride, full = past < end ? whole : whole - 1;
        const ulong length = line_start < end ? full * 32 + min(end - next, 32ul) : 0;
        if (length == 0) break;
        $ahead
        State row[PARTS];
        $leaf_subtree(row, 0, rows, 0, false, length, stride, $arguments);
        for (uint part = 0; part < PARTS; ++part) {
          const ulong own = column + part * WIDTH;
          if (!finishes) store_row(out, (band * pitch + column) / 32, part * WIDTH, row[part]);
          else if (lane + 1 < filled) push(stack[strip][part], &row[part], lane, 0, 5);
          else if (own < end_column) {
            store_records(out + out_offset, own - first_column, join_stack(stack[strip][part], lane, row[part]),
                end_column - own);
          }
        }
      }
    }
  }
}

)";

inline constexpr const char* gpu_columns_kernel =
    R"(// A team takes one band of 32 columns. Its streams share the band's rows, or else the lanes.
__kernel void $name($inputs, COLUMN_INPUTS, const uint strips, const uint team, const uint filled,
    const int aligned, __local State* shared) {
  $opening
  const uint unit = get_global_id(0) / team, member = get_global_id(0) % team, across = 32 / WIDTH;
  const uint lane = member % across * WIDTH, stream = member / across, streams = team / across;
  const ulong column = first_column + unit % strips * 32ul, stride = lanes * pitch;
  const ulong corner = begin + (ulong)(unit / strips) * (rows * streams) * stride + column;
  const uint each = lanes == 1 ? rows : 32 / streams;
  const ulong first = stream * each * 32ul;
  const ulong size = finishes && unit >= strips ? 0 : lanes == 1 ? length_from(corner, stride, end) : filled * 32;
  const uint turns = first >= size ? 0 : lanes == 1 ? 1 : min(each, filled - stream * each);
  State stack[5], state = {0};
  for (uint turn = 0; turn < turns; ++turn) {
    const ulong line_start = corner + (lanes == 1 ? 0 : (stream * each + turn) * pitch);
    $leaf_subtree(&state, lanes == 1 ? first : 0, rows, lane, aligned,
        lanes == 1 ? size : length_from(line_start, stride, end), stride, $arguments);
    if (turn + 1 < turns) push(stack, &state, turn, 0, 5);
  }
  if (turns != 0) state = join_stack(stack, turns - 1, state);
  state = join_group(state, shared, team, first, each, lane, size);
  if (stream != 0 || size == 0) return;
  if (!finishes) store_row(out, ((unit / strips) * pitch + column) / 32, lane, state);
  else if (column + lane < end_column) {
    store_records(out + out_offset, column + lane - first_column, state, end_column - column - lane);
  }
}

)";

}  // namespace clfold::detail
