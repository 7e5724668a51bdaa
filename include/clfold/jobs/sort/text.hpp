// The OpenCL C that all sorts share: keys become ranks, which are unsigned and sort alike.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "clfold/core/fill.hpp"
#include "clfold/jobs/build.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* sort_key_text = R"(typedef $key Key;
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

)";

/// The program of these `kernels`, which may use `Key`, `rank_of` and `key_of`.
inline ProgramText sort_program(const Device& device, Type key, const std::string& kernels) {
  require_int64(device);
  const Type bits = integer_type(size_of(key), false);
  const char* infinity = key == Type::f32   ? "0x7F800000u"
                         : key == Type::f64 ? "0x7FF0000000000000ul"
                                            : "0";
  const std::string keys = fill(
      sort_key_text,
      {{"key", name_of(bits)}, {"infinity", infinity}, {"signed", is_signed_integer(key) ? 1 : 0}});
  return {preamble(false) + pruned(keys + kernels),
          type_defines(bits, 1) + device_options(device.info())};
}

inline constexpr const char* radix_text = R"(typedef $value Value;
#define HAS_VALUES $values
#define BITS $bits  // Of a digit.
#define DIGITS (1u << BITS)

// Ranks count from `low`, so that the upper digits of a narrow range need no pass.
#define RANK(key) (is_first ? (Key)(rank_of(key, flip) - low) : (key))
#define DIGIT(rank) ((uint)((rank) >> shift) & (DIGITS - 1))
#define RESULT(rank) (is_last ? key_of((rank) + low, flip) : (rank))
// With `numbers`, the values are the keys' positions in their row.
#define VALUE(at) (numbers ? (Value)(within + (at)) : values[at])

)";

/// What both shapes of a radix sort build on. Its first pass makes ranks, and its last makes keys.
inline std::string radix_opening(unsigned value_bytes, unsigned digit_bits) {
  return fill(radix_text, {{"value", name_of(integer_type(std::max(value_bytes, 1U), false))},
                           {"values", value_bytes != 0 ? 1 : 0},
                           {"bits", digit_bits}});
}

CLFOLD_END
