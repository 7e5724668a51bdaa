// A radix sort's pass in the GPU's shape: a group of 256 sorts each tile in local memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "clfold/codegen/tile_count.hpp"
#include "clfold/jobs/sort/text.hpp"
#include "clfold/runtime/device_info.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* gpu_sort_kernels =
    R"(#define KEYS $keys  // Of a tile, for each of 256 work-items.
#define EACH_KEY _Pragma("unroll") for (uint k = 0; k < KEYS; ++k)
#define GROUP __attribute__((reqd_work_group_size(256, 1, 1)))

// The first pass also finds each block's least and greatest rank.
__kernel GROUP void count_digits($pass,
    __global uint* restrict counts, __global ulong* restrict limits) {
  $open
  __local uint own[256 * 16];  // Several copies, against conflicts where one digit is frequent.
  __local Key ends[2][256];
  const uint item = get_local_id(0);
  for (uint i = item; i < 256 * 16; i += 256) own[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  Key least = ~(Key)0, most = 0;
  for (uint tile = 0; tile < count; tile += 256 * KEYS) {
    Key keys[KEYS];
    EACH_KEY keys[k] = in[min(tile + k * 256 + item, count - 1)];
    EACH_KEY {
      const Key rank = RANK(keys[k]);
      if (is_first) least = min(least, rank), most = max(most, rank);
      if (tile + k * 256 + item < count) atomic_inc(own + DIGIT(rank) * 16 + item % 16);
    }
  }
  ends[0][item] = least, ends[1][item] = most;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint sum = 0;
  for (uint copy = 0; copy < 16; ++copy) sum += own[item * 16 + (item + copy) % 16];
  counts[get_group_id(0) * 256 + item] = sum;
  if (!is_first || item != 0) return;
  for (uint i = 1; i < 256; ++i) least = min(least, ends[0][i]), most = max(most, ends[1][i]);
  vstore2((ulong2)(least, most), get_group_id(0), limits);
}

// `peers_of` has a bit for each of a team's 32 work-items that has the same digit.
#if $ptx
#define TEAM_SYNC __asm__ volatile("bar.warp.sync -1;" ::: "memory")
CLFOLD_INLINE uint peers_of(const uint digit, __local uint* marks, const uint lane) {
  uint peers = ~0u;
  _Pragma("unroll") for (uint bit = 1; bit < 256; bit *= 2) {
    uint alike;
    __asm__ volatile("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1;"
        " @!p not.b32 %0, %0; }" : "=r"(alike) : "r"(digit), "r"(bit));
    peers &= alike;
  }
  return peers;
}
#else
#define TEAM_SYNC barrier(CLK_LOCAL_MEM_FENCE)
CLFOLD_INLINE uint peers_of(const uint digit, __local uint* marks, const uint lane) {
  atomic_xchg(marks + digit, 0);
  TEAM_SYNC;
  atomic_or(marks + digit, 1u << lane);
  TEAM_SYNC;
  return marks[digit];
}
#endif

// Sorts a tile in local memory, so that neighbouring work-items store neighbours.
__kernel GROUP void move_keys($pass,
    $move) {
  $open
  out += out_offset, values += values_offset + first, moved += moved_offset, starts += row * (blocks + 1ul) * 256;
  __local Widest sorted[256 * KEYS];
  __local uint places[8][256], shared[256 + 16];
  __local ulong targets[256];
  const uint item = get_local_id(0), team = item / 32, lane = item % 32, own = team * 32 * KEYS + lane;
  // Each work-item also keeps the counts of the digit with its number.
  ulong next = row * size + starts[block * 256 + item];
  targets[item] = starts[blocks * 256 + item];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint digit = 0; digit < item; ++digit) next += targets[digit];
  for (uint tile = 0; tile < count; tile += 256 * KEYS) {
    const uint left = count - tile;
    Key keys[KEYS];
    uint place[KEYS];
    if (left >= 256 * KEYS) EACH_KEY keys[k] = in[tile + own + 32 * k];
    else EACH_KEY keys[k] = in[tile + min(own + 32 * k, left - 1)];
    if (is_first) EACH_KEY keys[k] = RANK(keys[k]);
    // What fills the last tile comes after all else.
    if (left < 256 * KEYS) EACH_KEY if (own + 32 * k >= left) keys[k] = ~(Key)0;
    for (uint k = 0; k < 8; ++k) places[k][item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    _Pragma("unroll $unroll") for (uint k = 0; k < KEYS; ++k) {
      const uint digit = DIGIT(keys[k]), peers = peers_of(digit, (__local uint*)sorted + 256 * team, lane);
      place[k] = places[team][digit] + popcount(peers & ((1u << lane) - 1));
      TEAM_SYNC;
      if (peers >> lane == 1) places[team][digit] = place[k] + 1;
      TEAM_SYNC;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint before[8], total = 0, all;
    _Pragma("unroll") for (uint k = 0; k < 8; ++k) before[k] = total, total += places[k][item];
    const uint start = sum_before(total, shared, &all);
    _Pragma("unroll") for (uint k = 0; k < 8; ++k) places[k][item] = start + before[k];
    targets[item] = next - start;
    next += total;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_KEY ((__local Key*)sorted)[place[k] += places[team][DIGIT(keys[k])]] = keys[k];
    Value carried[KEYS];
    if (HAS_VALUES) EACH_KEY carried[k] = VALUE(tile + min(own + 32 * k, left - 1));
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_KEY keys[k] = ((__local Key*)sorted)[k * 256 + item];
    EACH_KEY if (k * 256 + item < left) out[targets[DIGIT(keys[k])] + k * 256 + item] = RESULT(keys[k]);
    if (!HAS_VALUES) continue;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_KEY ((__local Value*)sorted)[place[k]] = carried[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_KEY if (k * 256 + item < left) {
      moved[targets[DIGIT(keys[k])] + k * 256 + item] = ((__local Value*)sorted)[k * 256 + item];
    }
  }
}
)";

inline constexpr unsigned sort_keys_per_item = 16;
inline constexpr SortGrid gpu_sort_grid{
    .group_size = 256, .grain = std::uint64_t{256} * sort_keys_per_item, .items_per_unit = 1536};

/// `widest` is the size of a key or of a value, and at least 4.
inline bool fits_gpu_sort(const DeviceInfo& info, unsigned widest) {
  constexpr unsigned counter_bytes = 12U << 10U;  // For `places`, `shared` and `targets`.
  return std::min(info.max_group_size, info.max_group_extent[0]) >= gpu_sort_grid.group_size &&
         info.local_memory >= gpu_sort_grid.grain * widest + counter_bytes;
}

inline std::string gpu_sort_text(Dialect dialect) {
  const bool has_ptx = dialect == Dialect::ptx;
  return fill(sum_before_text, {{"word", "uint"}}) +
         fill_sort_kernels(gpu_sort_kernels, {{"keys", sort_keys_per_item},
                                              {"ptx", has_ptx ? 1 : 0},
                                              {"unroll", has_ptx ? sort_keys_per_item : 1}});
}

CLFOLD_END
