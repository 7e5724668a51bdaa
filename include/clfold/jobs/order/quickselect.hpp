// The OpenCL C with which one work-item finds some places of its ranks' sorted order.
#pragma once

#include "clfold/codegen/program_writer.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* quickselect_text =
    R"(// Keeps the ranks below the pivot at the front of `data`, moves the others to `spare`, and counts the former.
CLFOLD_INLINE uint split(__global Rank* data, __global Rank* spare, const uint count, const Rank pivot) {
  ulong at = 0, below = 0;
#ifdef CHUNK
  typedef Rank Ranks __attribute__((vector_size(4 * CHUNK)));
  const ulong words = sizeof(Rank) / 4, lanes = CHUNK / words;
  for (; at + lanes <= count; at += lanes) {
    const Chunk chunk = *(__global const Chunk*)(data + at), is_below = (Chunk)((Ranks)chunk < pivot);
    const uint early = SIGNS(is_below), late = early ^ ((1 << CHUNK) - 1);
    *(__global Chunk*)(data + below) = COMPRESS(chunk, early, 4);
    *(__global Chunk*)(spare + (at - below)) = COMPRESS(chunk, late, 4);
    below += __builtin_popcount(early) / words;
  }
#endif
  _Pragma("unroll 1") for (; at < count; ++at) {
    const Rank rank = data[at];
    data[below] = rank, spare[at - below] = rank;
    below += rank < pivot;
  }
  return below;
}

CLFOLD_INLINE Rank median_of(const Rank a, const Rank b, const Rank c) { return max(min(a, b), min(max(a, b), c)); }

CLFOLD_INLINE Rank sample_pivot(__global const Rank* data, const uint count) {
  if (count < 256) return median_of(data[count / 4], data[count / 2], data[count - 1 - count / 4]);
  const uint step = count / 9;
  data += step / 2;
  return median_of(median_of(data[0], data[3 * step], data[6 * step]), median_of(data[step], data[4 * step], data[7 * step]),
      median_of(data[2 * step], data[5 * step], data[8 * step]));
}

// After so many splits by samples, each halves the range of the ranks, so that no order of them takes long.
#define SAMPLED 40

// Ranks from `low` to `high`, with as much spare room. They have the wanted places from `from` to before `until`.
typedef struct {
  __global Rank* data;
  __global Rank* spare;
  Rank low, high;
  uint before, count, from, until, splits;
} Piece;

// Finds the ranks at `wanted` rising places, and returns the greatest of all. It overwrites `data`.
CLFOLD_NOINLINE Rank select_ranks(__global Rank* data, __global Rank* spare, const uint count,
    __global const uint* places, const uint wanted, __global Rank* found) {
  Rank least = ~(Rank)0, greatest = 0;
  for (ulong i = 0; i < count; ++i) least = data[i] < least ? data[i] : least, greatest = data[i] > greatest ? data[i] : greatest;
  Piece stack[SAMPLED + 8 * sizeof(Rank)], own = {data, spare, least, greatest, 0, count, 0, wanted, 0};
  for (uint waiting = 0;;) {
    if (own.count == 1 || own.low == own.high) {
      for (uint i = own.from; i < own.until; ++i) found[i] = own.data[0];
      if (waiting == 0) return greatest;
      own = stack[--waiting];
      continue;
    }
    const Rank sample = own.count == 2 ? max(own.data[0], own.data[1]) : sample_pivot(own.data, own.count);
    const Rank pivot = own.splits++ < SAMPLED ? max(sample, own.low + 1) : own.high - (own.high - own.low) / 2;
    const uint below = split(own.data, own.spare, own.count, pivot), above = own.count - below;
    uint middle = own.from;
    while (middle < own.until && places[middle] < own.before + below) ++middle;
    const Piece late = {own.spare, own.data + below, pivot, own.high, own.before + below, above, middle, own.until, own.splits};
    if (middle == own.from) {
      own = late;
      continue;
    }
    if (middle != own.until) stack[waiting++] = late;
    own.spare += above, own.high = pivot - 1, own.count = below, own.until = middle;
  }
}

)";

/// Defines `select_ranks`, for a program that has `Rank`.
inline void write_quickselect(ProgramWriter& program) {
  program.write_pack();
  program.add(quickselect_text);
}

CLFOLD_END
