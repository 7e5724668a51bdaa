// The kernels that find some places of each line's sorted order.
#pragma once

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_COLD

/// Lines have so many `columns`, and share the places in `table`. For 0, it has the lines' starts,
/// and then the places of each.
inline constexpr const char* places_parameters =
    R"(__global Rank* stored, const uint lines, const uint columns, const uint wanted,
    __global const uint* table, __global Rank* records)";

inline constexpr const char* places_text =
    R"(#define START(line) (columns != 0 ? (line) * columns : table[line])
#define PLACES(line) (table + (columns != 0 ? 0 : lines + 1 + (ulong)(line) * wanted))
#define RECORD(line) (records + (ulong)(line) * (wanted + 1))

)";

/// Where lines are too few for the cores, all share the map. Else each maps a line as it takes it.
inline constexpr const char* cpu_places_kernels =
    R"(__kernel void store_ranks($inputs, __global Rank* stored, const ulong each) {
  $open
  const ulong line_start = begin + get_global_id(0) * each;
  if (line_start < end) map_ranks(stored + (line_start - begin), min(each, end - line_start), $arguments);
}

__kernel void find_places($inputs,
    $lines, const uint is_stored, const uint each,
    __global uint* taken, __global Rank* rooms, const ulong room) {
  $open
  if (get_global_id(0) >= lines) return;
  __global Rank* spare = rooms + get_global_id(0) * room * (is_stored ? 1 : 2);
  for (uint first; (first = atomic_add(taken, each)) < lines;) {
    for (uint line = first; line < min(first + each, lines); ++line) {
      const uint length = START(line + 1) - START(line);
      const ulong line_start = begin + START(line);
      __global Rank* data = is_stored ? stored + START(line) : spare + room;
      if (!is_stored) map_ranks(data, length, $arguments);
      $poll
      RECORD(line)[wanted] = select_ranks(data, spare, length, PLACES(line), wanted, RECORD(line));
    }
  }
}
)";

/// A group takes a line, and a work-item a place. The ranks that share the known leading bits of a
/// place are its cell. Each pass counts the ranks of all cells by some further bits, until so few
/// are left that the group can sort them.
inline constexpr const char* gpu_places_kernels = R"(#define SLOT_BITS 12
#define SLOTS (1 << SLOT_BITS)
#define COUNT(slot) counts[(slot) + (slot) / 32]  // So that work-items with runs of slots use different banks.
#define FEW 2048
#define MOST_CELLS 256u

__kernel void store_ranks($inputs, __global Rank* restrict stored, const ulong each) {
  $open
  const ulong line_start = begin + get_group_id(0) * each * get_local_size(0) + get_local_id(0);
  Rank ranks[4];
  FOUR ranks[k] = $tile(min(line_start + k * get_local_size(0), end - 1), UNALIGNED).f0;
  FOUR if (line_start + k * get_local_size(0) < end) stored[line_start - begin + k * get_local_size(0)] = ranks[k];
}

// The last of `count` cells that does not start above the rank, or the first.
CLFOLD_INLINE uint cell_of(const Rank rank, __local const Rank* cells, uint count) {
  uint cell = 0;
  for (; count > 1; count -= count / 2) cell += cells[cell + count / 2] <= rank ? count / 2 : 0;
  return cell;
}

// Runs the statement for each of the first `count` ranks that is in a cell. Eight loads are under way at a time.
#define IN_CELLS(count, statement) \
  for (uint at = item; at < (count); at += 8 * group) { \
    Rank ranks[8]; \
    _Pragma("unroll") for (uint k = 0; k < 8; ++k) ranks[k] = stored[min(at + k * group, length - 1)]; \
    _Pragma("unroll") for (uint k = 0; k < 8; ++k) { \
      const Rank rank = ranks[k]; \
      const uint cell = cell_of(rank, cells, cell_count); \
      greatest = max(greatest, rank); \
      if (at + k * group < length && (rank & known) == cells[cell]) statement; \
    } \
  }

__kernel void find_places($lines, __local uint* shared) {
  __local ulong room[(SLOTS + SLOTS / 32) / 2];  // For the counts, and in the end for the few ranks.
  __local Rank cells[MOST_CELLS];
  __local uint slots[MOST_CELLS], held, has_top;
  __local uint* counts = (__local uint*)room;
  __local Rank* few = (__local Rank*)room;
  const uint item = get_local_id(0), group = get_local_size(0), line = get_group_id(0);
  const uint length = START(line + 1) - START(line), batch = min(group, MOST_CELLS), each = SLOTS / group;
  stored += START(line);
  Rank greatest = 0;
  for (uint first = 0; first < wanted; first += batch) {
    const uint own = min(item, min(batch, wanted - first) - 1);  // The other work-items follow the last place.
    uint place = PLACES(line)[first + own], open = length;  // Both count the ranks in cells.
    uint cell_count = 1, shift = 8 * sizeof(Rank);
    Rank low = 0, known = 0;
    if (item == 0) cells[0] = 0, held = has_top = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (open > FEW && shift != 0) {
      const uint bits = min(shift, SLOT_BITS - (32 - clz(cell_count - 1))), mask = (1u << bits) - 1;
      shift -= bits;
      for (uint slot = item; slot < SLOTS; slot += group) COUNT(slot) = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      IN_CELLS(length, atomic_inc(&COUNT(cell << bits | ((uint)(rank >> shift) & mask))))
      barrier(CLK_LOCAL_MEM_FENCE);
      uint sum = 0, all;
      for (uint k = 0; k < each; ++k) sum += COUNT(item * each + k);
      sum = sum_before(sum, shared, &all);
      for (uint k = 0; k < each; ++k) COUNT(item * each + k) = sum += COUNT(item * each + k);
      barrier(CLK_LOCAL_MEM_FENCE);
      uint slot = 0;
      for (uint step = SLOTS / 2; step != 0; step /= 2) slot += COUNT(slot + step - 1) <= place ? step : 0;
      const uint before = slot == 0 ? 0 : COUNT(slot - 1), size = COUNT(slot) - before;
      known |= (Rank)mask << shift, low |= (Rank)(slot & mask) << shift;
      if (item == own) slots[item] = slot;
      barrier(CLK_LOCAL_MEM_FENCE);
      // The first place of each cell adds its size and its number to one sum.
      const uint share = item == own && (item == 0 || slots[item - 1] != slot) ? size * (2 * MOST_CELLS) + 1 : 0;
      sum = sum_before(share, shared, &all) + share;
      place += sum / (2 * MOST_CELLS) - size - before;
      open = all / (2 * MOST_CELLS), cell_count = all % (2 * MOST_CELLS);
      if (share != 0) cells[sum % (2 * MOST_CELLS) - 1] = low;
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    open = shift != 0 ? open : 0;
    const uint pitch = 1u << (32 - clz(max(open, 4u) - 1));
    for (uint i = open + item; i < pitch; i += group) few[i] = LAST_ENTRY;
    IN_CELLS(shift != 0 ? length : 0, few[atomic_inc(&held)] = rank)
    if (greatest == ~(Rank)0) atomic_or(&has_top, 1);
    sort_entries(few, pitch, pitch);
    if (item == own) RECORD(line)[first + item] = shift != 0 ? few[place] : low;
    if (item == 0) RECORD(line)[wanted] = has_top ? ~(Rank)0 : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
)";

CLFOLD_END
