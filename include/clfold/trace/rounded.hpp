// Correctly rounded float division and square root, for devices whose own are loose.
//
// They need a true fma, denormals, and a `/` and `sqrt` that are within 3 ulp on ordinary numbers.
#pragma once

#include <string>

#include "clfold/source/program_text.hpp"

namespace clfold::detail {

/// Who rounds float quotients and square roots.
enum class Rounding : bool { driver, library };

/// Defines `rounded_divide_TYPE` on up to 16 floats.
CLFOLD_COLD inline std::string rounded_divide(int lanes) {
  return fill(
      R"(// Divides the mantissas, and rounds in integers, since the quotient may be denormal.
static __attribute__((noinline)) $0 divide_any_$0(const $0 a, const $0 b) {
  const $1 a_tiny = fabs(a) < FLT_MIN, b_tiny = fabs(b) < FLT_MIN;
  const $1 a_bits = as_$1(fabs(a_tiny ? a * 0x1p32f : a));
  const $1 b_bits = as_$1(fabs(b_tiny ? b * 0x1p32f : b));
  const $1 borrow = ((a_bits & 0x7FFFFF) < (b_bits & 0x7FFFFF)) & 1;
  const $0 x = as_$0((a_bits & 0x7FFFFF) + ((127 + borrow) << 23));
  const $0 y = as_$0((b_bits & 0x7FFFFF) + (127 << 23));
  const $1 exponent =
      (a_bits >> 23) - (b_bits >> 23) + 32 * ((b_tiny & 1) - (a_tiny & 1)) - borrow + 127;
  const $0 inverse = 1.0f / y;
  const $0 guess = x * inverse, near = fma(fma(-y, guess, x), inverse, guess);
  const $1 below = as_$1(near) - ((fma(-y, near, x) < 0.0f) & 1);
  const $0 rest = fma(-y, as_$0(below), x);
  // 24 digits, the next one, and whether any follow.
  const $1 digits = 4 * (below - (126 << 23)) + 2 * ((rest * 0x1p24f >= y) & 1) + ((rest != 0.0f) & 1);
  const $1 shift = clamp(3 - exponent, ($1)(2), ($1)(28));
  const $1 rounded = (digits + (($1)(1) << (shift - 1)) - 1 + (digits >> shift & 1)) >> shift;
  const $1 bits = ((clamp(exponent, ($1)(1), ($1)(254)) - 1) << 23) + rounded;
  const $1 a_plain = (a != 0.0f) & (fabs(a) < INFINITY), b_plain = (b != 0.0f) & (fabs(b) < INFINITY);
  // With a zero, an infinity or a NaN, a product has the same result.
  const $0 special = (a_plain ? ($0)(1) : a) *
      (b_plain ? ($0)(1) : b != b ? b : b == 0.0f ? ($0)(INFINITY) : ($0)(0));
  const $0 size = (a_plain & b_plain) ? (exponent > 254 ? ($0)(INFINITY) : as_$0(bits)) : special;
  return copysign(size, as_$0(as_$1(a) ^ as_$1(b)));
}

// The exact quotient lies between two sums. Where they round alike, so does it.
CLFOLD_INLINE $0 rounded_divide_$0(const $0 a, const $0 b) {
  const $0 inverse = 1.0f / b;
  const $0 guess = a * inverse, rest = fma(-b, guess, a);
  const $0 one = fma(rest, inverse * 0x1.ffffcp-1f, guess);
  const $0 other = fma(rest, inverse * 0x1.00002p0f, guess);
  const $1 sure = (one == other) & ((fabs(a) > 0x1p-100f) | (a == 0.0f)) &
      (fabs(b) > 0x1p-120f) & (fabs(b) < 0x1p120f);
  if ($2(sure)) return copysign(one, guess);
  return divide_any_$0(a, b);
}

)",
      {vector_name(Type::f32, lanes), vector_name(Type::i32, lanes), lanes == 1 ? "" : "all"});
}

/// Defines `rounded_sqrt_TYPE` on up to 16 floats.
CLFOLD_COLD inline std::string rounded_sqrt(int lanes) {
  return fill(
      R"(// After one step of Newton's method, Tuckerman's test chooses among three neighbours.
CLFOLD_INLINE $0 rounded_sqrt_$0(const $0 a) {
  const $1 tiny = a < 0x1p-64f;
  const $0 x = tiny ? a * 0x1p64f : a, guess = sqrt(x);
  const $0 inverse = 1.0f / guess;
  const $0 near = fma(fma(-guess, guess, x), 0.5f * inverse, guess);
  const $0 below = as_$0(as_$2(near) - 1u), above = as_$0(as_$2(near) + 1u);
  const $0 root = fma(-near, below, x) <= 0.0f ? below : fma(-near, above, x) > 0.0f ? above : near;
  const $1 plain = (a > 0.0f) & (a < INFINITY);
  return plain ? (tiny ? root * 0x1p-32f : root) : a < 0.0f ? ($0)(NAN) : a;
}

)",
      {vector_name(Type::f32, lanes), vector_name(Type::i32, lanes),
       vector_name(Type::u32, lanes)});
}

}  // namespace clfold::detail
