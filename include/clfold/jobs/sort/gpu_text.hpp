// The OpenCL C of a radix sort in the GPU's shape.
//
// One kernel counts the digits of all places. Then each pass reads and writes the keys once: a
// group orders a tile in local memory, and looks back for the counts of the tiles before it. That
// wait is bounded, and a group that gives up counts those tiles itself. A row that fits a tile
// never leaves local memory.
#pragma once

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* sort_tile_text = R"(#define ITEMS $items
#define KEYS $keys  // Of a tile, for each work-item.
#define TILE (ITEMS * KEYS)
#define OWN (DIGITS / ITEMS)  // The digits whose counts a work-item keeps.
#define PACK $pack  // Teams of 32 whose counts share a word.
#define WORDS ((ITEMS / 32 + PACK - 1) / PACK)  // For each digit.
#define ITEM (uint)get_local_id(0)
#define GROUP __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define EACH(i, count) _Pragma("$each") for (uint i = 0; i < (count); ++i)
#define EACH_KEY EACH(k, KEYS) if (k < steps)
typedef $count Count;
typedef $widest Widest;
// Positions have 32 bits until they are stored for the last time. An array's offset counts in what it ends with.
typedef $final Final;
#define START(array) (array##_offset * (sizeof(Final) / sizeof(Value)))

// A work-item has `steps` keys, 32 apart, and a team has neighbours. This counts each team's digits, and gives those of
// the tile that the work-item keeps.
CLFOLD_INLINE uint count_tile(const Key* keys, const uint steps, const uint shift, __local uint* places, uint* counts) {
  EACH(i, WORDS * OWN) places[i * ITEMS + ITEM] = 0;
  SYNC;
  EACH_KEY atomic_add(places + ITEM / 32 / PACK * DIGITS + DIGIT(keys[k]), 1u << 16 * (ITEM / 32 % PACK));
  SYNC;
  uint all = 0;
  EACH(j, OWN) {
    uint sum = 0;
    EACH(word, WORDS) sum += places[word * DIGITS + ITEM * OWN + j];
    all += counts[j] = PACK == 1 ? sum : sum % 0x10000 + sum / 0x10000;
  }
  return all;
}

// Orders the keys by their digits, and gives the `place` of each. The work-item's own digits go from `start` on.
CLFOLD_INLINE void order_tile(const Key* keys, const uint steps, const uint shift, __local uint* places, uint start,
    __local uint* marks, __local Key* sorted, uint* place) {
  EACH(j, OWN) EACH(word, WORDS) {
    const uint count = places[word * DIGITS + ITEM * OWN + j];
    places[word * DIGITS + ITEM * OWN + j] = PACK == 1 ? start : start * 0x10001 + (count << 16);
    start += PACK == 1 ? count : count % 0x10000 + count / 0x10000;
  }
  SYNC;
  __local Count* next = (__local Count*)(places + ITEM / 32 / PACK * DIGITS) + ITEM / 32 % PACK;
  const uint below = (1u << ITEM % 32) - 1;
  _Pragma("unroll $unroll") for (uint k = 0; k < KEYS; ++k) if (k < steps) {
    const uint digit = DIGIT(keys[k]), peers = peers_of(digit, BITS, marks + ITEM / 32 * 64);
    place[k] = next[digit * PACK] + popcount(peers & below);
    TEAM_SYNC;
    if ((peers & ~below * 2) == 0) next[digit * PACK] = place[k] + 1;
    sorted[place[k]] = keys[k];
    TEAM_SYNC;
  }
}

)";

inline constexpr const char* sort_in_group_kernel =
    R"(// A group sorts a row. The output may be the input.
__kernel GROUP void sort_row(__global const Key* in, const ulong in_offset, const ulong size, const Key flip, const Key low,
    const uint keeps_keys, __global Key* out, const ulong out_offset, __global const Value* values,
    const ulong values_offset, const uint numbers, __global Final* moved, const ulong moved_offset) {
  __local Widest sorted[TILE];
  __local uint places[WORDS * DIGITS], shared[$shared];
  const uint length = size, steps = (length + ITEMS - 1) / ITEMS, own = ITEM / 32 * 32 * steps + ITEM % 32;
  const ulong first = get_group_id(0) * size, within = 0;
  Key keys[KEYS];
  uint origin[KEYS];
  EACH_KEY keys[k] = in[in_offset + first + min(origin[k] = own + 32 * k, length - 1)];
  EACH_KEY keys[k] = origin[k] < length ? rank_of(keys[k], flip) : ~(Key)0;
  _Pragma("unroll 1") for (uint shift = 0; shift < 8 * sizeof(Key); shift += BITS) {
    uint counts[OWN], place[KEYS], all;
    const uint start = sum_before(count_tile(keys, steps, shift, places, counts), shared, &all);
    order_tile(keys, steps, shift, places, start, shared, (__local Key*)sorted, place);
    SYNC;
    EACH_KEY keys[k] = ((__local Key*)sorted)[own + 32 * k];
    SYNC;
    if (!HAS_VALUES) continue;
    EACH_KEY ((__local uint*)sorted)[place[k]] = origin[k];
    SYNC;
    EACH_KEY origin[k] = ((__local uint*)sorted)[own + 32 * k];
    SYNC;
  }
  values += values_offset + first;
  Value carried[KEYS];
  if (HAS_VALUES) EACH_KEY carried[k] = VALUE(min(origin[k], length - 1));
  barrier(CLK_GLOBAL_MEM_FENCE);
  EACH_KEY if (own + 32 * k < length) {
    if (keeps_keys) out[out_offset + first + own + 32 * k] = key_of(keys[k], flip);
    if (HAS_VALUES) moved[moved_offset + first + own + 32 * k] = carried[k];
  }
}
)";

inline constexpr const char* sort_count_kernels =
    R"(#define PLACES $places  // The digits of a rank.

// For each block: the counts of all digits, and the least and greatest rank. It also clears `status`.
__kernel GROUP void count_digits(__global const Key* restrict in, const ulong in_offset, const ulong size, const Key flip,
    const Key low, const ulong span, const uint blocks, __global uint* restrict counts, __global ulong* restrict limits,
    __global uint4* restrict status, const ulong status_size) {
  __local uint own[PLACES * DIGITS];
  __local Key ends[2][ITEMS];
  const uint row = (uint)get_group_id(0) / blocks, block = (uint)get_group_id(0) % blocks;
  const uint count = min(size - block * span, span);
  in += in_offset + row * size + block * span;
  for (ulong i = get_global_id(0); i < status_size; i += get_global_size(0)) status[i] = 0;
  for (uint i = ITEM; i < PLACES * DIGITS; i += ITEMS) own[i] = 0;
  SYNC;
  Key least = ~(Key)0, most = 0;
#define COUNT_KEY(key) { \
    const Key rank = rank_of(key, flip); \
    least = min(least, rank), most = max(most, rank); \
    EACH(p, PLACES) atomic_inc(own + p * DIGITS + ((uint)(rank >> p * BITS) & (DIGITS - 1))); \
  }
  uint at = ITEM;
  for (; at + 15 * ITEMS < count; at += 16 * ITEMS) {
    Key keys[16];
    EACH(k, 16) keys[k] = (in + at)[k * ITEMS];
    EACH(k, 16) COUNT_KEY(keys[k])
  }
  _Pragma("unroll 4") for (; at < count; at += ITEMS) COUNT_KEY(in[at])
  ends[0][ITEM] = least, ends[1][ITEM] = most;
  SYNC;
  for (uint i = ITEM; i < PLACES * DIGITS; i += ITEMS) counts[get_group_id(0) * (PLACES * DIGITS) + i] = own[i];
  if (ITEM < 16) {
    for (uint i = ITEM; i < ITEMS; i += 16) least = min(least, ends[0][i]), most = max(most, ends[1][i]);
    ends[0][ITEM] = least, ends[1][ITEM] = most;
  }
  SYNC;
  if (ITEM != 0) return;
  for (uint i = 1; i < 16; ++i) least = min(least, ends[0][i]), most = max(most, ends[1][i]);
  vstore2((ulong2)(least, most), get_group_id(0), limits);
}

// Adds the counts of `each` neighbouring blocks, which leaves a row so many `runs`. A group has 32 digits.
__kernel GROUP void add_counts(__global const uint* restrict counts, const uint blocks, const uint each, const uint runs,
    __global uint* restrict sums) {
  __local uint parts[ITEMS];
  const ulong at = get_group_id(0) * 32 + ITEM % 32, number = at / (PLACES * DIGITS);
  const uint first = number % runs * each;
  counts += number / runs * blocks * (PLACES * DIGITS) + at % (PLACES * DIGITS);
  uint sum = 0;
  _Pragma("unroll 8") for (uint block = first + ITEM / 32; block < min(first + each, blocks); block += ITEMS / 32) {
    sum += counts[(ulong)block * (PLACES * DIGITS)];
  }
  parts[ITEM] = sum;
  SYNC;
  if (ITEM >= 32) return;
  for (uint i = ITEM + 32; i < ITEMS; i += 32) sum += parts[i];
  sums[at] = sum;
}

)";

inline constexpr const char* sort_pass_kernel =
    R"(#define BATCH 4  // Earlier tiles that are read at once.

// For each tile and digit, `status` has a count and two bits that say what it is. Those count on from pass to pass, so
// nothing is cleared between two. A sum goes back to the start of the tile's portion, and so fits the other 30 bits.
enum { PENDING, OWN_COUNT, SUM };
#define STATUS(tile, j) (status + (ulong)(tile) * DIGITS + (j) * ITEMS)
#define STATE(word) (((word) - 2 * pass) & 3)
#define PUBLISH(count, state) STORE_RELAXED(STATUS(tile, j), (count) << 2 | ((2 * pass + state) & 3))

// Adds to `sums` the work-item's digits in the tiles from `first` to `end`.
CLFOLD_INLINE void look_back(__global uint* status, const uint first, uint end, const uint pass, const uint spin_limit,
    __global const Key* in, const Key flip, const Key low, uint* sums) {
  for (uint turn = 0; end != first; turn += turn < spin_limit) {
    uint words[BATCH][OWN];
    EACH(a, BATCH) EACH(j, OWN) words[a][j] = LOAD_RELAXED(STATUS(end - min(a + 1, end - first), j));
    bool goes_on = spin_limit != 0;
    EACH(a, BATCH) {
      const uint state = STATE(words[a][0]);
      EACH(j, OWN) goes_on &= STATE(words[a][j]) == state;
      goes_on &= state != PENDING && end != first;
      EACH(j, OWN) sums[j] += goes_on ? words[a][j] >> 2 : 0;
      if (goes_on) end = state == SUM ? first : end - 1;
    }
    if (goes_on || end == first || turn < spin_limit) continue;
    const uint shift = pass * BITS, is_first = pass == 0;
    --end;
    _Pragma("unroll 1") for (uint i = 0; i < TILE; ++i) {
      const uint digit = DIGIT(RANK(in[(ulong)end * TILE + i]));
      EACH(j, OWN) sums[j] += digit == ITEM * OWN + j;
    }
  }
}

// A row has so many `tiles`, and `runs` of counts. A group prefetches for the one that is `lead` tiles on.
__kernel GROUP void move_keys(__global const Key* restrict in, const ulong in_offset, const ulong size, const Key flip,
    const Key low, const uint tiles, const uint portion, const uint pass, const uint is_last, const uint spin_limit,
    __global uint* status, __global const uint* restrict totals, const uint runs, const uint lead, const uint keeps_keys,
    __global Key* restrict out, const ulong out_offset, __global const Value* restrict values, const ulong values_offset,
    const uint numbers, __global Value* restrict moved, const ulong moved_offset) {
  __local Widest sorted[TILE];
  __local ulong shared[$shared], room[DIGITS * (WORDS < 2 ? 2 : WORDS) / 2];
  const uint row = (uint)get_group_id(0) / tiles, tile = (uint)get_group_id(0) % tiles;
  const uint shift = pass * BITS, is_first = pass == 0, steps = KEYS, own = ITEM / 32 * 32 * KEYS + ITEM % 32;
  const ulong within = (ulong)tile * TILE;
  const uint length = min(size - within, (ulong)TILE);
  in += in_offset + row * size, values += START(values) + row * size + within;
  status += (ulong)row * tiles * DIGITS + ITEM, totals += ((ulong)row * runs * PLACES + pass) * DIGITS;

  Key keys[KEYS];
  if (length == TILE) { EACH_KEY keys[k] = (in + within + own)[32 * k]; }
  else { EACH_KEY keys[k] = in[within + min(own + 32 * k, length - 1)]; }
  if (lead != 0 && tile + lead + 1 < tiles) PREFETCH_LINES(in + within + (ulong)lead * TILE, TILE);
  if (HAS_VALUES && !numbers) PREFETCH_LINES(values, length);
  // The digits were counted before `low` was known. It has none below the last pass's.
  ulong in_row[OWN], in_row_all = 0, all;
  EACH(j, OWN) in_row[j] = 0;
  for (uint run = 0; run < runs; ++run) {
    EACH(j, OWN) in_row[j] += totals[run * (PLACES * DIGITS) + (ITEM * OWN + j + DIGIT(low)) % DIGITS];
  }
  EACH(j, OWN) in_row_all += in_row[j];
  if (is_first) { EACH_KEY keys[k] = RANK(keys[k]); }
  // What fills the last tile comes after all else.
  if (length != TILE) { EACH_KEY if (own + 32 * k >= length) keys[k] = ~(Key)0; }

  uint counts[OWN], place[KEYS];
  const uint in_tile = count_tile(keys, KEYS, shift, (__local uint*)room, counts);
  EACH(j, OWN) PUBLISH(counts[j], OWN_COUNT);
  const ulong starts = sum_before(in_row_all << 16 | in_tile, shared, &all);
  // Where the tile's place 0 would go, if it had that digit.
  ulong targets[OWN], target = row * size + (starts >> 16) - starts % 0x10000;
  EACH(j, OWN) targets[j] = target, target += in_row[j] - counts[j];
  order_tile(keys, KEYS, shift, (__local uint*)room, starts % 0x10000, (__local uint*)shared, (__local Key*)sorted, place);

  Value carried[KEYS];
  if (HAS_VALUES && length == TILE && !numbers) { EACH_KEY carried[k] = (values + own)[32 * k]; }
  else if (HAS_VALUES) { EACH_KEY carried[k] = VALUE(min(own + 32 * k, length - 1)); }
  for (uint first = tile / portion * portion, end = tile;; end = first, first -= portion) {
    uint sums[OWN] = {0};
    look_back(status, first, end, pass, spin_limit, in, flip, low, sums);
    EACH(j, OWN) targets[j] += sums[j];
    if (first + portion > tile) EACH(j, OWN) PUBLISH(sums[j] + counts[j], SUM);
    if (first == 0) break;
  }
  SYNC;
  EACH(j, OWN) room[ITEM * OWN + j] = targets[j];
  SYNC;

  // Neighbouring work-items store neighbours.
  out += out_offset + ITEM, moved += START(moved);
#define TARGET(to, key) (to + room[DIGIT(key)])[k * ITEMS]
  EACH_KEY keys[k] = ((__local Key*)sorted)[k * ITEMS + ITEM];
  if (length == TILE && !is_last) { EACH_KEY TARGET(out, keys[k]) = keys[k]; }
  else if (length == TILE && keeps_keys) { EACH_KEY TARGET(out, keys[k]) = RESULT(keys[k]); }
  else if (keeps_keys || !is_last) {
    _Pragma("unroll 4") for (uint k = 0; k * ITEMS + ITEM < length; ++k) {
      const Key key = ((__local Key*)sorted)[k * ITEMS + ITEM];
      TARGET(out, key) = RESULT(key);
    }
  }
  if (!HAS_VALUES) return;
  SYNC;
  EACH_KEY ((__local Value*)sorted)[place[k]] = carried[k];
  SYNC;
#define MOVE(type) TARGET((__global type*)moved + ITEM, keys[k]) = ((__local Value*)sorted)[k * ITEMS + ITEM]
  const bool widens = sizeof(Final) != sizeof(Value) && is_last;
  if (length == TILE && widens) { EACH_KEY MOVE(Final); }
  else if (length == TILE) { EACH_KEY MOVE(Value); }
  else { EACH_KEY if (k * ITEMS + ITEM < length) { if (widens) MOVE(Final); else MOVE(Value); } }
}
)";

CLFOLD_END
