// What is known of an integer before the launch.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "clfold/ir/graph.hpp"

namespace clfold::detail {

/// The integer has the low bits of a whole number from `low` to `high`. So a sum or a product needs
/// no thought of overflow until it is read.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  /// Whether a difference is negative changes with sizes, which should not change the program.
  bool has_difference = false;

  static Range of(Type type) {
    const auto half = static_cast<double>(std::uint64_t{1} << (8 * size_of(type) - 1));
    return is_signed_integer(type) ? Range{-half, half - 1} : Range{0, 2 * half - 1};
  }

  static Range of_number(std::uint64_t bits, Type type) {
    const unsigned spare = 64 - 8 * size_of(type);
    const auto number = static_cast<double>(is_signed_integer(type)
                                                ? from_bits<std::int64_t>(bits << spare) >> spare
                                                : from_bits<std::int64_t>(bits));
    return Range{number, number, number < 0}.rounded_outward();
  }

  /// From 0 to before `end`.
  static Range below(std::uint64_t end) {
    return Range{0, static_cast<double>(std::max<std::uint64_t>(end, 1) - 1)}.rounded_outward();
  }

  /// The greatest 64-bit integers are not doubles, so that bound itself is outside.
  [[nodiscard]] bool fits(Type type) const {
    const Range all = of(type);
    return low >= all.low && high < all.high + 1;
  }

  /// Of the number that the integer is in `type`.
  [[nodiscard]] Range read_as(Type type) const {
    return fits(type) ? *this : Range{of(type).low, of(type).high, true};
  }

  [[nodiscard]] bool is_below(std::uint64_t end) const {
    return low >= 0 && high < std::min(static_cast<double>(end), 0x1p53);
  }

  /// Whether it is the same with and without a sign in 64 bits, for a reason that will last.
  [[nodiscard]] bool is_natural() const { return !has_difference && low >= 0 && fits(Type::i64); }

  /// Doubles are exact only up to 2^53.
  [[nodiscard]] Range rounded_outward() const {
    const auto slack = [](double x) { return std::fabs(x) < 0x1p53 ? 0 : std::fabs(x) * 0x1p-50; };
    if (!(low > -0x1p200 && high < 0x1p200)) return {.has_difference = has_difference};
    return {low - slack(low), high + slack(high), has_difference};
  }
};

}  // namespace clfold::detail
