// The OpenCL C of one pass of a radix sort, by 8 bits.
//
// Each block of keys counts its digits, `add_counts` sums those from block to block, and each block
// moves its keys. The first pass turns keys into ranks, which are unsigned and sort alike, and the
// last turns them back. So no group waits for another.
#pragma once

namespace clfold::detail {

inline constexpr const char* sort_text = R"(typedef $key Key;
typedef $value Value;
typedef $widest Widest;
#define HAS_VALUES $values
#define SIGN ((Key)1 << (8 * sizeof(Key) - 1))
#define INFINITE $infinity  // The bits of infinity, or 0 for an integer.
#define SIGNED $signed

// Every NaN comes last. `flip` reverses the order of the rest.
CLFOLD_INLINE Key rank_of(const Key key, const Key flip) {
  if (INFINITE == 0) return key ^ (SIGNED ? SIGN : 0) ^ flip;
  return (key & ~SIGN) > INFINITE ? ~(Key)0 : key ^ (key & SIGN ? ~(Key)0 : SIGN) ^ flip;
}

CLFOLD_INLINE Key key_of(const Key rank, const Key flip) {
  if (INFINITE == 0) return rank_of(rank, flip);
  return rank == ~(Key)0 ? INFINITE | INFINITE >> 1 : rank ^ flip ^ ((rank ^ flip) & SIGN ? SIGN : ~(Key)0);
}

// Ranks count from `low`, so that the upper digits of a narrow range need no pass.
#define PASS __global const Key* restrict in, const ulong in_offset, const ulong size, const ulong span, \
    const uint shift, const uint is_first, const Key flip, const Key low
#define OPEN_PASS \
  const ulong first = get_group_id(0) * span; \
  const uint count = min(size - first, span); \
  in += in_offset + first;
#define RANK(key) (is_first ? (Key)(rank_of(key, flip) - low) : (key))
#define DIGIT(rank) (uint)((rank) >> shift & 255)

// Without `values`, they are the keys' positions.
#define MOVE __global const ulong* starts, const uint is_last, __global Key* restrict out, const ulong out_offset, \
    __global const Value* restrict values, const ulong values_offset, const uint numbers, \
    __global Value* restrict moved, const ulong moved_offset
#define OPEN_MOVE OPEN_PASS out += out_offset, values += values_offset + first, moved += moved_offset;
#define RESULT(rank) (is_last ? key_of((rank) + low, flip) : (rank))
#define VALUE(at) (numbers ? (Value)(first + (at)) : values[at])

// `starts` has for each block and digit the keys in earlier blocks, and then a row of totals.
__kernel void add_counts(__global const uint* restrict counts, const uint blocks, __global ulong* restrict starts) {
  const uint digit = get_global_id(0);
  if (digit >= 256) return;
  ulong sum = 0;
  _Pragma("unroll 16") for (uint block = 0; block < blocks; ++block) {
    starts[block * 256 + digit] = sum;
    sum += counts[block * 256 + digit];
  }
  starts[blocks * 256 + digit] = sum;
}

)";

inline constexpr const char* gpu_sort_kernels =
    R"(#define KEYS $keys  // Of a tile, for each of 256 work-items.
#define EACH_KEY _Pragma("unroll") for (uint k = 0; k < KEYS; ++k)
#define GROUP __attribute__((reqd_work_group_size(256, 1, 1)))

// The first pass also finds each block's least and greatest rank.
__kernel GROUP void count_digits(PASS, __global uint* restrict counts, __global ulong* restrict limits) {
  OPEN_PASS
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
__kernel GROUP void move_keys(PASS, MOVE) {
  OPEN_MOVE
  __local Widest sorted[256 * KEYS];
  __local uint places[8][256], shared[256 + 16];
  __local ulong targets[256];
  const uint item = get_local_id(0), team = item / 32, lane = item % 32, own = team * 32 * KEYS + lane;
  // Each work-item also keeps the books of the digit with its number.
  ulong next = starts[get_group_id(0) * 256 + item];
  targets[item] = starts[get_num_groups(0) * 256 + item];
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
__kernel void count_digits(PASS, __global uint* restrict counts, __global ulong* restrict limits) {
  OPEN_PASS
  if (first >= size) return;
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

__kernel void move_keys(PASS, MOVE) {
  OPEN_MOVE
  if (first >= size) return;
  Key lines[256][LINE] __attribute__((aligned(64))), ranks[RUN];
  Value carried[HAS_VALUES ? 256 : 1][LINE] __attribute__((aligned(64)));
  ulong targets[256], sum = 0;  // Where each line goes.
  uint skipped[256], filled[256];
  EACH_DIGIT {
    const ulong start = sum + starts[get_group_id(0) * 256 + digit];
    filled[digit] = skipped[digit] = (start + out_offset) % LINE;
    targets[digit] = start - skipped[digit];
    sum += starts[get_num_groups(0) * 256 + digit];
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

}  // namespace clfold::detail
