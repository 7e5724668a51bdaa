// The OpenCL C that gathers the stores to rows; see row_store.hpp.
#pragma once

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_COLD

/// For a GPU. 32 work-items keep a run of columns in a ring in local memory, and then write 128
/// bytes of one row at a time. A write to a part of a 32-byte sector costs a read of the memory, so
/// each row is cut at the end of one.
inline constexpr const char* pending_in_group = R"(#define RING ($run + $sector)
#define ROW_TILE (32 * (RING + 1))

typedef struct {
  __local $scalar* tile;
  bool is_shared;  // All work-items of the group are there.
  bool is_cut;     // Each row still has what comes before `first` in its sector.
  uint first, end, slot, columns;
  __global $scalar* row;
} Pending;

CLFOLD_NOINLINE void write_pending(__local const $scalar* tile, __global $scalar* row, const uint columns,
    const uint first, const uint end, const uint slot, const uint before, const uint after) {
  const uint lane = get_local_id(0) % 32;
  row += lane / $run * (ulong)columns - lane * (ulong)columns;
  tile += lane / $run * (RING + 1);
  $wait;
  _Pragma("unroll 4") for (uint turn = 0; turn < $run; ++turn) {
    const uint phase = (uint)(size_t)row / sizeof($scalar);
    const uint stop = end - ((phase + end) & after);
    for (uint k = first - ((phase + first) & before) + lane % $run; k < stop; k += $run) {
      const int at = slot - (end - k);
      row[k] = tile[at < 0 ? at + RING : at];
    }
    row += 32 / $run * (ulong)columns;
    tile += 32 / $run * (RING + 1);
  }
  $wait;
}

CLFOLD_INLINE void write_run(Pending* pending, const bool cuts) {
  write_pending(pending->tile, pending->row, pending->columns, pending->first, pending->end, pending->slot,
      pending->is_cut ? $sector - 1 : 0, cuts ? $sector - 1 : 0);
  pending->first = pending->end;
  pending->is_cut = cuts;
}

CLFOLD_INLINE void flush_row(Pending* pending) {
  if (pending->first != pending->end || pending->is_cut) write_run(pending, false);
}

CLFOLD_INLINE void store_in_row(Pending* pending, __global $scalar* out, const ulong start,
    const uint columns, const uint column, const $scalar value) {
  if (!pending->is_shared) {
    out[start + column] = value;
    return;
  }
  if (column != pending->end || pending->end - pending->first == $run) {
    if (pending->first != pending->end || pending->is_cut) write_run(pending, column == pending->end);
    pending->first = column;
  }
  pending->row = out + start;
  pending->columns = columns;
  pending->tile[get_local_id(0) % 32 * (RING + 1) + pending->slot] = value;
  pending->slot = pending->slot == RING - 1 ? 0 : pending->slot + 1;
  pending->end = column + 1;
}

)";

/// For a CPU's vector: a few columns, which are then transposed.
inline constexpr const char* pending_in_vector = R"(typedef struct {
  $whole values[$count];
  $starts starts;
  __global $scalar* out;
  uint first, columns;
  uint filled;  // A bit for each column from the first on.
} Pending;

CLFOLD_NOINLINE void write_pending(const Pending* pending) {
  typedef $vector __attribute__((aligned(1))) Loose;
  const ulong* starts = (const ulong*)&pending->starts;
  const uint filled = pending->filled, columns = pending->columns;
  __global $scalar* const out = pending->out + pending->first;
  // The processor cannot follow so many streams, so this fetches the next tile's rows in order.
  const size_t ahead = (size_t)(pending->out + starts[0] + ((ulong)columns + pending->first) * $width);
  for (uint k = 0; k < popcount(filled) * $width; k += $count)
    __builtin_prefetch((const void*)(ahead + k * sizeof($scalar)), 1, 2);
  const bool is_block = columns < $count && filled == (1 << columns) - 1 &&
      starts[$width - 1] - starts[0] == ($width - 1) * columns;
  if (filled != (1 << $count) - 1 && !is_block) {
    for (uint rest = filled; rest != 0; rest &= rest - 1) {
      const uint k = 31 - clz(rest & -rest);
      _Pragma("unroll") for (uint lane = 0; lane < $width; ++lane)
        out[starts[lane] + k] = ((const $scalar*)&pending->values[k])[lane];
    }
    return;
  }
  $scalar block[$width * $count];  // Of short rows, each written over the end of the one before.
  for (uint part = 0; part < $width / $count; ++part) {
    $vector a[$count], b[$count];
    _Pragma("unroll") for (uint k = 0; k < $count; ++k) a[k] = ((const $vector*)&pending->values[k])[part];
    _Pragma("unroll") for (uint round = 1; round < $count; round *= 2) {
      _Pragma("unroll") for (uint k = 0; k < $count / 2; ++k) {
        b[k] = ($vector)(a[2 * k].even, a[2 * k + 1].even);
        b[k + $count / 2] = ($vector)(a[2 * k].odd, a[2 * k + 1].odd);
      }
      _Pragma("unroll") for (uint k = 0; k < $count; ++k) a[k] = b[k];
    }
    if (is_block) {
      _Pragma("unroll") for (uint k = 0; k < $count; ++k) *(Loose*)(block + (part * $count + k) * columns) = a[k];
    } else {
      _Pragma("unroll") for (uint k = 0; k < $count; ++k) *(__global Loose*)(out + starts[part * $count + k]) = a[k];
    }
  }
  for (uint k = 0; is_block && k < $width / $count * columns; ++k)
    ((__global Loose*)(out + starts[0]))[k] = ((const Loose*)block)[k];
}

CLFOLD_INLINE void flush_row(Pending* pending) {
  if (pending->filled != 0) write_pending(pending);
  pending->filled = 0;
}

CLFOLD_INLINE void store_in_row(Pending* pending, __global $scalar* out, const $starts starts,
    const uint columns, const uint column, const $whole value) {
  const uint k = column % $count;
  if (pending->filled == 0 || column - k != pending->first) {
    flush_row(pending);
    pending->first = column - k;
    pending->starts = starts;
    pending->out = out;
    pending->columns = columns;
  }
  pending->filled |= 1 << k;
  pending->values[k] = value;
}

)";

CLFOLD_END
