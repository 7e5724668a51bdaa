// The OpenCL C that folds lines whose elements lie side by side.
//
// A line of up to 32 elements is short. One of more than `chunk` elements is long: each of its
// chunks leaves a row of states, which `join_chunks` joins, or the host if the line crosses the
// piece's bounds. At most two chunks start in a window of `chunk` elements, so each window has two
// slots for them.
#pragma once

#include "clfold/codegen/program_writer.hpp"
#include "clfold/jobs/lines/partition.hpp"

CLFOLD_BEGIN_COLD

/// A leaf whose rows of 32 lie `stride` apart. Lanes past the line's end have any values.
/// At the EDGE, those from `$bound` on repeat the element before it.
inline constexpr const char* line_leaf_text =
    R"($linkage State line(const ulong block, const uint row, const uint lane, const int access,
    const ulong length, const ulong stride, $parameters) {
  const ulong at = line_start + (block + row) / 32 * stride + lane, bound = $bound;
  {
    const ulong end = bound;
    return element(access == EDGE ? min(at, end - 1) : at, 0, 0,
        access != EDGE ? access : at + WIDTH <= end ? UNALIGNED : EDGE, $arguments);
  }
}

)";

/// A leaf whose rows are the chunks of a line, the first of which is in `slot`.
inline constexpr const char* chunk_leaf_text =
    R"(CLFOLD_INLINE State chunks(const ulong block, const uint row, const uint lane, const int access,
    const ulong length, const uint slot, __global uchar* restrict in) {
  const ulong number = (block + row) / 32;
  return partial((number == 0 ? slot : (slot / 2 + number) * 2) * 32, 0, lane, access, length, in);
}

)";

inline constexpr const char* lines_by_offsets_text =
    R"(#define START(number) ((ulong)array0[number])
#define LENGTHS(number, lanes) convert_int##lanes(vload##lanes(0, array0 + (number) + 1) - vload##lanes(0, array0 + (number)))

// The last line that starts at or before `index`, or the first.
CLFOLD_INLINE ulong last_line(__global const $type* offsets, const ulong lines, const ulong index) {
  ulong low = 0;
  for (ulong count = lines; count > 1; count -= count / 2) {
    if ((ulong)offsets[low + count / 2] <= index) low += count / 2;
  }
  return low;
}
#define LINE_AT(index) last_line(array0, lines, index)

)";

inline constexpr const char* lines_of_matrix_text = R"(#define START(number) ((number) * columns)
#define LENGTHS(number, lanes) (int##lanes)(columns)
#define LINE_AT(index) ((index) / columns)

)";

/// Defines START, LENGTHS and LINE_AT, for kernels that have the parameters `columns` and `lines`.
inline void write_line_starts(ProgramWriter& program, const Partition& lines) {
  program.add(lines.has_offsets() ? lines_by_offsets_text : lines_of_matrix_text,
              {{"type?", name_of(lines.offsets.type)}});
}

/// What fills the hole `$lines` of each kernel. The piece ends at `stop`, and has the lines from
/// `first_line` to before `end_line`.
inline constexpr const char* line_parameters =
    R"(const ulong stop, const ulong lines, const ulong columns, const ulong first_line, const ulong end_line,
    __global uchar* restrict out, const ulong out_offset, const ulong empty,
    __global ulong* restrict slots, const uint slot_count, const uint chunk)";

inline constexpr const char* lines_text =
    R"(#define ROWS_OF_SLOTS (__global uchar*)(slots + 4ul * slot_count)

CLFOLD_INLINE void fold_short(__global uchar* out, const ulong at, const uint length, const ulong empty,
    $parameters) {
  if (length == 0) {
    for (uint k = 0; k < RECORD / sizeof(TYPE1); ++k) ((__global $bits*)(out + at * RECORD))[k] = empty;
    return;
  }
  if (WIDTH >= 8 && length <= min(WIDTH, 16) && line_start + WIDTH <= end) {
    store_records(out, at, join_lanes(line(0, 0, 0, UNALIGNED, length, 32, $arguments), length, 16), 1);
    return;
  }
  State stack[5], state;
  uint tile = 0;
  for (;; ++tile) {
    state = join_lanes(line(0, 0, tile * WIDTH, EDGE, length, 32, $arguments), length - tile * WIDTH, 32);
    if ((tile + 1) * WIDTH >= length) break;
    push(stack, &state, tile, 0, 5);
  }
  for (int level = 0; tile >> level != 0; ++level) {
    if (tile >> level & 1) state = merge(stack[level], state);
  }
  store_records(out, at, state, 1);
}

// Says in the slot which chunk it has, and returns the place for its row of states.
CLFOLD_INLINE __global uchar* take_slot(__global ulong* slots, const uint slot_count, const uint slot,
    const ulong number, const ulong first, const ulong length, const bool announces) {
  if (announces) vstore4((ulong4)(number, first, length, 0), slot, slots);
  return ROWS_OF_SLOTS;
}

// If the slot has the start of a line that ends in the piece, its length as a leaf of `chunks`. Else 0.
CLFOLD_INLINE ulong chunks_from(__global const ulong* slots, const uint slot, const uint chunk, const ulong room) {
  const ulong length = slots[4 * slot + 2], last = (length - 1) / chunk;
  if (length == 0 || slots[4 * slot + 1] != 0 || last * chunk >= room) return 0;
  return last * 32 + min(length - last * chunk, 32ul);
}

)";

CLFOLD_END
