// Correctly rounded float division and square root, for devices whose own are loose.
//
// They need a true fma, denormals, and a `/` and `sqrt` that are within 3 ulp on ordinary numbers.
#pragma once

#include <string>

#include "clfold/codegen/program_text.hpp"
#include "clfold/core/fill.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* rounded_divide_text =
    R"(// Divides the mantissas, and rounds in integers, since the quotient may be denormal.
CLFOLD_NOINLINE $real divide_any_$real(const $real a, const $real b) {
  const $int a_tiny = fabs(a) < FLT_MIN, b_tiny = fabs(b) < FLT_MIN;
  const $int a_bits = as_$int(fabs(a_tiny ? a * 0x1p32f : a));
  const $int b_bits = as_$int(fabs(b_tiny ? b * 0x1p32f : b));
  const $int borrow = ((a_bits & 0x7FFFFF) < (b_bits & 0x7FFFFF)) & 1;
  const $real x = as_$real((a_bits & 0x7FFFFF) + ((127 + borrow) << 23));
  const $real y = as_$real((b_bits & 0x7FFFFF) + (127 << 23));
  const $int exponent =
      (a_bits >> 23) - (b_bits >> 23) + 32 * ((b_tiny & 1) - (a_tiny & 1)) - borrow + 127;
  const $real inverse = 1.0f / y;
  const $real guess = x * inverse, near = fma(fma(-y, guess, x), inverse, guess);
  const $int below = as_$int(near) - ((fma(-y, near, x) < 0.0f) & 1);
  const $real rest = fma(-y, as_$real(below), x);
  // 24 digits, the next one, and whether any follow.
  const $int digits = 4 * (below - (126 << 23)) + 2 * ((rest * 0x1p24f >= y) & 1) + ((rest != 0.0f) & 1);
  const $int shift = clamp(3 - exponent, ($int)(2), ($int)(28));
  const $int rounded = (digits + (($int)(1) << (shift - 1)) - 1 + (digits >> shift & 1)) >> shift;
  const $int bits = ((clamp(exponent, ($int)(1), ($int)(254)) - 1) << 23) + rounded;
  const $int a_plain = (a != 0.0f) & (fabs(a) < INFINITY), b_plain = (b != 0.0f) & (fabs(b) < INFINITY);
  // With a zero, an infinity or a NaN, a product has the same result.
  const $real special = (a_plain ? ($real)(1) : a) *
      (b_plain ? ($real)(1) : b != b ? b : b == 0.0f ? ($real)(INFINITY) : ($real)(0));
  const $real size = (a_plain & b_plain) ? (exponent > 254 ? ($real)(INFINITY) : as_$real(bits)) : special;
  return copysign(size, as_$real(as_$int(a) ^ as_$int(b)));
}

// The exact quotient lies between two sums. Where they round alike, so does it.
CLFOLD_INLINE $real rounded_divide_$real(const $real a, const $real b) {
  const $real inverse = 1.0f / b;
  const $real guess = a * inverse, rest = fma(-b, guess, a);
  const $real one = fma(rest, inverse * 0x1.ffffcp-1f, guess);
  const $real other = fma(rest, inverse * 0x1.00002p0f, guess);
  const $int sure = (one == other) & ((fabs(a) > 0x1p-100f) | (a == 0.0f)) &
      (fabs(b) > 0x1p-120f) & (fabs(b) < 0x1p120f);
  if ($all(sure)) return copysign(one, guess);
  return divide_any_$real(a, b);
}

)";

inline constexpr const char* rounded_sqrt_text =
    R"(// After one step of Newton's method, Tuckerman's test chooses among three neighbours.
CLFOLD_INLINE $real rounded_sqrt_$real(const $real a) {
  const $int tiny = a < 0x1p-64f;
  const $real x = tiny ? a * 0x1p64f : a, guess = sqrt(x);
  const $real inverse = 1.0f / guess;
  const $real near = fma(fma(-guess, guess, x), 0.5f * inverse, guess);
  const $real below = as_$real(as_$uint(near) - 1u), above = as_$real(as_$uint(near) + 1u);
  const $real root = fma(-near, below, x) <= 0.0f ? below : fma(-near, above, x) > 0.0f ? above : near;
  const $int plain = (a > 0.0f) & (a < INFINITY);
  return plain ? (tiny ? root * 0x1p-32f : root) : a < 0.0f ? ($real)(NAN) : a;
}

)";

/// Defines `rounded_divide_TYPE` or `rounded_sqrt_TYPE` on up to 16 floats.
inline std::string rounded_definition(bool divides, int lanes) {
  return fill(divides ? rounded_divide_text : rounded_sqrt_text,
              {{"real", vector_name(Type::f32, lanes)},
               {"int", vector_name(Type::i32, lanes)},
               {"uint?", vector_name(Type::u32, lanes)},
               {"all?", lanes == 1 ? "" : "all"}});
}

CLFOLD_END
