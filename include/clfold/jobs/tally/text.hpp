// The OpenCL C that turns a body's adds into words for a tally's `Store`, and the kernels.
#pragma once

#include <string>
#include <string_view>

#include "clfold/codegen/program_writer.hpp"
#include "clfold/jobs/tally/cells.hpp"
#include "clfold/jobs/tally/store_text.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* add_integers_text =
    R"(CLFOLD_INLINE void add_lanes(Adder* adder, const int tally, const bool squares, const uint$lanes keys,
    const $type$lanes values) {
  const ulong$lanes low = $toulongs(values) << 16;
  deposit(adder, keys, 0, DEPTH > 1, low, (DEPTH > 1 ? $toulongs(values >> 48) << 16 : low) + 1);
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
CLFOLD_NOINLINE bool add_number(STORE_PARTS, const uint key, const $bits bits, const int unit, const bool squares) {
  const Store s = WHOLE_STORE;
  const int field = bits >> FRACTION & TOP, exponent = max(field, 1) - BIAS, base = unit - 48 * s.main;
  const ulong size = (bits & (LEADING - 1)) | (field != 0 ? LEADING : 0);
  const bool full = add_anywhere(s, min(key, s.keys), s.main - (bits == SIGN && !squares), 1, 0);
  if (field == TOP) return full;
  if (!squares) return full | add_term(s, key, bits & SIGN ? -size : size, exponent - base);
  return full | add_term(s, key, size * size << 16 >> 16, 2 * exponent - base) |
      add_term(s, key, mul_hi(size << 8, size << 8), 2 * exponent + 48 - base);
}

CLFOLD_INLINE void add_unusual(Adder* adder, const uint key, const $bits bits, const int unit, const bool squares) {
  ++adder->unusual;
  if (!adder->full) adder->full = add_number(PARTS_OF(adder->store), key, bits, unit, squares);
  if ((bits >> FRACTION & TOP) != TOP) return;
  const uint flags = bits & (LEADING - 1) ? 3 : bits & SIGN && !squares ? MINUS_INFINITY : PLUS_INFINITY;
  if (adder->special != 4 * key + flags) atomic_or(extra(adder->store, min(key, adder->store.keys)), flags);
  adder->special = 4 * key + flags;
}

CLFOLD_INLINE bool any_lane(const int$lanes v$count) {
  $any
  return v1;
}

// A value that lies well within the window is its mantissa, moved up by `shift` bits.
CLFOLD_INLINE void add_lanes(Adder* adder, const int tally, const bool squares, const uint$lanes wanted,
    const $type$lanes values) {
  const $bits$lanes bits = as_$bits$lanes(values) & (squares ? ~SIGN : ~($bits)0);
  const int$lanes exponent = $toints(bits >> FRACTION & TOP) - BIAS, zero = $toints(bits == 0);
  const bool splits = squares && DEPTH > 2, deep = squares || FRACTION > 32;
  const int length = (squares ? 2 : 1) * (FRACTION + 1) - (splits ? 48 : 0), reach = deep ? 48 : 0;
  const int$lanes shift = (squares ? exponent + exponent : exponent) + (reach + (splits ? 48 : 0) - adder->units[tally]);
  const int$lanes within = as_uint$lanes(shift) <= (uint)(46 + reach - length), fits = within | zero;
  const int$lanes unusual = (!fits) & (wanted != NONE);
  if (UNLIKELY(any_lane(unusual))) {
    const uint$lanes keys = unusual ? wanted : (uint$lanes)(NONE);
    const $bits$lanes numbers = bits;
    _Pragma("unroll 1") for (int k = 0; k < LANES; ++k) {
      const uint key = ((const uint*)&keys)[k];
      if (key != NONE) add_unusual(adder, key, ((const $bits*)&numbers)[k], adder->units[tally], squares);
    }
  }
  const uint$lanes keys = fits ? wanted : (uint$lanes)(NONE);
  const $signed$lanes size = $tosigned(within) ? as_$signed$lanes((bits & (LEADING - 1)) | LEADING) : ($signed$lanes)(0);
  const ulong$lanes up = $toulongs(as_uint$lanes(shift)), root = $toulongs(size);
  long$lanes mantissa = $tolongs(as_$signed$lanes(bits) < 0 ? -size : size);
  if (squares) mantissa = as_long$lanes(root * root);
  if (splits) {
    const ulong$lanes lower = root * root << 16 >> 16;
    deposit(adder, keys, 1, true, lower << up << 16, (lower >> (48 - up) << 16) + 1);
    const ulong$lanes upper = root >> 24, rest = root & 0xFFFFFF;
    mantissa = as_long$lanes(upper * upper + ((2 * upper * rest + (rest * rest >> 24)) >> 24));
  }
  const ulong$lanes low = as_ulong$lanes(mantissa) << (up + 16);
  if (deep) deposit(adder, keys, 0, true, low, (as_ulong$lanes(mantissa >> as_long$lanes(48 - up)) << 16) + 1);
  else deposit(adder, keys, 0, false, 0, low + 1);
}

)";

/// A team of work-items takes the first `taken` elements of a run of `span`.
inline constexpr const char* tally_kernel =
    R"(__kernel void tally($inputs,
    __global uint* header, __global ulong* cells, const ulong skipped,
    __global long* spills, const uint first_spill, const uint keys, const uint room, const uint slots, const uint copies,
    const uint tagged, const int planes, const int main_plane, const int first_cached, const int cached,
    const ulong span, const ulong taken$units, $cache* cache, $options) {
  $open
  Adder adder[1];
  adder->store = (Store){header, cells + skipped, spills + 2 * first_spill, cache, keys, room, slots, copies, tagged, planes,
      main_plane, first_cached, cached, get_local_id(0) & (copies - 1)};
  adder->special = adder->unusual = adder->full = 0;
  $settings
  $body
  if (adder->unusual != 0) atomic_add(header + UNUSUAL, adder->unusual);
  $closing
}

)";

/// What a shape puts into the text that both share.
struct TallyText {
  int lanes;          // That `add_lanes` takes at once.
  const char* cache;  // The type of its words.
  /// Defines `add_cached`, `take_cached`, `claim` and `take_tag`.
  const char* access;
  /// Defines `Adder`, and `deposit`, which adds `word`, with its count of 1, to the main plane, or
  /// to the `lower` one. Where the add is `deep`, `low` goes to the plane below that.
  const char* adder;
  std::string tally_add;  // Defines it; the map's text calls it.
  std::string options;    // The kernel's last parameters.
  std::string opening{};  // Its statements before the body.
  std::string closing{};  // Its last ones.
};

/// What must precede the map.
inline std::string tally_prelude(const TallyText& own, const TallyShape& shape, Dialect dialect,
                                 bool has_long_atomics) {
  const Type type = shape.type;
  const int count = own.lanes;
  const std::string lanes = count == 1 ? "" : cat({count});
  const auto conversion = [&](const char* to) {
    return count == 1 ? cat({"(", to, ")"}) : cat({"convert_", to, count});
  };
  const bool builtins = dialect == Dialect::cpu;
  std::string text =
      fill(R"(#define TALLIES $tallies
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
    text += (type == Type::f32 ? "#define FRACTION 23\n#define TOP 255\n#define BIAS 150\n"
                               : "#define FRACTION 52\n#define TOP 2047\n#define BIAS 1075\n");
  }
  text += fill(tally_store_text, {{"plus", saw_plus_infinity},
                                  {"minus", saw_minus_infinity},
                                  {"wrap", saw_main_wrap},
                                  {"cache", own.cache},
                                  {"atomics", has_long_atomics ? 1 : 0},
                                  {"access", own.access}});
  text += fill(own.adder, {{"lanes?", lanes}});
  text += fill(is_real(type) ? add_reals_text : add_integers_text,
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
  return text += own.tally_add;
}

/// Writes the kernels `tally`, whose statements end with `body`, and `finish`.
inline void write_tally_kernels(ProgramWriter& program, const TallyText& own,
                                const TallyShape& shape, std::string_view body) {
  std::string units;
  std::string settings;
  for (std::size_t i = 0; i < shape.ranges.size(); ++i) {
    append(units, {", const int unit", i});
    append(settings, {"  adder->units[", i, "] = unit", i, ";\n"});
  }
  const unsigned size = size_of(shape.type);
  program.add(tally_finish_text, {{"bits", name_of(integer_type(size, false))},
                                  {"room", 8 * size - (is_signed_integer(shape.type) ? 1 : 0)}});
  program.add(tally_kernel, {{"units", units},
                             {"cache", own.cache},
                             {"options", own.options},
                             {"settings", settings + own.opening},
                             {"body", body},
                             {"closing", own.closing}});
}

CLFOLD_END
