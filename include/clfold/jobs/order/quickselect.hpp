// The OpenCL C with which one work-item finds some places of its ranks' sorted order.
#pragma once

#include "clfold/codegen/program_writer.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* quickselect_text =
    R"(#define LOWEST_BIT(bits) (uint)(63 - clz((ulong)(bits) & -(ulong)(bits)))
#define WORDS (sizeof(Rank) / 4)  // The bits that a mask has for each rank.
#ifdef CHUNK
typedef Rank Ranks __attribute__((vector_size(4 * CHUNK)));
#define LANES (CHUNK / WORDS)
#define RANKS_AT(pointer) (Ranks)*(__global const Chunk*)(pointer)
#define VECTORS (LANES == 16 ? 2 : 4)

// For ranks that fit a few vectors, it is quicker to count the lesser ones of each. It reads whole vectors.
CLFOLD_INLINE void select_few(__global const Rank* data, const uint count, const uint before,
    __global const uint* places, const uint wanted, __global Rank* found) {
  Ranks own[VECTORS], lesser[VECTORS];
  _Pragma("unroll") for (uint k = 0; k < VECTORS; ++k) own[k] = RANKS_AT(data + k * LANES), lesser[k] = own[k] ^ own[k];
  _Pragma("unroll 1") for (uint i = 0; i < count; ++i) {
    _Pragma("unroll") for (uint k = 0; k < VECTORS; ++k) lesser[k] -= (Ranks)(own[k] > data[i]);
  }
  for (uint i = 0; i < wanted; ++i) {
    ulong bits = 0;
    for (Rank place = places[i] - before; bits == 0; --place) {  // Ties all have the first of their places.
      _Pragma("unroll") for (uint k = 0; k < VECTORS; ++k) bits |= (ulong)(uint)SIGNS((Chunk)(lesser[k] == place)) << k * CHUNK;
      bits &= ~0ul >> (64 - count * WORDS);
    }
    found[i] = data[LOWEST_BIT(bits) / WORDS];
  }
}
#endif

// Keeps the ranks below the pivot at the front of `data`, moves the others to `spare`, and counts the former.
CLFOLD_INLINE uint split(__global Rank* data, __global Rank* spare, const uint count, const Rank pivot) {
  ulong at = 0, below = 0;
#ifdef CHUNK
  for (; at + LANES <= count; at += LANES) {
    const Chunk chunk = *(__global const Chunk*)(data + at), is_below = (Chunk)((Ranks)chunk < pivot);
    const uint early = SIGNS(is_below), late = early ^ ((1 << CHUNK) - 1);
    *(__global Chunk*)(data + below) = COMPRESS(chunk, early, 4);
    *(__global Chunk*)(spare + (at - below)) = COMPRESS(chunk, late, 4);
    below += __builtin_popcount(early) / WORDS;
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

// Finds the ranks at `wanted` rising places, and returns the greatest of all. It overwrites `data`, and may
// read 32 ranks past that and `spare`.
CLFOLD_NOINLINE Rank select_ranks(__global Rank* data, __global Rank* spare, const uint count,
    __global const uint* places, const uint wanted, __global Rank* found) {
  Rank least = ~(Rank)0, greatest = 0;
  for (ulong i = 0; i < count; ++i) least = data[i] < least ? data[i] : least, greatest = data[i] > greatest ? data[i] : greatest;
  Piece stack[SAMPLED + 8 * sizeof(Rank)], own = {data, spare, least, greatest, 0, count, 0, wanted, 0};
  for (uint waiting = 0;;) {
    bool is_done = own.count == 1 || own.low == own.high;
    if (is_done) for (uint i = own.from; i < own.until; ++i) found[i] = own.data[0];
#ifdef CHUNK
    if (!is_done && own.count <= VECTORS * LANES) {
      select_few(own.data, own.count, own.before, places + own.from, own.until - own.from, found + own.from);
      is_done = true;
    }
#endif
    if (is_done) {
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
