// Arithmetic on numbers of twice the precision, and other exact steps of the math functions.
#pragma once

#include "clfold/math/arithmetic.hpp"

namespace clfold::detail {

/// 2^k for a whole `k` that gives a normal number.
template <class T>
Value<T> power_of_two(const Value<T>& k) {
  using F = Format<T>;
  return clfold::bit_cast<T>(bits_of(k + (F::shifter + F::bias)) << F::fraction_bits);
}

/// The whole number nearest to a magnitude, the even one of two. See `slow_rint` in
/// runtime/quirks.hpp.
template <class T>
Value<T> nearest_whole(const Value<T>& size) {
  constexpr T all_whole = Format<T>::implicit_bit;
  const Value<T> shifter = select(size < all_whole, all_whole, T{0});
  return (size + shifter) - shifter;
}

/// `x`, or `limit` if that is less. NaN stays.
template <class T>
Value<T> capped(const Value<T>& x, T limit) {
  return select(x > limit, limit, x);
}

/// Exact whichever is the larger (Knuth's two-sum).
template <class T>
Extended<T> unordered_sum(const Value<T>& a, const Value<T>& b) {
  const Value<T> sum = a + b;
  const Value<T> from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

template <class T>
Extended<T> extended_sum(const Extended<T>& a, const Extended<T>& b) {
  const Extended<T> sum = unordered_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

template <class T>
Extended<T> extended_product(const Extended<T>& a, const Value<T>& b) {
  const Extended<T> product = exact_product(a.high, b);
  return {product.high, clfold::fma(a.low, b, product.low)};
}

/// The divisor's low part must be within a few last places of its high one.
template <class T>
Extended<T> extended_quotient(const Extended<T>& a, const Extended<T>& b) {
  const Value<T> inverse = T{1} / b.high;
  const Value<T> rough = a.high * inverse;
  return {rough,
          (clfold::fma(-rough, b.high, a.high) + clfold::fma(-rough, b.low, a.low)) * inverse};
}

/// For a positive number.
template <class T>
Extended<T> extended_root(const Extended<T>& a) {
  const Value<T> root = clfold::sqrt(a.high);
  return {root, (clfold::fma(-root, root, a.high) + a.low) / (root + root)};
}

}  // namespace clfold::detail
