// The OpenCL C that folds lines whose elements lie side by side.
//
// A line of up to 32 elements is short. One of more than `chunk` elements is long: each of its
// chunks leaves a row of states, which `join_chunks` joins, or the host if the line crosses the
// piece's bounds. At most two chunks start in a window of `chunk` elements, so each window has two
// slots for them.
#pragma once

namespace clfold::detail {

/// A leaf whose rows of 32 lie `stride` apart. Lanes past the line's end have any values.
inline constexpr const char* line_leaf_text =
    R"($linkage State line(const ulong block, const uint row, const uint lane, const int access,
    const ulong length, const ulong stride, PARAMETERS) {
  const ulong at = line_start + (block + row) / 32 * stride + lane;
  return element(access == EDGE ? min(at, end - 1) : at, 0, 0,
      access != EDGE ? access : at + WIDTH <= end ? UNALIGNED : EDGE, ARGUMENTS);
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

inline constexpr const char* lines_text =
    R"(// The piece ends at `stop`, and has the lines from `first_line` to before `end_line`.
#define LINE_INPUTS INPUTS, const ulong stop, const ulong lines, const ulong columns, const ulong first_line, \
    const ulong end_line, __global uchar* restrict out, const ulong out_offset, const ulong empty, \
    __global ulong* restrict slots, const uint slot_count, const uint chunk
#define OPEN_LINES OPEN_INPUTS out += out_offset;
#define ROWS_OF_SLOTS (__global uchar*)(slots + 4ul * slot_count)

CLFOLD_INLINE void fold_short(__global uchar* out, const ulong at, const uint length, const ulong empty,
    PARAMETERS) {
  if (length == 0) {
    for (uint k = 0; k < RECORD / sizeof(TYPE1); ++k) ((__global $bits*)(out + at * RECORD))[k] = empty;
    return;
  }
  if (WIDTH >= 8 && length <= min(WIDTH, 16) && line_start + WIDTH <= end) {
    store_records(out, at, join_lanes(line(0, 0, 0, UNALIGNED, length, 32, ARGUMENTS), length, 16), 1);
    return;
  }
  State stack[5], state;
  uint tile = 0;
  for (;; ++tile) {
    state = join_lanes(line(0, 0, tile * WIDTH, EDGE, length, 32, ARGUMENTS), length - tile * WIDTH, 32);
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

inline constexpr const char* cpu_lines_kernel =
    R"(CLFOLD_INLINE State join_row(State* row) {
  for (uint part = 0; part < PARTS; ++part) row[part] = join_lanes(row[part], 32, 32);
  for (uint step = 1; step < PARTS; step *= 2) {
    for (uint part = 0; part < PARTS; part += 2 * step) row[part] = merge(row[part], row[part + step]);
  }
  return row[0];
}

__kernel void join_chunks(LINE_INPUTS, const uint each) {
  OPEN_LINES
  for (uint slot = get_global_id(0) * each; slot < min(((uint)get_global_id(0) + 1) * each, slot_count); ++slot) {
    const ulong number = slots[4 * slot], length = chunks_from(slots, slot, chunk, stop - START(number));
    if (length == 0) continue;
    State row[PARTS];
    chunks_subtree(row, 0, length / 32 + 1, 0, false, length, slot, ROWS_OF_SLOTS);
    store_records(out, number - first_line, join_row(row), 1);
  }
}

__kernel void fold_lines(LINE_INPUTS, const ulong span, const uint each) {
  OPEN_LINES
  // Work-items share the lines that are short evenly, and then the elements of the others.
  ulong number = first_line + get_global_id(0) * (ulong)each;
  for (const ulong last = min(number + each, end_line); number < last;) {
    const ulong next = min(number + ABREAST, last), line_start = START(number);
    const uint below = next - number < ABREAST ? 33 : fold_abreast(out, number - first_line, number, columns, ARGUMENTS);
    if (below == 0) number = next;
    for (; number < next; ++number) {
      const ulong line_start = START(number), length = START(number + 1) - line_start;
      if (length < below) fold_short(out, number - first_line, length, empty, ARGUMENTS);
    }
  }
  const ulong from = begin + get_global_id(0) * span, to = min(from + span, stop);
  if (from >= to) return;
  for (number = LINE_AT(from); number < end_line && START(number) < to; ++number) {
    const ulong line_start = START(number), length = START(number + 1) - line_start;
    if (length <= 32) continue;
    ulong first = line_start >= from ? 0 : (from - line_start + chunk - 1) & ~(chunk - 1ul);
    for (; first < length && line_start + first < to; first += chunk) {
      State row[PARTS];
      line_subtree(row, first, chunk / 32, 0, false, length, 32, ARGUMENTS);
      if (length > chunk) {
        const uint slot = (line_start + first - begin) / chunk * 2 + (first == 0);
        __global uchar* rows = take_slot(slots, slot_count, slot, number, first, length, true);
        for (uint part = 0; part < PARTS; ++part) store_row(rows, slot, part * WIDTH, row[part]);
        continue;
      }
      store_records(out, number - first_line, join_row(row), 1);
    }
  }
}
)";

inline constexpr const char* gpu_lines_kernels =
    R"(// A work-item for each line. With a `list`, it notes there the lines that are for a small team, from
// the front, and those for a whole group, from the back. The two counts come first.
__kernel void fold_short_lines(LINE_INPUTS, __global uint* list, const uint lists) {
  OPEN_LINES
  const uint at = get_global_id(0), count = end_line - first_line;
  if (at >= count) return;
  const ulong line_start = START(first_line + at), length = START(first_line + at + 1) - line_start;
  if (length <= 32) fold_short(out, at, length, empty, ARGUMENTS);
  else if (lists && length <= min($medium, chunk)) list[2 + atomic_inc(list)] = at;
  else if (lists && length <= chunk) list[1 + lists - atomic_inc(list + 1)] = at;
}

// The rows that each of `streams` takes of `count` elements.
CLFOLD_INLINE uint share_of(const uint count, const uint streams) {
  const uint shares = (count + 32 * streams - 1) / (32 * streams);
  return shares <= 1 ? 1 : 2u << (31 - clz(shares - 1));
}

// Joins the row that a team's first members hold, for the very first.
CLFOLD_INLINE State join_row(State state, __local State* shared, const uint member) {
  const uint item = get_local_id(0), across = 32 / WIDTH;
  state = join_lanes(state, 32, 32);
  for (uint step = 1; step < across; step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < across && member % (2 * step) == step) shared[item] = state;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < across && member % (2 * step) == 0) state = merge(state, shared[item + step]);
  }
  return state;
}

// A team for each slot.
__kernel void join_chunks(LINE_INPUTS, const uint team, __local State* shared) {
  OPEN_LINES
  const uint slot = get_global_id(0) / team, member = get_global_id(0) % team, across = 32 / WIDTH;
  const ulong number = slot < slot_count ? slots[4 * slot] : 0;
  const uint length = slot < slot_count ? chunks_from(slots, slot, chunk, stop - START(number)) : 0;
  const uint rows = share_of(length, team / across), first = member / across * rows * 32, lane = member % across * WIDTH;
  State state = {0};
  if (first < length) chunks_subtree(&state, first, rows, lane, false, length, slot, ROWS_OF_SLOTS);
  state = join_row(join_group(state, shared, team, first, rows, lane, length), shared, member);
  if (member == 0 && length != 0) store_records(out, number - first_line, state, 1);
}

enum { ALL_LINES, FRONT, BACK, CHUNKS };

// Each team takes one line or chunk at a time.
__kernel void fold_lines(LINE_INPUTS, __global const uint* list, const uint lists, const int which,
    const uint team, const int aligned, __local State* shared) {
  OPEN_LINES
  const uint units = which == ALL_LINES ? end_line - first_line : which == CHUNKS ? slot_count : list[which - FRONT];
  const uint item = get_local_id(0), member = item % team, across = 32 / WIDTH, lane = member % across * WIDTH;
  const uint teams = get_local_size(0) / team, streams = team / across;
  for (uint base = get_group_id(0) * teams; base < units; base += get_num_groups(0) * teams) {
    const uint unit = base + item / team;
    ulong number = 0, line_start = 0, length = 0, origin = 0;
    const ulong from = begin + unit / 2 * (ulong)chunk, to = min(from + chunk, stop);
    if (unit < units && (which != CHUNKS || from < to)) {
      number = which == CHUNKS ? LINE_AT(unit % 2 ? to - 1 : from)
          : first_line + (which == ALL_LINES ? unit : list[which == FRONT ? 2 + unit : 1 + lists - unit]);
      line_start = START(number);
      length = START(number + 1) - line_start;
      if (which == CHUNKS) {
        if (line_start < from) origin = (from - line_start + chunk - 1) & ~(chunk - 1ul);
        const bool is_here = line_start + origin < to && origin < length && (line_start > from) == unit % 2;
        if (length <= chunk || !is_here) length = origin = 0;
      }
    }
    const uint count = min(length - origin, (ulong)chunk), rows = share_of(count, streams);
    const ulong first = origin + member / across * rows * 32;
    State state = {0};
    if (first < origin + count) line_subtree(&state, first, rows, lane, aligned, length, 32, ARGUMENTS);
    state = join_group(state, shared, team, first, rows, lane, origin + count);
    if (which == CHUNKS && member < across && count != 0) {
      store_row(take_slot(slots, slot_count, unit, number, origin, length, member == 0), unit, lane, state);
    }
    state = join_row(state, shared, member);
    if (which != CHUNKS && member == 0 && count != 0) store_records(out, number - first_line, state, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
)";

}  // namespace clfold::detail
