// The tile primitives that count within a group, and that watch what other groups write.
#pragma once

#include <string>

#include "clfold/codegen/dialect.hpp"
#include "clfold/codegen/layout.hpp"
#include "clfold/core/compiled.hpp"
#include "clfold/core/fill.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* sum_before_in_group =
    R"(// The sum of `value` over the earlier work-items of the group, and over `all`. `shared` has a word for each
// work-item, and for each 16 of them.
CLFOLD_INLINE $word sum_before(const $word value, __local $word* shared, $word* all) {
  const uint item = get_local_id(0), size = get_local_size(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[item] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  $word before = 0;
  _Pragma("unroll") for (uint k = 0; k < 15; ++k) before += k < item % 16 ? shared[item / 16 * 16 + k] : 0;
  if (item % 16 == 15 || item == size - 1) shared[size + item / 16] = before + value;
  barrier(CLK_LOCAL_MEM_FENCE);
  *all = 0;
  for (uint k = 0; 16 * k < size; ++k) {
    before += k < item / 16 ? shared[size + k] : 0;
    *all += shared[size + k];
  }
  return before;
}

)";

inline constexpr const char* earlier_lane_ptx =
    R"(// The value of the work-item `gap` places earlier in the warp, or 0.
CLFOLD_INLINE uint earlier_lane(const uint own, const uint gap) {
  uint other;
  __asm__ volatile("{ .reg .pred p; shfl.sync.up.b32 %0|p, %1, %2, 0, -1; selp.b32 %0, %0, 0, p; }"
      : "=r"(other) : "r"(own), "r"(gap));
  return other;
}

)";

inline constexpr const char* sum_before_in_warps =
    R"(// The sum of `value` over the earlier work-items of the group, and over `all`. `shared` has a word for each warp.
CLFOLD_INLINE $word sum_before(const $word value, __local $word* shared, $word* all) {
  const uint item = get_local_id(0), size = get_local_size(0);
  $word sum = value;
  _Pragma("unroll") for (uint gap = 1; gap < 32; gap *= 2) {
    sum += sizeof(sum) == 4 ? earlier_lane(sum, gap) : upsample(earlier_lane((ulong)sum >> 32, gap), earlier_lane(sum, gap));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item % 32 == 31 || item == size - 1) shared[item / 32] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  *all = 0;
  for (uint k = 0; 32 * k < size; ++k) {
    if (k == item / 32) sum += *all;
    *all += shared[k];
  }
  return sum - value;
}

)";

/// Defines `sum_before` for a `word` of "uint" or "ulong".
inline std::string sum_before_text(Dialect dialect, const char* word) {
  if (dialect != Dialect::ptx) return fill(sum_before_in_group, {{"word", word}});
  return earlier_lane_ptx + fill(sum_before_in_warps, {{"word", word}});
}

inline constexpr const char* peers_by_marks = R"(#define TEAM_SYNC barrier(CLK_LOCAL_MEM_FENCE)

// A bit for each of a team's 32 work-items that has the same digit, of up to 10 bits. A team has 64 `marks`.
CLFOLD_INLINE uint peers_of(const uint digit, const uint bits, __local uint* marks) {
  const uint lane = get_local_id(0) % 32;
  marks[lane] = marks[32 + lane] = 0;
  TEAM_SYNC;
  atomic_or(marks + digit % 32, 1u << lane);
  atomic_or(marks + 32 + digit / 32, 1u << lane);
  TEAM_SYNC;
  return marks[digit % 32] & marks[32 + digit / 32];
}

)";

inline constexpr const char* peers_by_ballots =
    R"(#define TEAM_SYNC __asm__ volatile("bar.warp.sync -1;" ::: "memory")

// The work-items of the warp whose digits have the same `bit`. The unit for logic is the busiest, so the complement
// is a product with -1, which the compiler must not recognise.
CLFOLD_INLINE uint alike_in(const uint digit, const uint bit) {
  uint alike;
  __asm__ volatile("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1;"
      " @!p mad.lo.s32 %0, %0, %3, %3; }" : "=r"(alike) : "r"(digit), "r"(1u << bit), "r"(-(uint)get_num_groups(2)));
  return alike;
}

// A bit for each work-item of the warp that has the same digit, of an even number of `bits`.
CLFOLD_INLINE uint peers_of(const uint digit, const uint bits, __local uint* marks) {
  uint peers = ~0u;
  _Pragma("unroll") for (uint bit = 0; bit < bits; bit += 2) {
    const uint first = alike_in(digit, bit), second = alike_in(digit, bit + 1);
    __asm__("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(peers) : "r"(first), "r"(second));
  }
  return peers;
}

)";

/// Defines `peers_of`, and `TEAM_SYNC`, which must come between two calls of it. All of a group's
/// work-items reach both together.
inline const char* peers_text(Dialect dialect) {
  return dialect == Dialect::ptx ? peers_by_ballots : peers_by_marks;
}

/// Defines `LOAD_RELAXED` and `STORE_RELAXED`, for a word that other groups read or change
/// meanwhile, and `LOAD_LOCAL` for one in local memory. OpenCL promises that only for atomics,
/// which are slower.
inline const char* relaxed_load_text(Dialect dialect) {
  return dialect == Dialect::generic
             ? R"(#define LOAD_RELAXED(word) atomic_or(word, 0)
#define LOAD_LOCAL(word) atomic_or(word, 0)
#define STORE_RELAXED(word, value) atomic_xchg(word, value)

)"
             : R"(#define LOAD_RELAXED(word) (*(volatile __global uint*)(word))
#define LOAD_LOCAL(word) (*(volatile __local uint*)(word))
#define STORE_RELAXED(word, value) (*(volatile __global uint*)(word) = (value))

)";
}

/// Defines `PREFETCH_LINES`, with which a group asks for `count` elements that it or another will
/// soon load. Only PTX has a form that helps.
inline const char* prefetch_text(Dialect dialect) {
  return dialect != Dialect::ptx ? "#define PREFETCH_LINES(first, count)\n\n"
                                 : R"(#define PREFETCH_LINES(first, count) \
  _Pragma("unroll 1") for (uint byte = get_local_id(0) * 128; byte < (count) * sizeof(*(first)); byte += get_local_size(0) * 128) \
    __asm__ volatile("prefetch.global.L2 [%0];" :: "l"((__global const char*)(first) + byte))

)";
}

/// Whether a kernel may have further copies of the map, which load whole tiles at once.
inline bool has_room_for_copies(const Graph& map) {
  return !map.has_loop && map.size < 2 * light_map;
}

CLFOLD_END
