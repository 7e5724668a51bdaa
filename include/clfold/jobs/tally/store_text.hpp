// The OpenCL C that keeps a tally's `Cells`, and a cache of them near each group.
//
// An add changes a word by a wrapping addition, and learns from the word's old value whether its
// digit or its count ran over. It then makes up for that elsewhere. So no number of adds is too
// many, and their order has no say.
#pragma once

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* tally_store_text = R"(#define NONE 0xFFFFFFFFu
enum { PLUS_INFINITY = $plus, MINUS_INFINITY = $minus, MAIN_WRAP = $wrap };
enum { SPILLS, NEXT_TICKET, WRAPPED, UNUSUAL, HEADER };  // The counters that precede the extras.
enum { UNPROVEN = NEXT_TICKET };  // Unchecked adds, in launches that take no tickets.

typedef struct {
  __global uint* header;
  __global ulong* cells;
  __global long* spills;
  $cache* cache;  // `cached` planes of `slots` words, from `first_cached` on; then the slots' tags.
  uint keys, room, slots, copies, tagged;
  int planes, main, first_cached, cached;
  uint copy;  // See `inlined_by_ids` in runtime/quirks.hpp.
} Store;

// A function that is not inlined takes a store in parts; see `struct_in_memory` in runtime/quirks.hpp.
#define STORE_PARTS __global uint* header, __global ulong* cells, __global long* spills, $cache* cache, uint keys, \
    uint room, uint slots, uint copies, uint tagged, int planes, int main_plane, int first_cached, int cached, uint copy
#define WHOLE_STORE {header, cells, spills, cache, keys, room, slots, copies, tagged, planes, main_plane, first_cached, \
    cached, copy}
#define PARTS_OF(s) s.header, s.cells, s.spills, s.cache, s.keys, s.room, s.slots, s.copies, s.tagged, s.planes, s.main, \
    s.first_cached, s.cached, s.copy

CLFOLD_INLINE bool carries(const ulong old, const ulong word) { return (long)(old + word) < (long)old; }

// Returns the old value, or one that carries alike.
#define ADD_HALVES(low, high, word) \
  const uint first = atomic_add(low, (uint)word); \
  return upsample(atomic_add(high, (uint)(word >> 32) + (first + (uint)word < first)), first)

#if $atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
CLFOLD_INLINE ulong add_global(__global ulong* to, const ulong word) { return atom_add(to, word); }
#else
CLFOLD_INLINE ulong add_global(__global ulong* to, const ulong word) {
  ADD_HALVES((__global uint*)to, (__global uint*)to + 1, word);
}
#endif

CLFOLD_INLINE __global ulong* cell(const Store s, const uint key, const int plane) {
  return s.cells + (ulong)plane * (s.keys + 1) + key;
}
CLFOLD_INLINE __global uint* extra(const Store s, const uint key) {
  return s.header + HEADER + 2ul * key;
}

$access
// With more keys than slots, the first key to ask for a slot gets it.
CLFOLD_INLINE uint slot_of(const Store s, const uint key) {
  if (!s.tagged) return key * s.copies + s.copy;
  const uint slot = (key ^ key >> 11 ^ key >> 22) & (s.slots - 1), owner = claim(s, slot, key + 1);
  return owner == 0 || owner == key + 1 ? slot : NONE;
}

CLFOLD_INLINE ulong add_word(const Store s, const uint key, const int plane, const ulong word) {
  const uint slot = (uint)(plane - s.first_cached) < s.cached ? slot_of(s, key) : NONE;
  return slot != NONE ? add_cached(s, slot, plane, word) : add_global(cell(s, key, plane), word);
}

// This and those below return whether the list is full, which voids the launch.
CLFOLD_INLINE bool spill(const Store s, const uint key, const long value, const int position) {
  const uint at = atomic_inc(s.header + SPILLS);
  if (at < s.room) vstore2((long2)(value, upsample(position, key)), at, s.spills);
  return at >= s.room;
}

// Sees to what ran over when `word` was added to `old`, and adds `above` to the next plane.
CLFOLD_NOINLINE bool carry_on(STORE_PARTS, const uint key, int plane, ulong old, ulong word, long above) {
  const Store s = WHOLE_STORE;
  if ((ushort)old + (ushort)word > 0xFFFF) {
    if (atomic_add(extra(s, key), 256) >= 0u - 256) atomic_inc(extra(s, key) + 1);
    if (plane == s.main) atomic_or(extra(s, key), MAIN_WRAP);
    above += (long)carries(add_word(s, key, plane, ~0xFFFFul), ~0xFFFFul) - 1;
  }
  for (above += carries(old, word); above != 0; above = (above >> 48) + carries(old, word)) {
    if (++plane == s.planes) return key != s.keys && spill(s, key, above, 48 * plane);
    word = (ulong)above << 16;
    old = add_word(s, key, plane, word);
  }
  return false;
}

CLFOLD_INLINE bool add_anywhere(const Store s, const uint key, const int plane, const ulong word,
    const long above) {
  return carry_on(PARTS_OF(s), key, plane, add_word(s, key, plane, word), word, above);
}

// Whether `carry_on` has work after an add with a count of 1.
CLFOLD_INLINE bool ran_over(const ulong old, const ulong word) {
  const ulong sum = old + word;
  return (long)((old ^ sum) & (word ^ sum)) < 0 | (ushort)sum == 0;
}

// Does what `deposit` does, past the cache.
CLFOLD_INLINE bool add_to_cell(const Store s, const uint key, const int lower, const bool deep, const ulong low,
    ulong word) {
  const int plane = s.main - lower;
  if (deep) word += (ulong)carries(add_global(cell(s, key, plane - 1), low), low) << 16;
  const ulong old = add_global(cell(s, key, plane), word);
  return ran_over(old, word) && carry_on(PARTS_OF(s), key, plane, old, word, (long)word >> 63);
}

// Adds a word of many adds to the cells. A work-item that `owns` the key needs no atomic.
CLFOLD_INLINE bool move_word(Store s, const uint key, const int plane, const ulong word, const bool owns) {
  if (word == 0) return false;
  const ulong old = owns ? (*cell(s, key, plane) += word) - word : add_global(cell(s, key, plane), word);
  if (carries(old, word) == ((long)word < 0) && (ushort)old + (ushort)word <= 0xFFFF) return false;
  s.cached = 0;
  return carry_on(PARTS_OF(s), key, plane, old, word, (long)word >> 63);
}

CLFOLD_INLINE bool empty_word(const Store s, const uint key, const uint slot, const int plane, const bool owns) {
  return move_word(s, key, plane, take_cached(s, slot, plane), owns);
}

// Empties every `step`th slot.
CLFOLD_INLINE bool empty_cache(const Store s, const uint first, const uint step) {
  bool full = false;
  for (uint slot = first; slot < s.slots; slot += step) {
    const uint key = s.tagged ? take_tag(s, slot) - 1 : slot / s.copies;
    for (int plane = s.first_cached; key != NONE && plane < s.first_cached + s.cached; ++plane) {
      full = full || empty_word(s, key, slot, plane, false);
    }
  }
  return full;
}

)";

/// Does what `Cells::total` and `finish_sums` do, where nothing has spilled.
inline constexpr const char* tally_finish_text = R"(typedef $bits Sum;

CLFOLD_INLINE void finish_key(__global const uint* header, __global const ulong* cells, const ulong pitch,
    const int planes, const int main_plane, const int base, const uint key, __global Sum* sum, __global ulong* count,
    __global uint* wrapped_keys) {
  const ulong extras = ((__global const ulong*)(header + HEADER))[key];
  cells += key;
  const uint plain = (ushort)cells[main_plane * pitch];
  const ulong adds = *count = (extras >> 8 << 16) + plain + (ushort)cells[(main_plane - 1) * pitch];
  int top = planes - 1, exponent = 0;
  while (top >= 0 && (long)cells[top * pitch] >> 16 == 0) --top;
  const bool negative = top >= 0 ? (long)cells[top * pitch] < 0 : adds != 0 && (plain | (extras & MAIN_WRAP)) == 0;
  ulong high = 0, middle = 0, low = 0, rest = 0, wrapped = 0;
  long carry = 0;
  for (int i = 0; i <= top; ++i, carry >>= 48) {
    const long digit = (long)cells[i * pitch] >> 16;
    if ((uint)(base + 48 * i) < 64) wrapped += (ulong)digit << (base + 48 * i);
    carry += negative ? -digit : digit;
    if (i == top && carry == 0) break;
    rest |= low, low = middle, middle = high, high = (ulong)carry << 16 >> 16;
    exponent = base + 48 * i;
  }
  const int zeros = clz(high | 1);
  const ulong below = middle << 16 | low >> 32;
  const ulong bits = high << zeros | below >> (64 - zeros) | ((below << zeros | low << 32 | rest) != 0);
  exponent -= zeros;
#ifdef FRACTION
  const int last = max(exponent + 63 - FRACTION, 1 - BIAS), dropped = last - exponent;
  ulong kept = dropped < 64 ? bits >> dropped : 0;
  kept += ((dropped <= 64 ? bits << (64 - dropped) : 0) | (kept & 1)) > 1ul << 63;
  const ulong infinity = (ulong)TOP << FRACTION, sign = (TOP + 1ul) << FRACTION;
  const ulong size = bits == 0 ? 0 : min(((ulong)min(last + BIAS - 1, TOP) << FRACTION) + kept, infinity);
  const uint special = extras & 3;
  *sum = special == 3 ? infinity | 1ul << (FRACTION - 1)
      : special != 0 ? infinity | (special == MINUS_INFINITY ? sign : 0) : size | (negative ? sign : 0);
#else
  const int excess = exponent + 64 - $room;
  if (bits != 0 && excess > 0 && !(negative && excess == 1 && bits << 1 == 0)) atomic_inc(wrapped_keys);
  *sum = wrapped;
#endif
}

__kernel void finish(__global uint* header, __global const ulong* cells, const ulong pitch,
    const int planes, const int main_plane, const int base, const uint first, const uint count,
    __global Sum* sums, __global ulong* counts) {
  const uint at = get_global_id(0);
  if (at < count) finish_key(header, cells, pitch, planes, main_plane, base, first + at, sums + at, counts + at, header + WRAPPED);
}

)";

CLFOLD_END
