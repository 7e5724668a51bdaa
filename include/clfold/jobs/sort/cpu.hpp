// A radix sort's pass in the CPU's shape: a work-item gathers a cache line of keys for each digit.
#pragma once

#include <algorithm>
#include <string>

#include "clfold/codegen/dialect.hpp"
#include "clfold/jobs/sort/text.hpp"

CLFOLD_BEGIN_COLD

// No work-item takes the early returns, but see `early_return` in runtime/quirks.hpp.
inline constexpr const char* cpu_sort_kernels =
    R"(#define RUN 256  // Keys whose ranks are made together, in vectors.
#define LINE $line  // Keys of one digit that are stored together.
#define EACH_DIGIT _Pragma("unroll 1") for (uint digit = 0; digit < 256; ++digit)

CLFOLD_INLINE void load_run(Key* ranks, __global const Key* in, const uint length, const uint is_first, const Key flip,
    const Key low) {
  if (is_first) for (ulong i = 0; i < length; ++i) ranks[i] = rank_of(in[i], flip) - low;
  else for (ulong i = 0; i < length; ++i) ranks[i] = in[i];
#if $cpu
  for (uint byte = 0; byte < RUN * sizeof(Key); byte += 64) __builtin_prefetch((const void*)((size_t)(in + 2 * RUN) + byte));
#endif
}

// The first pass also finds each block's least and greatest rank.
__kernel void count_digits($pass,
    __global uint* restrict counts, __global ulong* restrict limits) {
  $open
  if (within >= size) return;
  uint own[4][256 + 8];  // Several copies, so that equal digits do not wait for each other.
  EACH_DIGIT own[0][digit] = own[1][digit] = own[2][digit] = own[3][digit] = 0;
  Key ranks[RUN], least = ~(Key)0, most = 0;
  for (uint done = 0; done < count; done += RUN) {
    const uint length = min(count - done, (uint)RUN);
    load_run(ranks, in + done, length, is_first, flip, low);
    if (is_first) for (ulong i = 0; i < length; ++i) least = ranks[i] < least ? ranks[i] : least;
    if (is_first) for (ulong i = 0; i < length; ++i) most = ranks[i] > most ? ranks[i] : most;
    uchar digits[RUN];
    for (ulong i = 0; i < length; ++i) digits[i] = DIGIT(ranks[i]);
    if ($cpu && length == RUN) _Pragma("unroll 8") for (ulong i = 0; i < RUN; ++i) ++own[i % 4][digits[i]];
    else for (ulong i = 0; i < length; ++i) ++own[0][digits[i]];
  }
  counts += get_group_id(0) * 256;
  EACH_DIGIT counts[digit] = own[0][digit] + own[1][digit] + own[2][digit] + own[3][digit];
  if (is_first) vstore2((ulong2)(least, most), get_group_id(0), limits);
}

// A whole line goes past the caches, which saves reading it first.
#if $cpu
typedef char Block __attribute__((vector_size(64), aligned(64), may_alias));
#define STORE_LINE(to, line, from, until) \
  if (from == 0 && until == LINE && (size_t)(to) % 64 == 0 && sizeof(line) % 64 == 0) { \
    for (uint i = 0; i < sizeof(line) / 64; ++i) __builtin_nontemporal_store(((Block*)(line))[i], (Block*)(size_t)(to) + i); \
  } else for (uint i = from; i < until; ++i) (to)[i] = (line)[i];
#else
#define STORE_LINE(to, line, from, until) for (uint i = from; i < until; ++i) (to)[i] = (line)[i];
#endif

__kernel void move_keys($pass,
    $move) {
  $open
  out += out_offset, values += values_offset + first, moved += moved_offset, starts += row * (blocks + 1ul) * 256;
  if (within >= size) return;
  Key lines[256][LINE] __attribute__((aligned(64))), ranks[RUN];
  Value carried[HAS_VALUES ? 256 : 1][LINE] __attribute__((aligned(64)));
  ulong targets[256], sum = row * size;  // Where each line goes.
  uint skipped[256], filled[256];
  EACH_DIGIT {
    const ulong start = sum + starts[block * 256 + digit];
    filled[digit] = skipped[digit] = (start + out_offset) % LINE;
    targets[digit] = start - skipped[digit];
    sum += starts[blocks * 256 + digit];
  }
  for (uint done = 0; done < count; done += RUN) {
    const uint length = min(count - done, (uint)RUN);
    load_run(ranks, in + done, length, is_first, flip, low);
    uchar digits[RUN];
    for (ulong i = 0; i < length; ++i) digits[i] = DIGIT(ranks[i]);
    if (is_last) for (ulong i = 0; i < length; ++i) ranks[i] = key_of(ranks[i] + low, flip);
    _Pragma("unroll 1") for (ulong at = 0; at < length; ++at) {
      const ulong digit = digits[at], place = filled[digit]++;
      lines[digit][place] = ranks[at];
      if (HAS_VALUES) carried[digit][place] = VALUE(done + at);
      if (place != LINE - 1) continue;
      STORE_LINE(out + targets[digit], lines[digit], skipped[digit], LINE)
      if (HAS_VALUES) { STORE_LINE(moved + targets[digit], carried[digit], skipped[digit], LINE) }
      targets[digit] += LINE;
      filled[digit] = skipped[digit] = 0;
    }
  }
  EACH_DIGIT {
    STORE_LINE(out + targets[digit], lines[digit], skipped[digit], filled[digit])
    if (HAS_VALUES) { STORE_LINE(moved + targets[digit], carried[digit], skipped[digit], filled[digit]) }
  }
#if $cpu
  __sync_synchronize();
#endif
}
)";

inline constexpr SortGrid cpu_sort_grid{.group_size = 1, .grain = 1U << 12U, .items_per_unit = 8};

/// `bytes` are those of a key and its value.
inline std::string cpu_sort_text(Dialect dialect, unsigned bytes) {
  const unsigned line = std::max(128 / std::max(bytes, 2U), 16U) / 16 * 16;
  return fill_sort_kernels(cpu_sort_kernels,
                           {{"line", line}, {"cpu", dialect == Dialect::cpu ? 1 : 0}});
}

CLFOLD_END
