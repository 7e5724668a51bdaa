// Long numbers in signed digits of 48 bits: adding to them, and rounding them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "clfold/core/scalar.hpp"

namespace clfold::detail {

/// A word has a digit in its upper 48 bits, and a count in its lower 16.
inline constexpr int digit_bits = 48;

constexpr std::int64_t digit_of(std::uint64_t word) {
  return static_cast<std::int64_t>(word) >> 16;
}

constexpr std::uint64_t magnitude_of(std::int64_t value) {
  return value < 0 ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
}

/// `value` times 2 to the `exponent`, for one key.
struct Term {
  std::int64_t value = 0;
  std::uint32_t key = 0;
  std::int32_t exponent = 0;

  /// The term's size is below 2 to this power.
  [[nodiscard]] int top() const {
    return exponent + static_cast<int>(std::bit_width(magnitude_of(value)));
  }
};

/// The first 64 bits of a number. The last of them is also set if any later one is.
struct Leading {
  bool negative = false;
  std::uint64_t bits = 0;
  int exponent = 0;  // Of the last bit.

  template <Real T>
  [[nodiscard]] T nearest() const {
    using Limits = std::numeric_limits<T>;
    const int last =
        std::max(exponent + 64 - Limits::digits, Limits::min_exponent - Limits::digits);
    const int dropped = last - exponent;
    std::uint64_t kept = dropped < 64 ? bits >> dropped : 0;
    const std::uint64_t rest = dropped <= 64 ? bits << (64 - dropped) : 0;
    kept += (rest | (kept & 1U)) > std::uint64_t{1} << 63U ? 1 : 0;
    // The leading bit adds one to the exponent field, and rounding up may carry into it.
    const auto field = static_cast<std::uint64_t>(
        std::min(last - Limits::min_exponent + Limits::digits, 2 * Limits::max_exponent - 1));
    const std::uint64_t size =
        std::min((field << (Limits::digits - 1)) + kept, to_bits(Limits::infinity()));
    return from_bits<T>((bits == 0 ? 0 : size) | (negative ? to_bits(T{-0.0}) : 0));
  }
};

inline constexpr std::uint32_t saw_plus_infinity = 1;
inline constexpr std::uint32_t saw_minus_infinity = 2;  // A NaN counts as both infinities.
inline constexpr std::uint32_t saw_infinities = saw_plus_infinity | saw_minus_infinity;

/// What one key has come to.
struct KeyTotal {
  Leading sum;
  std::uint64_t wrapped = 0;  // Of integers.
  std::uint64_t count = 0;
  std::uint32_t infinities = 0;

  template <Real T>
  [[nodiscard]] T nearest() const {
    constexpr T infinity = std::numeric_limits<T>::infinity();
    constexpr std::array<T, 4> specials{0, infinity, -infinity,
                                        std::numeric_limits<T>::quiet_NaN()};
    return infinities != 0 ? specials[infinities] : sum.nearest<T>();
  }
};

/// One key's words, which lie `pitch` apart. The first counts in units of 2 to the `base`.
struct Digits {
  std::uint64_t* words = nullptr;
  std::size_t pitch = 1;
  int size = 0;
  int base = 0;

  [[nodiscard]] std::uint64_t& word(int i) const {
    return words[static_cast<std::size_t>(i) * pitch];
  }

  /// Adds a term that is not 0, and returns what of it does not fit.
  [[nodiscard]] Term add(Term term) const {
    const int zeros = std::countr_zero(static_cast<std::uint64_t>(term.value));
    const int position = term.exponent + zeros - base;
    if (position < 0 || position >= digit_bits * size) return term;
    const int shift = position % digit_bits;
    std::uint64_t addend = static_cast<std::uint64_t>(term.value >> zeros) << shift << 16U;
    std::int64_t above = term.value >> zeros >> (digit_bits - shift);
    for (int i = position / digit_bits;; above >>= digit_bits) {
      const auto old = static_cast<std::int64_t>(word(i));
      above += static_cast<std::int64_t>(word(i) += addend) < old ? 1 : 0;
      if (++i == size || above == 0) return {above, term.key, base + digit_bits * i};
      addend = static_cast<std::uint64_t>(above) << 16U;
    }
  }

  [[nodiscard]] Leading leading() const {
    int top = size - 1;
    while (top >= 0 && digit_of(word(top)) == 0) --top;
    if (top < 0) return {};
    Leading result{.negative = digit_of(word(top)) < 0};
    // Of the number's size, in digits without a sign: the last three, and all before them.
    std::uint64_t high = 0;
    std::uint64_t middle = 0;
    std::uint64_t low = 0;
    std::uint64_t rest = 0;
    std::int64_t carry = 0;
    for (int i = 0; i <= top; ++i, carry >>= digit_bits) {
      carry += result.negative ? -digit_of(word(i)) : digit_of(word(i));
      if (i == top && carry == 0) break;
      rest |= low;
      low = middle;
      middle = high;
      high = static_cast<std::uint64_t>(carry) << 16U >> 16U;
      result.exponent = base + digit_bits * i;
    }
    const int zeros = std::countl_zero(high);
    const std::uint64_t below = middle << 16U | low >> 32U;
    result.bits = high << zeros | below >> (64 - zeros);
    result.bits |= (below << zeros | low << 32U | rest) != 0 ? 1 : 0;
    result.exponent -= zeros;
    return result;
  }

  /// A whole number's last 64 bits.
  [[nodiscard]] std::uint64_t wrapped() const {
    std::uint64_t sum = 0;
    for (int i = 0; i < size; ++i) {
      const int place = base + digit_bits * i;
      if (place >= 0 && place < 64) sum += static_cast<std::uint64_t>(digit_of(word(i))) << place;
    }
    return sum;
  }
};

}  // namespace clfold::detail
