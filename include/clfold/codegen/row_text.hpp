// The OpenCL C that gathers the stores to rows; see row_store.hpp.
#pragma once

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_COLD

// A GPU can write only about a fifth as many parts of 32-byte sectors as whole ones.

/// For a GPU's rows. 32 work-items keep a run of up to 32 columns in local memory, and then write
/// row after row. Each is cut at a multiple of CUT elements, and what is left moves before the run.
/// What precedes a row's first cut waits after the run, to be written with the end of the row
/// before. Where the work-items go their own ways, each keeps up to a sector of its own row.
inline constexpr const char* pending_rows_of_group = R"(#define CUT 8
#define PITCH (2 * CUT + 31)
#define KEPT $kept
typedef $scalar$kept Sector;

typedef struct {
  __local $scalar* tile;
  bool is_shared;  // All work-items of the group are there.
  uint count;      // It is 32 too while there is no run.
  bool has_run;
  uint done;       // The columns before the run that have been cut off.
  uint next, columns;
  __global $scalar* run;
  uint kept;       // Of `last`, from its end. They belong just before `after`.
  __global $scalar* after;
  $scalar last[KEPT];
} Pending;

CLFOLD_NOINLINE void write_pending(__local $scalar* tile, __global $scalar* run, const uint columns,
    const uint count, const uint done, const bool cuts) {
  const uint lane = get_local_id(0) % 32;
  tile += get_local_id(0) / 32 * 32 * PITCH + CUT;
  run -= lane * columns;
  const uint phase = (uint)(size_t)run / sizeof($scalar);
  $wait;
  if (cuts) {
    _Pragma("unroll 8") for (uint row = 0; row < 32; ++row) {
      const int k = lane - (phase + row * columns) % CUT;
      if (done != 0 || lane >= CUT || k == lane) run[(int)(row * columns) + k] = tile[(int)(row * PITCH) + k];
    }
  } else {
    const uint length = done != 0 ? (count + 3 * CUT - 3) & -CUT : count, inverse = (1 << 20) / length + 1;
    for (uint place = lane; place < 32 * length; place += 32) {
      uint row = place * inverse >> 20;
      int k = place - row * length - (done != 0 ? (phase + row * columns) % CUT : 0), from = k;
      if (k >= (int)count) {
        row = (row + 1) % 32;
        if (k - count >= -(phase + row * columns) % CUT) continue;
        from = k - count + 32;
        k -= count + done;
      }
      run[(int)(row * columns) + k] = tile[(int)(row * PITCH) + from];
    }
  }
  $wait;
  tile += lane * PITCH;
  _Pragma("unroll") for (int k = 0; cuts && done == 0 && k < CUT - 1; ++k) tile[k + 32] = tile[k];
  _Pragma("unroll") for (int k = 1 - CUT; cuts && k < 0; ++k) tile[k] = tile[k + 32];
}

CLFOLD_INLINE void flush_run(Pending* pending) {
  if (pending->has_run) write_pending(pending->tile, pending->run, pending->columns, pending->count, pending->done, false);
  pending->has_run = false;
  pending->count = 32;
}

CLFOLD_INLINE void flush_kept(Pending* pending) {
  _Pragma("unroll") for (int k = 1; k <= KEPT; ++k) if (k <= pending->kept) pending->after[-k] = pending->last[KEPT - k];
  pending->kept = 0;
}

CLFOLD_INLINE void flush_row(Pending* pending) {
  flush_kept(pending);
  flush_run(pending);
}

CLFOLD_INLINE void store_alone(Pending* pending, __global $scalar* to, const $scalar value) {
  if (to != pending->after) flush_kept(pending);
  _Pragma("unroll") for (int k = 1; k < KEPT; ++k) pending->last[k - 1] = pending->last[k];
  pending->last[KEPT - 1] = value;
  pending->after = to + 1;
  ++pending->kept;
  if ((size_t)(to + 1) % sizeof(Sector) != 0) return;
  if (pending->kept != KEPT) {
    flush_kept(pending);
    return;
  }
  ((__global Sector*)(to + 1))[-1] = vload$kept(0, pending->last);
  pending->kept = 0;
}

CLFOLD_INLINE void store_in_row(Pending* pending, __global $scalar* out, const ulong start,
    const uint columns, const uint column, const $scalar value) {
  if (__builtin_expect((column != pending->next) | (pending->count == 32), 0)) {
    flush_kept(pending);
    if (!pending->is_shared || columns >> 25 != 0) {
      out[start + column] = value;
      return;
    }
    const bool cuts = pending->has_run && column == pending->next;
    if (pending->has_run) write_pending(pending->tile, pending->run, columns, pending->count, pending->done, cuts);
    *pending = (Pending){pending->tile, true, 0, true, cuts ? pending->done + 32 : 0, 0, columns, out + start + column};
  }
  pending->tile[get_local_id(0) * PITCH + CUT + pending->count++] = value;
  pending->next = column + 1;
}

)";

/// For a GPU's columns that do not start on sectors. The work-items swap their values in
/// local memory, so that only the ends of the whole group are parts of sectors.
inline constexpr const char* pending_columns_of_group = R"(#define PITCH 9

typedef struct {
  __local $scalar* tile;  // The columns, and then where each starts.
  bool is_shared;         // All work-items of the group are there.
  uint count;
  __global $scalar* out;
} Pending;

#define STARTS(tile) ((__local ulong*)((tile) + 8 * $group))

CLFOLD_NOINLINE void write_pending(__local $scalar* tile, __global $scalar* out, const uint count) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  for (uint k = 0; k < count; ++k) {
    __global $scalar* const column = out + STARTS(tile)[k];
    const uint item = (get_local_id(0) - (uint)(size_t)column / sizeof($scalar) % 32) & (get_local_size(0) - 1);
    column[item] = tile[k * $group + item];
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

CLFOLD_INLINE void flush_row(Pending* pending) {
  if (pending->count != 0) write_pending(pending->tile, pending->out, pending->count);
  pending->count = 0;
}

CLFOLD_INLINE void store_in_column(Pending* pending, __global $scalar* out, const ulong place,
    const $scalar value) {
  if (!pending->is_shared) {
    out[place] = value;
    return;
  }
  pending->out = out;
  if (get_local_id(0) == 0) STARTS(pending->tile)[pending->count] = place;
  pending->tile[pending->count * $group + get_local_id(0)] = value;
  if (__builtin_expect(++pending->count == 8, 0)) flush_row(pending);
}

)";

/// For a CPU's vector: a few columns, which are then transposed.
inline constexpr const char* pending_in_vector = R"(typedef struct {
  $whole values[$count];
  $starts starts;
  int16 own[$width / 16];  // Those of `masked` that each lane has set.
  __global $scalar* out;
  uint first, columns;
  uint filled, masked;  // A bit for each column from the first on: that all lanes have set, or some.
} Pending;

typedef $vector __attribute__((aligned(1))) Piece;

// The rows of one `part` of the lanes, from `back` columns before the first on.
CLFOLD_INLINE void transpose_pending($vector* a, const Pending* pending, const uint part, const uint back) {
  $vector b[$count];
  _Pragma("unroll") for (uint k = 0; k < $count; ++k) a[k] = ((const $vector*)&pending->values[(k - back) % $count])[part];
  _Pragma("unroll") for (uint round = 1; round < $count; round *= 2) {
    _Pragma("unroll") for (uint k = 0; k < $count / 2; ++k) {
      b[k] = ($vector)(a[2 * k].even, a[2 * k + 1].even);
      b[k + $count / 2] = ($vector)(a[2 * k].odd, a[2 * k + 1].odd);
    }
    _Pragma("unroll") for (uint k = 0; k < $count; ++k) a[k] = b[k];
  }
}

CLFOLD_NOINLINE void write_pending(const Pending* pending) {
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
    $vector a[$count];
    transpose_pending(a, pending, part, 0);
    if (is_block) {
      _Pragma("unroll") for (uint k = 0; k < $count; ++k) *(Piece*)(block + (part * $count + k) * columns) = a[k];
    } else {
      _Pragma("unroll") for (uint k = 0; k < $count; ++k) *(__global Piece*)(out + starts[part * $count + k]) = a[k];
    }
  }
  for (uint k = 0; is_block && k < $width / $count * columns; ++k)
    ((__global Piece*)(out + starts[0]))[k] = ((const Piece*)block)[k];
}

CLFOLD_NOINLINE void write_masked(const Pending* pending) {
  const ulong* starts = (const ulong*)&pending->starts;
  const uint* own = (const uint*)pending->own;
  __global $scalar* const out = pending->out + pending->first;
  if (pending->columns < $count || popcount(pending->masked) < 3) {
    for (uint lane = 0; lane < $width; ++lane) {
      for (uint rest = own[lane]; rest != 0; rest &= rest - 1) {
        const uint k = 31 - clz(rest & -rest);
        out[starts[lane] + k] = ((const $scalar*)&pending->values[k])[lane];
      }
    }
    return;
  }
  // The last few columns go with some before them, so that no other row is touched.
  const uint back = sub_sat((uint)$count, pending->columns - pending->first);
  for (uint part = 0; part < $width / $count; ++part) {
    $vector a[$count];
    transpose_pending(a, pending, part, back);
    _Pragma("unroll") for (uint k = 0; k < $count; ++k) {
      __global Piece* const to = (__global Piece*)(out + starts[part * $count + k] - back);
      const int$count bits = (int$count)(own[part * $count + k] << back) & (int$count)($bits);
      *to = convert_$flag$count(bits != 0) ? a[k] : *to;
    }
  }
}

CLFOLD_INLINE void flush_row(Pending* pending) {
  if (pending->filled != 0) write_pending(pending);
  if (pending->masked != 0) write_masked(pending);
  pending->filled = pending->masked = 0;
  pending->first = 1;  // No run starts there.
}

// Gives `count` columns of every row one value, and returns false if they are too few for that.
CLFOLD_INLINE bool fill_rows(Pending* pending, __global $scalar* out, const $starts starts,
    const ulong count, const $scalar value) {
  if (count < $count) return false;
  flush_row(pending);
  _Pragma("unroll 1") for (uint lane = 0; lane < $width; ++lane) {
    __global $scalar* const row = out + ((const ulong*)&starts)[lane];
    _Pragma("unroll 1") for (ulong k = 0; k < count; k += $count)
      *(__global Piece*)(row + min(k, count - $count)) = ($vector)(value);
  }
  return true;
}

// Returns the column's place among the values.
CLFOLD_INLINE uint open_column(Pending* pending, __global $scalar* out, const $starts starts,
    const uint columns, const uint column) {
  const uint k = column % $count;
  if (column - k != pending->first) {
    flush_row(pending);
    pending->first = column - k;
    pending->starts = starts;
    pending->out = out;
    pending->columns = columns;
  }
  return k;
}

CLFOLD_INLINE void store_in_row(Pending* pending, __global $scalar* out, const $starts starts,
    const uint columns, const uint column, const $whole value) {
  const uint k = open_column(pending, out, starts, columns, column);
  pending->filled |= 1 << k;
  pending->values[k] = value;
}

CLFOLD_INLINE void store_some_in_row(Pending* pending, __global $scalar* out, const $starts starts,
    const uint columns, const uint column, const $whole value, const $mask mask) {
  if (column >= columns) return;  // No lane is in the mask then.
  const uint k = open_column(pending, out, starts, columns, column), bit = 1 << k & ~pending->filled;
  _Pragma("unroll") for (uint part = 0; part < $width / 16; ++part) {
    const int16 is_set = ((const int16*)&mask)[part];
    $scalar16* const kept = ($scalar16*)&pending->values[k] + part;
    *kept = convert_$flag16(is_set) ? ((const $scalar16*)&value)[part] : *kept;
    pending->own[part] = (pending->masked != 0 ? pending->own[part] : (int16)(0)) | is_set & (int16)(bit);
  }
  pending->masked |= bit;
}

)";

CLFOLD_END
