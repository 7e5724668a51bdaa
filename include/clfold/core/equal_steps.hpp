// Equal steps between two limits, each rounded once.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "clfold/core/fma.hpp"

namespace clfold::detail {

/// A number in about twice the precision of a double.
struct Pair {
  double high = 0;
  double low = 0;
};

/// The points `(low (count - k) + high k) / count`. Limits that are short decimals, such as 19.99,
/// count as those decimals, and not as the binary numbers that stand for them.
template <Real T>
class EqualSteps {
 public:
  EqualSteps(std::int64_t count, double low, double high)
      : count_(static_cast<double>(count)), low_(low), high_(high), divisor_{count_} {
    double power = 1;
    for (int digits = 0; digits <= 22; ++digits, power *= 10) {
      if (is_whole(low, power) && is_whole(high, power)) {
        low_ = std::rint(low * power);
        high_ = std::rint(high * power);
        divisor_ = product(count_, power);
        return;
      }
    }
    // Keeps the products and their errors within range.
    exponent_ = std::ilogb(std::max(-low, high)) / 256 * 256;
    low_ = std::ldexp(low, -exponent_);
    high_ = std::ldexp(high, -exponent_);
  }

  [[nodiscard]] Pair width() const { return over_divisor(sum(high_, -low_)); }

  [[nodiscard]] Pair at(std::int64_t k) const {
    const Pair left = product(low_, count_ - static_cast<double>(k));
    const Pair right = product(high_, static_cast<double>(k));
    const Pair both = sum(left.high, right.high);
    return over_divisor(sum(both.high, both.low + (left.low + right.low)));
  }

  [[nodiscard]] T nearest(std::int64_t k) const {
    const Pair point = at(k);
    if constexpr (sizeof(T) == 4) {
      // With its last bit set, an inexact double cannot be taken for a tie between floats.
      if (point.low != 0 && to_bits(point.high) % 2 == 0) {
        return static_cast<T>(
            std::nextafter(point.high, point.low * std::numeric_limits<double>::infinity()));
      }
    }
    return static_cast<T>(point.high);
  }

 private:
  /// Whether `limit` is what a whole number over `power` reads as, in a double or as a float.
  static bool is_whole(double limit, double power) {
    const double whole = std::rint(limit * power);
    if (std::fabs(whole) < 1e15 && whole / power == limit) return true;
    double digits = std::fabs(whole);
    while (digits >= 1e6 && digits < 1e15 && std::fmod(digits, 10) == 0) digits /= 10;
    return sizeof(T) == 4 && digits < 1e6 && static_cast<float>(whole / power) == limit;
  }

  static Pair sum(double a, double b) {
    const double total = a + b;
    const double from_b = total - a;
    return {total, (a - (total - from_b)) + (b - from_b)};
  }

  static Pair product(double a, double b) {
    const double high = fused_multiply_add(a, b, 0.0);  // No compiler fuses this with a sum.
    return {high, fused_multiply_add(a, b, -high)};
  }

  [[nodiscard]] Pair over_divisor(Pair number) const {
    const double first = number.high / divisor_.high;
    const double rest = fused_multiply_add(-first, divisor_.high, number.high) + number.low;
    const Pair quotient =
        sum(first, fused_multiply_add(-first, divisor_.low, rest) / divisor_.high);
    if (exponent_ == 0) return quotient;
    return {std::ldexp(quotient.high, exponent_), std::ldexp(quotient.low, exponent_)};
  }

  double count_;
  double low_;
  double high_;
  Pair divisor_;
  int exponent_ = 0;
};

}  // namespace clfold::detail
