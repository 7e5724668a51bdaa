// An integer long enough to hold any sum of floating numbers exactly.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

#include "clfold/core/scalar.hpp"

namespace clfold::detail {

/// Counts in units of the least denormal of `T`, in two's complement.
template <Real T>
struct Superaccumulator {
  static constexpr unsigned fraction_bits = std::numeric_limits<T>::digits - 1;
  /// The exponent field of an infinity.
  static constexpr unsigned top_exponent = 2 * std::numeric_limits<T>::max_exponent - 1;
  /// With room for 2^64 terms, and a sign.
  static constexpr std::size_t size = (top_exponent + fraction_bits + 64) / 32 + 2;

  /// What an integer cannot say about the terms.
  static constexpr std::uint32_t saw_plus_infinity = 1;
  static constexpr std::uint32_t saw_minus_infinity = 2;  // A NaN counts as both infinities.
  static constexpr std::uint32_t saw_plus_sign = 4;

  std::array<std::uint32_t, size> digits{};  // Least significant first.
  std::uint32_t flags = 0;

  void add(const Superaccumulator& other) {
    std::uint64_t carry = 0;
    for (std::size_t i = 0; i < size; ++i, carry >>= 32U) {
      carry += std::uint64_t{digits[i]} + other.digits[i];
      digits[i] = static_cast<std::uint32_t>(carry);
    }
    flags |= other.flags;
  }

  /// Adds the magnitude of the number with these bits, and notes its kind and sign.
  void add_magnitude(Bits<T> bits) {
    const std::uint64_t magnitude = bits & ~to_bits(T{-0.0});
    const bool negative = magnitude != bits;
    const std::uint64_t position = std::max<std::uint64_t>(magnitude >> fraction_bits, 1) - 1;
    const std::uint64_t value = magnitude - (position << fraction_bits);
    flags |= negative ? 0 : saw_plus_sign;
    if (position + 1 == top_exponent) {
      const bool is_nan = value != std::uint64_t{1} << fraction_bits;
      flags |= (is_nan || !negative ? saw_plus_infinity : 0) |
               (is_nan || negative ? saw_minus_infinity : 0);
      return;
    }
    std::uint64_t carry = static_cast<std::uint32_t>(value << position % 32);
    std::uint64_t rest = value >> (32 - position % 32);
    for (std::size_t i = position / 32; (carry | rest) != 0;
         ++i, carry = (carry >> 32U) + std::exchange(rest, 0))
      digits[i] = static_cast<std::uint32_t>(carry += digits[i]);
  }

  [[nodiscard]] Superaccumulator negated() const {
    Superaccumulator result = *this;
    for (std::uint32_t& digit : result.digits) digit = ~digit;
    result.add({.digits = {1}});
    return result;
  }

  /// The nearest `T`, ties to even. A zero is -0 only if every term was.
  [[nodiscard]] T nearest() const {
    constexpr T infinity = std::numeric_limits<T>::infinity();
    const bool above = (flags & saw_plus_infinity) != 0;
    const bool below = (flags & saw_minus_infinity) != 0;
    if (above && below) return std::numeric_limits<T>::quiet_NaN();
    if (above || below) return above ? infinity : -infinity;
    const bool negative = bit(32 * size - 1) || (flags & saw_plus_sign) == 0;
    const std::uint64_t bits = negative ? negated().magnitude() | to_bits(T{-0.0}) : magnitude();
    return std::bit_cast<T>(static_cast<Bits<T>>(bits));
  }

 private:
  [[nodiscard]] bool bit(std::size_t at) const { return (digits[at / 32] >> (at % 32) & 1U) != 0; }

  /// The bits of the `T` that is nearest to a sum that is not negative.
  [[nodiscard]] std::uint64_t magnitude() const {
    std::size_t dropped = 32 * size - 1 - fraction_bits;
    while (dropped > 0 && !bit(dropped + fraction_bits)) --dropped;
    if (dropped + 1 >= top_exponent) return to_bits(std::numeric_limits<T>::infinity());
    // The leading bit adds one to the exponent field, and rounding up may carry into it.
    std::uint64_t bits = std::uint64_t{dropped} << fraction_bits;
    for (unsigned i = 0; i <= fraction_bits; ++i) bits += std::uint64_t{bit(dropped + i)} << i;
    if (dropped == 0 || !bit(dropped - 1)) return bits;
    bool up = bit(dropped);
    for (std::size_t i = 0; !up && i + 1 < dropped; ++i) up = bit(i);
    return bits + std::uint64_t{up};
  }
};

}  // namespace clfold::detail
