// `a * b + c` and square roots with one rounding on the host, whatever its C library does.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "clfold/core/host.hpp"
#include "clfold/core/scalar.hpp"

namespace clfold::detail {

/// The number `(high 2^64 + low) 2^exponent`, with a sign.
struct LongFloat {
  bool negative = false;
  std::uint64_t high = 0;
  std::uint64_t low = 0;
  int exponent = 0;

  [[nodiscard]] int length() const {
    return high != 0 ? 128 - std::countl_zero(high) : 64 - std::countl_zero(low);
  }

  /// Moves the digits to suit another exponent. Those that fall off leave the last bit set, which
  /// is all that a later rounding needs of them.
  void rescale(int to) {
    for (; exponent > to; --exponent) {
      high = high << 1U | low >> 63U;
      low <<= 1U;
    }
    for (int step = std::min(to - exponent, 128); step > 0; --step) {
      low = high << 63U | low >> 1U | (low & 1U);
      high >>= 1U;
    }
    exponent = to;
  }
};

/// The exponent of the least denormal.
template <Real T>
inline constexpr int least_exponent =
    std::numeric_limits<T>::min_exponent - std::numeric_limits<T>::digits;

template <Real T>
LongFloat long_float(T finite) {
  constexpr unsigned fraction_bits = std::numeric_limits<T>::digits - 1;
  const std::uint64_t magnitude = to_bits(finite) & ~to_bits(T{-0.0});
  const std::uint64_t binade = std::max<std::uint64_t>(magnitude >> fraction_bits, 1) - 1;
  return {magnitude != to_bits(finite), 0, magnitude - (binade << fraction_bits),
          static_cast<int>(binade) + least_exponent<T>};
}

/// Of two numbers of up to 53 digits.
inline LongFloat long_product(const LongFloat& a, const LongFloat& b) {
  constexpr std::uint64_t half = 0xFFFFFFFF;
  const std::uint64_t lowest = (a.low & half) * (b.low & half);
  const std::uint64_t middle =
      (a.low >> 32U) * (b.low & half) + (a.low & half) * (b.low >> 32U) + (lowest >> 32U);
  return {a.negative != b.negative, (a.low >> 32U) * (b.low >> 32U) + (middle >> 32U),
          a.low * b.low, a.exponent + b.exponent};
}

/// Of two numbers of up to 106 digits, neither of them zero.
inline LongFloat long_sum(LongFloat a, LongFloat b) {
  const int exponent = std::max(a.exponent + a.length(), b.exponent + b.length()) - 126;
  a.rescale(exponent);
  b.rescale(exponent);
  if (a.negative == b.negative) {
    const std::uint64_t low = a.low + b.low;
    return {a.negative, a.high + b.high + (low < a.low ? 1U : 0U), low, exponent};
  }
  if (a.high == b.high && a.low == b.low) return {};
  const bool a_leads = a.high != b.high ? a.high > b.high : a.low > b.low;
  const LongFloat& great = a_leads ? a : b;
  const LongFloat& little = a_leads ? b : a;
  return {great.negative, great.high - little.high - (great.low < little.low ? 1U : 0U),
          great.low - little.low, exponent};
}

template <Real T>
T nearest(LongFloat x) {
  constexpr int digits = std::numeric_limits<T>::digits;
  constexpr std::uint64_t infinity = to_bits(std::numeric_limits<T>::infinity());
  if (x.length() == 0) return 0;
  const int unit = std::max(x.exponent + x.length() - digits, least_exponent<T>);
  x.rescale(unit - 2);
  const std::uint64_t rounded = (x.low + 1 + (x.low >> 2U & 1U)) >> 2U;
  const std::uint64_t binade =
      std::min(static_cast<std::uint64_t>(unit - least_exponent<T>), infinity >> (digits - 1));
  const std::uint64_t magnitude = std::min((binade << (digits - 1)) + rounded, infinity);
  return std::bit_cast<T>(static_cast<Bits<T>>(magnitude | (x.negative ? to_bits(T{-0.0}) : 0)));
}

/// IEEE 754's fused multiply-add, in integer arithmetic.
template <Real T>
T integer_fma(T a, T b, T c) {
  // Such a product is exact.
  if (a == 0 || b == 0 || !std::isfinite(a) || !std::isfinite(b)) return a * b + c;
  if (!std::isfinite(c)) return c;
  const LongFloat product = long_product(long_float(a), long_float(b));
  return nearest<T>(c == 0 ? product : long_sum(product, long_float(c)));
}

/// Shows in a build without optimisation what `compiler_reassociates` shows in any other.
inline bool fma_rounds_twice(float x = 1 + 0x1p-23F) { return std::fma(x, x, -1 - 0x1p-22F) == 0; }

/// What `std::fma` should be. The C libraries of MinGW and Cygwin round twice, and so does
/// Clang where it may reassociate.
template <Real T>
T fused_multiply_add(T a, T b, T c) {
#if defined(__MINGW32__) || defined(__CYGWIN__)
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma")) {
    if constexpr (sizeof(T) == 4) __asm__("vfmadd231ss %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
    if constexpr (sizeof(T) == 8) __asm__("vfmadd231sd %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
    return c;
  }
#endif
  return integer_fma(a, b, c);
#else
#ifdef __clang__
  if (compiler_reassociates() || fma_rounds_twice()) return integer_fma(a, b, c);
#endif
  return std::fma(a, b, c);
#endif
}

/// What `std::sqrt` should be. MinGW's, which a build without optimisation calls, rounds a double
/// twice.
template <Real T>
T square_root(T x) {
#if defined(__MINGW32__) && defined(__x86_64__)
  if constexpr (sizeof(T) == 8) {
    __asm__("sqrtsd %0, %0" : "+x"(x));
    return x;
  }
#endif
  return std::sqrt(x);
}

}  // namespace clfold::detail
