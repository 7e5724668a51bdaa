// The true values of the portable functions, from the C library's long double.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "math/cases.hpp"

namespace test::math {

using Exact = long double;

inline constexpr Exact exact_pi = std::numbers::pi_v<Exact>;
inline constexpr Exact exact_root_half = std::numbers::sqrt2_v<Exact> / 2;
inline constexpr Exact exact_infinity = std::numeric_limits<Exact>::infinity();

/// With C23's signs of zero.
inline Exact exact_sinpi(Exact x) {
  const Exact turn = std::remainder(x, 2.0L);
  if (turn == std::rint(turn)) return std::copysign(0.0L, x);
  return std::sin(exact_pi * (std::fabs(turn) > 0.5L ? std::copysign(1.0L, turn) - turn : turn));
}

inline Exact exact_cospi(Exact x) {
  return std::sin(exact_pi * (0.5L - std::fabs(std::remainder(x, 2.0L))));
}

inline Exact density(Exact x) { return std::exp(-x * x / 2) / std::sqrt(2 * exact_pi); }

/// In the tail even long double's rounding of x / sqrt 2 shows, so a first-order term undoes it.
inline Exact exact_normal_cdf(Exact x) {
  const Exact a = x * exact_root_half;
  if (!(std::fabs(x) < 40)) return std::erfc(-a) / 2;
  const Exact rest = std::fma(-exact_root_half, exact_root_half, 0.5L) / (2 * exact_root_half);
  const Exact lost = std::fma(x, exact_root_half, -a) + (x * rest);
  return (std::erfc(-a) / 2) + (density(x) * lost / exact_root_half);
}

/// By Newton's method: on erf in the centre, and on the logarithm of the tail beyond.
inline Exact exact_inverse_normal_cdf(Exact p) {
  if (std::isnan(p) || p < 0 || p > 1) return std::numeric_limits<Exact>::quiet_NaN();
  const Exact tail = std::min(p, 1 - p);
  Exact x = tail > 0.25L ? 0 : std::sqrt(-2 * std::log(tail));
  for (Exact step = 1; tail > 0 && std::fabs(step) > 1e-11L * x; x += step) {
    if (tail > 0.25L) {
      step = (0.5L - tail - std::erf(x * exact_root_half) / 2) / density(x);
    } else {
      const Exact beyond = std::erfc(x * exact_root_half) / 2;
      step = std::log(beyond / tail) * beyond / density(x);
    }
  }
  return p < 0.5L ? -x : x;
}

inline Exact exact(Function function, Exact x, Exact y) {
  switch (function) {
    case exp:
      return std::exp(x);
    case log:
      return std::log(x);
    case sin:
      return std::sin(x);
    case cos:
      return std::cos(x);
    case sinpi:
      return exact_sinpi(x);
    case cospi:
      return exact_cospi(x);
    case pow:
      return std::pow(x, y);
    case erfc:
      return std::erfc(x);
    case normal_cdf:
      return exact_normal_cdf(x);
    case copysign:  // The one departure from C.
      return std::copysign(x, std::isnan(y) ? 1 : y);
#define TEST_CALL(r, arguments, name) \
  case name:                          \
    return std::name arguments;
      // NOLINTNEXTLINE(concurrency-mt-unsafe): the sign that lgamma stores is never read.
      BOOST_PP_SEQ_FOR_EACH(TEST_CALL, (x), TEST_STANDARD_UNARY)
      BOOST_PP_SEQ_FOR_EACH(TEST_CALL, (x, y), (atan2)(hypot)(fmod))
#undef TEST_CALL
    default:
      return exact_inverse_normal_cdf(x);
  }
}

/// The error in units of the last place of `truth`. A wrong NaN or sign is infinitely wrong, and so
/// is a miss of an exact zero. Infinity counts as the power of two after the greatest number.
template <class T>
Exact ulp_error(T result, Exact truth) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(result) || std::isnan(truth)) {
    return std::isnan(result) && std::isnan(truth) ? 0 : exact_infinity;
  }
  if (std::signbit(result) != std::signbit(truth) || (truth == 0 && result != 0) ||
      (std::isinf(truth) && !std::isinf(result))) {
    return exact_infinity;
  }
  const Exact beyond = std::ldexp(1.0L, Limits::max_exponent);
  const int exponent =
      std::clamp(std::ilogb(truth), Limits::min_exponent - 1, Limits::max_exponent - 1);
  const Exact difference =
      std::min<Exact>(std::fabs(result), beyond) - std::min(std::fabs(truth), beyond);
  return std::ldexp(std::fabs(difference), Limits::digits - 1 - exponent);
}

}  // namespace test::math
