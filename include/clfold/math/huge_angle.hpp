// The remainder of a huge angle by pi / 2, by Payne and Hanek's method.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include "clfold/math/arithmetic.hpp"
#include "clfold/math/coefficients.hpp"

namespace clfold::detail {

/// A count of right angles, of which two bits matter, and a remainder of at most about pi / 4.
template <class T>
using Angle = std::tuple<Value<Bits<T>>, Value<T>>;

/// The same with the remainder in two parts.
template <class T>
using ExtendedAngle = std::tuple<Value<Bits<T>>, Value<T>, Value<T>>;

/// Up to here, three parts of pi / 2 leave a remainder with full precision.
template <class T>
inline constexpr T huge_angle = sizeof(T) == 4 ? 0x1p17F : 0x1p40F;

/// The upper word of the product.
template <class Word>
Value<Word> upper_product(const Value<Word>& a, const Value<Word>& b) {
  return operate<Code::multiply_high, Word>(a, b);
}

/// Three words of the digits of 2 / pi, from bit `position` on. The table moves by each power of
/// two in turn, which needs no memory and no lane-by-lane gather.
template <class T>
std::array<Value<Bits<T>>, 3> digits_of_two_over_pi(const Value<Bits<T>>& position) {
  constexpr auto& table = Coefficients<T>::two_over_pi;
  constexpr std::size_t width = Format<T>::width;
  std::array<Value<Bits<T>>, table.size()> words;
  for (std::size_t i = 0; i < table.size(); ++i) words[i] = table[i];
  for (std::size_t step = std::bit_floor(table.size() - 4); step > 0; step /= 2) {
    const Mask stay = (position & static_cast<Bits<T>>(step * width)) == 0;
    for (std::size_t i = 0; i < step + 3 && i + step < table.size(); ++i) {
      words[i] = select(stay, words[i], words[i + step]);
    }
  }
  // Shift counts are taken modulo the width.
  const auto window = [&](std::size_t i) {
    return (words[i] << position) | ((words[i + 1] >> 1) >> ~position);
  };
  return {window(0), window(1), window(2)};
}

/// For a finite `size` of at least 2^17. The remainder is in right angles.
template <class T>
ExtendedAngle<T> count_right_angles(const Value<T>& size) {
  using F = Format<T>;
  using Word = Value<Bits<T>>;
  using Signed = std::make_signed_t<Bits<T>>;
  constexpr int half = F::width / 2;
  constexpr Bits<T> half_mask = (Bits<T>{1} << half) - 1;

  // Earlier digits of 2 / pi add only whole turns. The product is the angle in turns, modulo 1.
  const Word bits = bits_of(size);
  const Word significand = (bits & F::fraction_mask) | F::implicit_bit;
  const auto digits = digits_of_two_over_pi<T>((bits >> F::fraction_bits) -
                                               (F::bias + F::fraction_bits + 2 - F::width));
  const Word middle = significand * digits[1];
  const Word low = middle + upper_product(significand, digits[2]);
  const Word carried = significand * digits[0] + upper_product(significand, digits[1]);
  const Word high = select(low < middle, carried + 1, carried);

  // Half words convert exactly. The first is signed, which rounds to the nearest right angle.
  T unit = T{4} / (half_mask + 1);
  const auto leading = clfold::bit_cast<Signed>(high << 2) >> (half + 2);
  Extended<T> rest{convert<T>(leading) * unit, T{0}};
  for (const Word& part : {high & half_mask, low >> half, low & half_mask}) {
    unit /= half_mask + 1;
    const Extended<T> sum = exact_sum(rest.high, convert<T>(clfold::bit_cast<Signed>(part)) * unit);
    rest = {sum.high, rest.low + sum.low};
  }
  return {(high + (F::sign_bit >> 2)) >> (F::width - 2), rest.high, rest.low};
}

template <class T>
Angle<T> reduce_huge_angle(const Value<T>& size) {
  constexpr auto& half_pi = Coefficients<T>::half_pi;
  const auto [quarters, high, low] = count_right_angles(size);
  return {quarters, clfold::fma(high, half_pi[0], clfold::fma(high, half_pi[1], low * half_pi[0]))};
}

template <class T>
ExtendedAngle<T> reduce_huge_angle_precisely(const Value<T>& size) {
  constexpr auto& half_pi = Coefficients<T>::half_pi;
  const auto [quarters, high, low] = count_right_angles(size);
  const Extended<T> product = exact_product(high, Value<T>(half_pi[0]));
  return {quarters, product.high,
          clfold::fma(high, half_pi[1], clfold::fma(low, half_pi[0], product.low))};
}

}  // namespace clfold::detail
