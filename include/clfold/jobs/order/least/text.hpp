// The kernels that keep the least ranks of each row.
//
// A row is cut into equal chunks, each of which gives `k` candidates. A rank is held if it is below
// a threshold. Whenever `enough` are held, the least `k` stay, and the last of them sets that.
#pragma once

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_COLD

/// Chunks are numbered through all rows. The launch has `units` of them.
inline constexpr const char* least_parameters =
    R"(const ulong columns, const ulong chunk, const ulong chunks, const ulong first_unit, const ulong units,
    const uint wanted, const uint enough, const uint room, __global ulong2* restrict candidates)";

inline constexpr const char* least_opening =
    R"(const ulong row = (first_unit + unit) / chunks, line_start = row * columns;
const ulong start = line_start + (first_unit + unit - row * chunks) * chunk;
const ulong first = max(start, begin), stop = min(min(start + chunk, line_start + columns), end);
__global ulong2* restrict out = candidates + 1 + unit * wanted;  // They follow the header.
Rank threshold = 0;
bool takes_all = true;)";

inline constexpr const char* cpu_least_kernel =
    R"(CLFOLD_INLINE uint lanes_below(const State state, const Rank threshold) {
  $mask is_below;
  $compare
  return lane_bits((const int*)&is_below);
}

// Keeps the `wanted` least ranks in their order, and returns the greatest of them. `ranks` has two spare rooms.
CLFOLD_NOINLINE Rank keep_least(__global Rank* ranks, __global uint* positions, const uint held, const uint wanted,
    const uint room) {
  __global Rank* restrict copy = ranks + room;
  for (ulong i = 0; i < held; ++i) copy[i] = ranks[i];
  positions[held] = wanted - 1;
  select_ranks(copy, copy + room, held, positions + held, 1, ranks + held);
  const Rank threshold = ranks[held];
  uint ties = wanted, kept = 0;  // The ties that there is room for.
  for (ulong i = 0; i < held; ++i) ties -= ranks[i] < threshold;
  for (uint first = 0; first < held; first += 32) {
    ulong bits = 0;
#ifdef CHUNK
    _Pragma("unroll") for (uint k = 0; k < 32; k += LANES) bits |= (ulong)(uint)SIGNS((Chunk)(RANKS_AT(ranks + first + k) <= threshold)) << k * WORDS;
    bits &= (WORDS == 1 ? ~0ul : 0x5555555555555555ul) & ~0ul >> (64 - min(held - first, 32u) * WORDS);
#else
    for (uint k = 0; k < min(held - first, 32u); ++k) bits |= (ulong)(ranks[first + k] <= threshold) << k * WORDS;
#endif
    for (; bits != 0; bits &= bits - 1) {
      const uint i = first + LOWEST_BIT(bits) / WORDS, is_tie = ranks[i] == threshold, stays = !is_tie | (ties != 0);
      ranks[kept] = ranks[i], positions[kept] = positions[i];
      kept += stays, ties -= is_tie & stays;
    }
  }
  return threshold;
}

__kernel void find_least($inputs,
    $rows, __global Rank* rooms, const ulong each) {
  $open
  __global Rank* ranks = rooms + get_global_id(0) * 4ul * room;
  __global uint* positions = (__global uint*)(ranks + 3ul * room);
  for (ulong unit = get_global_id(0) * each; unit < min((get_global_id(0) + 1) * each, units); ++unit) {
    $unit
    const ulong bound = $bound;
    uint held = 0;
    for (ulong at = first; at < stop; at += WIDTH) {
#if $skips
      // Most tiles have no candidate, and a light map is quicker with a loop of their own.
      if (!takes_all) while (at + WIDTH < stop && lanes_below($tile(at, UNALIGNED), threshold) == 0) at += WIDTH;
#endif
      const ulong end = bound;  // Lanes from there on repeat the one before.
      const State state = $tile(at, at + WIDTH <= end ? UNALIGNED : EDGE);
      $poll
      uint lanes = lanes_below(state, threshold);
      if ((lanes | takes_all) == 0) continue;
      const uint count = min(stop - at, (ulong)WIDTH), done = at - first, tile = held;
      store_$rank(state.f0, ranks + tile, 1, WIDTH);
      if (takes_all) {
        for (ulong lane = 0; lane < WIDTH; ++lane) positions[tile + lane] = done + lane;
        held += count;
      } else {
        for (lanes &= ~0u >> (32 - count); lanes != 0; lanes &= lanes - 1, ++held) {
          ranks[held] = ranks[tile + LOWEST_BIT(lanes)], positions[held] = done + LOWEST_BIT(lanes);
        }
      }
      if (held < enough) continue;
      threshold = keep_least(ranks, positions, held, wanted, room);
      held = wanted, takes_all = false;
    }
    if (held > wanted) keep_least(ranks, positions, held, wanted, room);
    for (uint i = 0; i < wanted; ++i) {
      out[i] = i < held ? (ulong2)((ulong)ranks[i], first - line_start + positions[i]) : (ulong2)(~0ul);
    }
  }
}
)";

inline constexpr const char* gpu_least_kernel = R"(__kernel void find_least($inputs,
    $rows, $space Entry* entries) {
  $open
  __local uint held;
  const uint item = get_local_id(0), group = get_local_size(0);
  const ulong unit = get_group_id(0);
  $unit
  const uint length = stop - first;
  entries += $own;
  if (item == 0) held = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint count = 0;
  for (uint done = 0; done < length;) {
    do {
      Rank ranks[4];
      FOUR ranks[k] = $tile(first + min(done + k * group + item, length - 1), UNALIGNED).f0;
      FOUR if ((takes_all || ranks[k] < threshold) && done + k * group + item < length) {
        entries[atomic_inc(&held)] = ENTRY(ranks[k], done + k * group + item);
      }
      done += 4 * group;
      barrier(CLK_LOCAL_MEM_FENCE);
      count = held;
      barrier(CLK_LOCAL_MEM_FENCE);
    } while (count < enough && done < length);
    const uint pitch = 1u << (32 - clz(max(count, 4u) - 1));
    for (uint i = count + item; i < pitch; i += group) entries[i] = LAST_ENTRY;
    count = min(count, wanted);
    if (item == 0) held = count;
    sort_entries(entries, pitch, pitch);
    threshold = RANK_IN(entries[count - 1]), takes_all = false;
  }
  for (uint i = item; i < wanted; i += group) {
    out[i] = i < count ? (ulong2)((ulong)RANK_IN(entries[i]), first - line_start + POSITION_IN(entries[i])) : (ulong2)(~0ul);
  }
}
)";

CLFOLD_END
