// Numbers of about 104 bits on the host, each the sum of two doubles.
#pragma once

#include "clfold/core/fma.hpp"
#include "clfold/core/host.hpp"

namespace clfold::detail {

/// Keeps a compiler that may reorder floating operations from looking through a result.
inline double as_rounded(double x) {
  if (!compiler_reassociates()) return x;
  const volatile double stored = x;
  return stored;
}

/// A product that no compiler fuses with a later sum.
inline double rounded_product(double a, double b) {
  return as_rounded(fused_multiply_add(a, b, 0.0));
}

/// The error of a sum is relative to its operands, and not to its result.
struct DoubleDouble {
  static DoubleDouble sum_of(double a, double b) {
    const double sum = as_rounded(a + b);
    const double of_b = as_rounded(sum - a);
    const double of_a = as_rounded(sum - of_b);
    return {sum, as_rounded(as_rounded(a - of_a) + as_rounded(b - of_b))};
  }

  /// For a `low` that is not the greater, unless both are negligible.
  static DoubleDouble normalized(double high, double low) {
    const double sum = as_rounded(high + low);
    return {sum, as_rounded(low - as_rounded(sum - high))};
  }

  DoubleDouble operator-() const { return {-high, -low}; }

  friend DoubleDouble operator+(const DoubleDouble& a, const DoubleDouble& b) {
    const DoubleDouble sum = sum_of(a.high, b.high);
    return normalized(sum.high, as_rounded(sum.low + as_rounded(a.low + b.low)));
  }

  /// Its `low` may exceed half an ulp of its `high`.
  friend DoubleDouble operator*(const DoubleDouble& a, const DoubleDouble& b) {
    const double product = rounded_product(a.high, b.high);
    const double rest = as_rounded(fused_multiply_add(a.high, b.high, -product));
    return {product, as_rounded(fused_multiply_add(
                         a.high, b.low, as_rounded(fused_multiply_add(a.low, b.high, rest))))};
  }

  [[nodiscard]] DoubleDouble inverse() const {
    const DoubleDouble guess{as_rounded(1 / high)};
    return guess + guess * (DoubleDouble{1} + -(*this * guess));
  }

  [[nodiscard]] double nearest() const { return as_rounded(high + low); }

  double high = 0;
  double low = 0;
};

}  // namespace clfold::detail
