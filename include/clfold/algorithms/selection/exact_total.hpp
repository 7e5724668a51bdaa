// A sum on the host that is not rounded, so that it neither cancels nor overflows.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

#include "clfold/jobs/tally/digits.hpp"

namespace clfold::detail {

class ExactTotal {
 public:
  void add(const KeyTotal& total) {
    count_ += total.count;
    infinities_ |= total.infinities;
    for (const Leading& half : halves_of(total.sum)) {
      const auto size = static_cast<std::int64_t>(half.bits);
      if (size != 0) (void)digits().add({half.negative ? -size : size, 0, half.exponent});
    }
  }

  /// Counts as no element.
  void add(const Term& term) {
    if (term.value != 0) (void)digits().add(term);
  }

  /// Adds `factor 2^exponent` times a finite total, which counts as no element.
  void add_scaled(ExactTotal other, double factor, int exponent = 0) {
    const Digits theirs = other.digits();
    for (int i = 0; i < theirs.size; ++i) {
      const std::int64_t digit = digit_of(theirs.word(i));
      if (digit != 0) add_multiple(factor, digit, exponent + theirs.base + digit_bits * i);
    }
  }

  template <class T>
  void add_number(T x) {
    add(total_of(x));
  }

  /// Adds `factor 2^exponent x`, which counts as no element. The factor is finite, and positive for
  /// an infinite `x`.
  template <class T>
  void add_multiple(double factor, T x, int exponent = 0) {
    const KeyTotal number = total_of(x);
    infinities_ |= number.infinities;
    for (const Leading& a : halves_of(total_of(factor).sum)) {
      for (const Leading& b : halves_of(number.sum)) {
        Leading product{.negative = a.negative != b.negative};
        product.bits = a.bits * b.bits;
        product.exponent = a.exponent + b.exponent + exponent;
        add({.sum = product});
      }
    }
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }

  [[nodiscard]] KeyTotal total() {
    return {.sum = digits().leading(), .count = count_, .infinities = infinities_};
  }

  /// Of a finite total, times `2^exponent`.
  [[nodiscard]] double nearest(int exponent = 0) {
    Leading scaled = digits().leading();
    scaled.exponent += exponent;
    return scaled.nearest<double>();
  }

  [[nodiscard]] bool is_negative() { return digits().leading().negative; }

  [[nodiscard]] double divided_by(double divisor) {
    KeyTotal scaled = total();
    const int exponent = std::exchange(scaled.sum.exponent, 0);
    return std::ldexp(scaled.nearest<double>() / divisor, exponent);
  }

 private:
  template <class T>
  static KeyTotal total_of(T x) {
    KeyTotal one{.sum = {.negative = x < T{0}}, .count = 1};
    if constexpr (!Real<T>) {
      const auto bits = static_cast<std::uint64_t>(+x);
      one.sum.bits = one.sum.negative ? 0 - bits : bits;
    } else if (std::isfinite(x)) {
      const double fraction = std::frexp(std::fabs(double{x}), &one.sum.exponent);
      one.sum.bits = static_cast<std::uint64_t>(std::ldexp(fraction, 64));
      one.sum.exponent -= 64;
    } else {
      one.infinities = one.sum.negative ? saw_minus_infinity : saw_plus_infinity;
    }
    return one;
  }

  /// Two numbers of 32 bits whose sum it is.
  static std::array<Leading, 2> halves_of(const Leading& number) {
    std::array halves{number, number};
    halves[0].bits &= 0xFFFFFFFFU;
    halves[1].bits >>= 32U;
    halves[1].exponent += 32;
    return halves;
  }

  /// They reach from the product of two denormals to the sum of 2^64 of the greatest doubles.
  Digits digits() { return {words_.data(), 1, static_cast<int>(words_.size()), -2160}; }

  std::array<std::uint64_t, 70> words_{};
  std::uint64_t count_ = 0;
  std::uint32_t infinities_ = 0;
};

}  // namespace clfold::detail
