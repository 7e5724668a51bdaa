// The OpenCL C that turns a body's adds into words for a tally's `Store`, and the kernels.
#pragma once

#include <algorithm>
#include <string>

#include "clfold/codegen/program_writer.hpp"
#include "clfold/jobs/tally/cells.hpp"
#include "clfold/jobs/tally/store_text.hpp"

namespace clfold::detail {

/// `deposit` adds `word`, with its count of 1, to the main plane, or to the `lower` one. Where the
/// add is `deep`, `low` goes to the plane below that.
inline constexpr const char* gpu_sink_text = R"(typedef struct {
  Store store;
  int units[TALLIES];
  uint special;
  bool full;
} Sink;

CLFOLD_INLINE void deposit(Sink* sink, const uint wanted, const int lower, const bool deep, const ulong low,
    ulong word) {
  if (wanted == NONE) return;
  const Store s = sink->store;
  const uint key = min(wanted, s.keys), slot = slot_of(s, key);
  const int plane = s.main - lower;
  if (slot == NONE) {
    sink->full |= add_to_cell(s, key, lower, deep, low, word);
    return;
  }
  if (deep) word += (ulong)carries(add_cached(s, slot, plane - 1, low), low) << 16;
  const ulong old = add_cached(s, slot, plane, word);
  if (ran_over(old, word)) sink->full |= carry_on(PARTS_OF(s), key, plane, old, word, (long)word >> 63);
}

)";

inline constexpr const char* cpu_sink_text =
    R"(// Adds wait in a queue, so that the scalar loop never waits for the vector one.
#define QUEUE 256
typedef struct {
  uint$lanes keys[QUEUE / LANES];  // The top bit is for the lower plane.
  ulong$lanes words[QUEUE / LANES], lows[DEPTH > 1 ? QUEUE / LANES : 1];
  Store store;
  int units[TALLIES];
  uint special, queued, misses;
  bool full;
} Sink;

#define KEY(i) (DEPTH > 2 ? keys[i] << 1 >> 1 : keys[i])
#define LOWER(i) (DEPTH > 2 ? keys[i] >> 31 : 0)

CLFOLD_APART void evict(Sink* sink, const uint key, const uint slot, const int plane) {
  sink->full |= empty_word(sink->store, key, slot, plane);
}

// A word that is at most half full, in its digit and in its count, can take any add.
CLFOLD_INLINE void add_to_slot(Sink* sink, __global ulong* main_plane, const ulong slots, const ulong i,
    const ulong slot) {
  const uint* keys = (const uint*)sink->keys;
  __global ulong* to = main_plane + slot - LOWER(i) * slots;
  ulong old = *to;
  if (UNLIKELY((old + (1ul << 62) & 0x8000000000008000ul) != 0)) {
    evict(sink, KEY(i), slot, sink->store.main - LOWER(i));
    old = 0;
  }
  if (DEPTH > 1) {
    const ulong low = ((const ulong*)sink->lows)[i], below = *(to - slots);
    *(to - slots) = below + low;
    old += (ulong)carries(below, low) << 16;
  }
  *to = old + ((const ulong*)sink->words)[i];
}

CLFOLD_APART void drain(Sink* sink) {
  const Store s = sink->store;
  const ulong count = sink->queued * LANES;
  const uint* keys = (const uint*)sink->keys;
  __global ulong* main_plane = &WORD(0, s.main);
  sink->queued = 0;
  if (s.tagged) {
    for (ulong i = 0; i < count; ++i) {
      for (int k = 0; k < min(DEPTH, 2); ++k) PREFETCH(cell(s, KEY(i + 16 < count ? i + 16 : i), s.main - k));
      const uint slot = slot_of(s, KEY(i));
      if (slot != NONE) add_to_slot(sink, main_plane, s.slots, i, slot);
      else sink->full |= add_to_cell(s, KEY(i), LOWER(i), DEPTH > 1, ((const ulong*)sink->lows)[DEPTH > 1 ? i : 0],
          ((const ulong*)sink->words)[i]), ++sink->misses;
    }
    // Keys that have become frequent get their chance of a slot.
    if (sink->misses > 16 * s.slots) sink->misses = 0, sink->full |= empty_cache(s, 0, 1);
  } else if (count == QUEUE && s.slots <= 32768) {
    _Pragma("unroll 8") for (ulong i = 0; i < QUEUE; ++i) add_to_slot(sink, main_plane, s.slots, i, KEY(i));
  } else {
    for (ulong i = 0; i < min(count, 32ul); ++i) PREFETCH(main_plane + KEY(i));
    for (ulong i = 0; i < count; ++i) {
      for (int k = 0; k < min(DEPTH, 2); ++k) PREFETCH(main_plane - k * (ulong)s.slots + KEY(min(i + 32, count - 1)));
      add_to_slot(sink, main_plane, s.slots, i, KEY(i));
    }
  }
}

CLFOLD_INLINE void deposit(Sink* sink, const uint$lanes keys, const int lower, const bool deep,
    const ulong$lanes lows, const ulong$lanes words) {
  const uint at = sink->queued++;
  sink->keys[at] = min(keys, (uint$lanes)(sink->store.keys)) | (uint)lower << 31;
  sink->words[at] = words;
  if (DEPTH > 1) sink->lows[at] = lows;
  if (at + 1 == QUEUE / LANES) drain(sink);
}

)";

inline constexpr const char* add_integers_text =
    R"(CLFOLD_INLINE void add_lanes(Sink* sink, const int tally, const bool squares, const uint$lanes keys,
    const $type$lanes values) {
  const ulong$lanes low = $toulongs(values) << 16;
  deposit(sink, keys, 0, DEPTH > 1, low, (DEPTH > 1 ? $toulongs(values >> 48) << 16 : low) + 1);
}

)";

inline constexpr const char* add_reals_text =
    R"(#define SIGN ((TOP + ($bits)1) << FRACTION)
#define LEADING (($bits)1 << FRACTION)

// `position` counts bits from the unit of plane 0.
CLFOLD_INLINE bool add_term(const Store s, const uint key, long value, int position) {
  if (value == 0) return false;
  const int zeros = 63 - clz(value & -value);
  value >>= zeros, position += zeros;
  if (position < 0 || position + 64 - (int)clz(abs(value)) >= 48 * s.planes) return spill(s, key, value, position);
  const int shift = position % 48;
  return add_anywhere(s, key, position / 48, (ulong)value << shift << 16, value >> (48 - shift));
}

// Adds any number.
CLFOLD_APART bool add_number(STORE_PARTS, const uint key, const $bits bits, const int unit, const bool squares) {
  const Store s = WHOLE_STORE;
  const int field = bits >> FRACTION & TOP, exponent = max(field, 1) - BIAS, base = unit - 48 * s.main;
  const ulong size = (bits & (LEADING - 1)) | (field != 0 ? LEADING : 0);
  const bool full = add_anywhere(s, min(key, s.keys), s.main - (bits == SIGN && !squares), 1, 0);
  if (field == TOP) return full;
  if (!squares) return full | add_term(s, key, bits & SIGN ? -size : size, exponent - base);
  return full | add_term(s, key, size * size << 16 >> 16, 2 * exponent - base) |
      add_term(s, key, mul_hi(size << 8, size << 8), 2 * exponent + 48 - base);
}

CLFOLD_INLINE void add_unusual(Sink* sink, const uint key, const $bits bits, const int unit, const bool squares) {
  if (!sink->full) sink->full = add_number(PARTS_OF(sink->store), key, bits, unit, squares);
  if ((bits >> FRACTION & TOP) != TOP) return;
  const uint flags = bits & (LEADING - 1) ? 3 : bits & SIGN && !squares ? MINUS_INFINITY : PLUS_INFINITY;
  if (sink->special != 4 * key + flags) atomic_or(extra(sink->store, min(key, sink->store.keys)), flags);
  sink->special = 4 * key + flags;
}

CLFOLD_INLINE bool any_lane(const int$lanes v$count) {
$any  return v1;
}

// A value that lies well within the window is its mantissa, moved up by `shift` bits.
CLFOLD_INLINE void add_lanes(Sink* sink, const int tally, const bool squares, const uint$lanes wanted,
    const $type$lanes values) {
  const $bits$lanes bits = as_$bits$lanes(values) & (squares ? ~SIGN : ~($bits)0);
  const int$lanes exponent = $toints(bits >> FRACTION & TOP) - BIAS, zero = $toints(bits == 0);
  const bool splits = squares && DEPTH > 2, deep = squares || FRACTION > 32;
  const int length = (squares ? 2 : 1) * (FRACTION + 1) - (splits ? 48 : 0), reach = deep ? 48 : 0;
  const int$lanes shift = (squares ? exponent + exponent : exponent) + (reach + (splits ? 48 : 0) - sink->units[tally]);
  const int$lanes within = as_uint$lanes(shift) <= (uint)(46 + reach - length), fits = within | zero;
  const int$lanes unusual = (!fits) & (wanted != NONE);
  if (UNLIKELY(any_lane(unusual))) {
    const uint$lanes keys = unusual ? wanted : (uint$lanes)(NONE);
    const $bits$lanes numbers = bits;
    _Pragma("unroll 1") for (int k = 0; k < LANES; ++k) {
      const uint key = ((const uint*)&keys)[k];
      if (key != NONE) add_unusual(sink, key, ((const $bits*)&numbers)[k], sink->units[tally], squares);
    }
  }
  const uint$lanes keys = fits ? wanted : (uint$lanes)(NONE);
  const $signed$lanes size = $tosigned(within) ? as_$signed$lanes((bits & (LEADING - 1)) | LEADING) : ($signed$lanes)(0);
  const ulong$lanes up = $toulongs(as_uint$lanes(shift)), root = $toulongs(size);
  long$lanes mantissa = $tolongs(as_$signed$lanes(bits) < 0 ? -size : size);
  if (squares) mantissa = as_long$lanes(root * root);
  if (splits) {
    const ulong$lanes lower = root * root << 16 >> 16;
    deposit(sink, keys, 1, true, lower << up << 16, (lower >> (48 - up) << 16) + 1);
    const ulong$lanes upper = root >> 24, rest = root & 0xFFFFFF;
    mantissa = as_long$lanes(upper * upper + ((2 * upper * rest + (rest * rest >> 24)) >> 24));
  }
  const ulong$lanes low = as_ulong$lanes(mantissa) << (up + 16);
  if (deep) deposit(sink, keys, 0, true, low, (as_ulong$lanes(mantissa >> as_long$lanes(48 - up)) << 16) + 1);
  else deposit(sink, keys, 0, false, 0, low + 1);
}

)";

inline constexpr const char* gpu_add_text =
    R"(#define EACH_LANE _Pragma("unroll") for (int k = 0; k < WIDTH; ++k)
// Rare paths keep their lanes in memory, since registers would limit the groups that run at once.
#define IN_TURN _Pragma("unroll 1") for (int k = 0; k < WIDTH; ++k)

// Adds a whole vector of usual values with few branches, since arithmetic is the limit. Else returns false.
CLFOLD_INLINE bool add_quickly(Sink* sink, const int unit, const uint* keys, const TYPE1* values) {
#if WIDTH > 1 && DEPTH == 1
  const Store s = sink->store;
  ulong words[WIDTH], old[WIDTH];
  bool usual = true, over = false;
  EACH_LANE {
    usual &= keys[k] <= s.keys;  // Not NONE, nor a key that a survey has no cell for.
#ifdef FRACTION
    const uint bits = as_uint(values[k]);
    usual &= (bits << 1) - ((uint)(unit + BIAS) << 24) < 23u << 24 | bits == 0;
    words[k] = (long)(values[k] * as_float((135 - (unit >> 1)) << 23) * as_float((135 - ((unit + 1) >> 1)) << 23)) | 1;
#else
    words[k] = (ulong)values[k] << 16 | 1;
#endif
  }
  if (!usual) return false;
  if (s.tagged) EACH_LANE {
    const uint slot = slot_of(s, keys[k]);
    old[k] = slot != NONE ? add_cached(s, slot, s.main, words[k]) : add_global(cell(s, keys[k], s.main), words[k]);
  }
  else EACH_LANE old[k] = add_cached(s, keys[k] * s.copies + s.copy, s.main, words[k]);
  EACH_LANE over |= ran_over(old[k], words[k]);
  if (!over) return true;
  volatile ulong kept[WIDTH][3];
  EACH_LANE kept[k][0] = keys[k], kept[k][1] = old[k], kept[k][2] = words[k];
  IN_TURN sink->full |= carry_on(PARTS_OF(s), kept[k][0], s.main, kept[k][1], kept[k][2], (long)kept[k][2] >> 63);
  return true;
#else
  return false;
#endif
}

CLFOLD_INLINE void tally_add(Sink* sink, const int tally, const bool squares, const $keys keys,
    const $values values) {
  if (add_quickly(sink, sink->units[tally], (const uint*)&keys, (const TYPE1*)&values)) return;
#if WIDTH > 1 && DEPTH == 1
  volatile uint own_keys[WIDTH];
  volatile TYPE1 own_values[WIDTH];
  EACH_LANE own_keys[k] = ((const uint*)&keys)[k], own_values[k] = ((const TYPE1*)&values)[k];
  IN_TURN add_lanes(sink, tally, squares, own_keys[k], own_values[k]);
#else
  EACH_LANE add_lanes(sink, tally, squares, ((const uint*)&keys)[k], ((const TYPE1*)&values)[k]);
#endif
}

)";

/// A team of work-items takes the first `taken` elements of a run of `span`.
inline constexpr const char* tally_kernel =
    R"(__kernel void tally(INPUTS, __global uint* header, __global ulong* cells, const ulong skipped,
    __global long* spills, const uint first_spill, const uint keys, const uint room, const uint slots, const uint copies,
    const uint tagged, const int planes, const int main_plane, const int first_cached, const int cached,
    const ulong span, const ulong taken$units, $cache* cache, const int first_option, const int second_option) {
  OPEN_INPUTS
  Sink sink[1];
  sink->store = (Store){header, cells + skipped, spills + 2 * first_spill, cache, keys, room, slots, copies, tagged, planes,
      main_plane, first_cached, cached, get_local_id(0) & (copies - 1)};
  sink->special = sink->full = 0;
$settings$body}

)";

inline constexpr const char* gpu_tally_body = R"(  const int aligned = first_option;
  for (uint i = get_local_id(0); i < (2 * cached + tagged) * slots; i += get_local_size(0)) cache[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint team = $team;
  const ulong first = begin + get_global_id(0) / team * span, stop = min(first + taken, end);
  TAKE_TILES_UNTIL(stop)
  ulong at = first + get_global_id(0) % team * WIDTH;
  if (WIDTH > 1 && aligned) for (; at + WIDTH <= stop; at += team * WIDTH) {
    const ulong ahead = min(at + 2 * team * WIDTH, stop - 1) - begin;
$prefetches    LOAD_TILE(at, ALIGNED);
  }
  for (; at < stop; at += team * WIDTH) LOAD_TILE(at, EDGE);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!sink->full) empty_cache(sink->store, get_local_id(0), get_local_size(0));
)";

// No work-item takes the early return, but see `early_return` in runtime/quirks.hpp.
inline constexpr const char* cpu_tally_body =
    R"(  const int opens = first_option, closes = second_option;
  // The gap keeps neighbouring work-items off each other's cache lines.
  const ulong own = (ulong)(cached + tagged) * slots;
  sink->store.cache = cache += get_global_id(0) * (own + 16);
  sink->queued = sink->misses = 0;
  if (get_global_id(0) > end + 0xFFFFFF) return;
  for (ulong i = 0; opens && i < own; ++i) cache[i] = 0;
  while (!sink->full) {
    const ulong first = begin + atomic_inc(header + TICKETS) * span, stop = min(first + taken, end);
    if (first >= end) break;
    TAKE_TILES_UNTIL(stop)
    ulong at = first;
    if ($small) for (; at + WIDTH <= stop; at += WIDTH) LOAD_TILE(at, UNALIGNED);
    for (; at < stop; at += WIDTH) LOAD_TILE(at, at + WIDTH <= end ? UNALIGNED : EDGE);
  }
  drain(sink);
  if (closes && !sink->full) empty_cache(sink->store, 0, 1);
)";

/// Defines `Sink` and `tally_add`, which the map's text calls.
inline void write_sink(ProgramWriter& program, const TallyShape& shape, bool has_long_atomics) {
  const Layout& layout = program.layout();
  const Type type = shape.type;
  const int count = layout.gpu ? 1 : std::min(program.width(), 16);
  const std::string lanes = count == 1 ? "" : cat({count});
  const auto conversion = [&](const char* to) {
    return count == 1 ? cat({"(", to, ")"}) : cat({"convert_", to, count});
  };
  const bool builtins = layout.dialect == Dialect::cpu;
  program.add(R"(#define TALLIES $tallies
#define DEPTH $depth  // The planes that an ordinary add changes.
#define LANES $count
#define UNLIKELY(condition) $unlikely
#define PREFETCH(address) $prefetch
)",
              {{"tallies", shape.ranges.size()},
               {"depth", shape.depth()},
               {"count", count},
               {"unlikely", builtins ? "__builtin_expect(condition, 0)" : "(condition)"},
               {"prefetch", builtins ? "__builtin_prefetch((const void*)(size_t)(address), 1)"
                                     : "prefetch(address, 1)"}});
  if (is_real(type)) {
    program.add(type == Type::f32 ? "#define FRACTION 23\n#define TOP 255\n#define BIAS 150\n"
                                  : "#define FRACTION 52\n#define TOP 2047\n#define BIAS 1075\n");
  }
  program.add(tally_store_text, {{"plus", saw_plus_infinity},
                                 {"minus", saw_minus_infinity},
                                 {"wrap", saw_main_wrap},
                                 {"cache", layout.gpu ? "__local uint" : "__global ulong"},
                                 {"atomics", has_long_atomics ? 1 : 0},

                                 {"access", layout.gpu ? gpu_cache_text : cpu_cache_text}});
  program.add(layout.gpu ? gpu_sink_text : cpu_sink_text, {{"lanes?", lanes}});
  program.add(is_real(type) ? add_reals_text : add_integers_text,
              {{"lanes", lanes},
               {"type", name_of(type)},
               {"toulongs", conversion("ulong")},
               {"tolongs?", conversion("long")},
               {"tosigned?", conversion(type == Type::f32 ? "int" : "long")},
               {"toints?", conversion("int")},
               {"bits?", name_of(integer_type(size_of(type), false))},
               {"signed?", name_of(integer_type(size_of(type), true))},
               {"count?", count},
               {"any?", fold_by_halves(Type::i32, count,
                                       "  const $type v$half = v$whole.lo | v$whole.hi;\n")}});
  program.add(layout.gpu ? gpu_add_text : "#define tally_add add_lanes\n\n",
              {{"keys?", vector_name(Type::u32, program.width())},
               {"values?", vector_name(type, program.width())}});
}

/// Writes the kernels `tally` and `finish`.
inline void write_tally_kernels(ProgramWriter& program, const TallyShape& shape) {
  const Layout& layout = program.layout();
  std::string units;
  std::string settings;
  for (std::size_t i = 0; i < shape.ranges.size(); ++i) {
    append(units, {", const int unit", i});
    append(settings, {"  sink->units[", i, "] = unit", i, ";\n"});
  }
  std::string prefetches;
  for (std::size_t i = 0; i < program.map().arrays.size(); ++i) {
    const Array& array = program.map().arrays[i];
    if (layout.dialect != Dialect::ptx || array.is_table || array.is_sparse) continue;
    append(prefetches, {R"(    __asm__ volatile("prefetch.global.L2 [%0];" :: "l"(array)", i,
                        " + ahead * ", array.stride, "));\n"});
  }
  const char* team = layout.batch > 1 ? "32 / WIDTH" : "get_local_size(0)";
  program.add(
      tally_kernel,
      {{"units", units},
       {"cache", layout.gpu ? "__local uint" : "__global ulong"},
       {"settings", settings},
       {"body", layout.gpu ? fill(gpu_tally_body, {{"team", team}, {"prefetches", prefetches}})
                           : fill(cpu_tally_body,
                                  {{"small", program.map().size < 150 ? "true" : "false"}})}});
  const unsigned size = size_of(shape.type);
  program.add(tally_finish_kernel, {{"bits", name_of(integer_type(size, false))},
                                    {"room", 8 * size - (is_signed_integer(shape.type) ? 1 : 0)}});
}

}  // namespace clfold::detail
