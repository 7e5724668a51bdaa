// Numbers as OpenCL C literals that keep every bit.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "clfold/core/scalar.hpp"
#include "clfold/core/text.hpp"

CLFOLD_BEGIN_COLD

inline std::string real_literal(Type type, std::uint64_t bits) {
  const bool single = type == Type::f32;
  const unsigned fraction_bits = single ? 23 : 52;
  const int bias = single ? 127 : 1023;
  const char* suffix = single ? "f" : "";
  const char* sign = (bits >> (single ? 31U : 63U)) != 0 ? "-" : "";
  const int exponent = static_cast<int>(bits >> fraction_bits) & (2 * bias + 1);
  const std::uint64_t fraction = bits & ((std::uint64_t{1} << fraction_bits) - 1);
  if (exponent > 2 * bias) {
    return cat({"as_", name_of(type), "(0x", hexadecimal(bits), single ? "u)" : "ul)"});
  }
  if (exponent == 0 && fraction == 0) return cat({sign, "0.0", suffix});
  std::string digits = single ? hexadecimal(fraction << 1U, 6) : hexadecimal(fraction, 13);
  digits.erase(digits.find_last_not_of('0') + 1);
  return cat({sign, exponent == 0 ? "0x0" : "0x1", digits.empty() ? "" : ".", digits, "p",
              std::max(exponent, 1) - bias, suffix});
}

inline std::string integer_literal(Type type, std::uint64_t bits) {
  const unsigned size = size_of(type);
  const unsigned unused = 64 - 8 * size;
  const std::int64_t value = static_cast<std::int64_t>(bits << unused) >> unused;
  const char* suffix = size == 8 ? "l" : "";
  if (!is_signed_integer(type)) {
    if (size < 4) return cat({"(", name_of(type), ")", bits});
    return bits < 0x10000 ? cat({bits, "u", suffix}) : cat({"0x", hexadecimal(bits), "u", suffix});
  }
  if (size < 4) return cat({"(", name_of(type), ")", value});
  // The magnitude of the least value does not fit its type.
  if (bits << unused == std::uint64_t{1} << 63U) return cat({"(", value + 1, suffix, " - 1)"});
  return cat({value, suffix});
}

/// The value with these `bits` (see `to_bits`), as an expression of exactly this type.
inline std::string literal(Type type, std::uint64_t bits) {
  if (type == Type::mask) return bits != 0 ? "true" : "false";
  return is_real(type) ? real_literal(type, bits) : integer_literal(type, bits);
}

CLFOLD_END
