// The cube root, and the length of a hypotenuse.
#pragma once

#include "clfold/math/exp_log.hpp"
#include "clfold/math/extended.hpp"
#include "clfold/math/overloads.hpp"

namespace clfold {
namespace detail {

/// Newton's method on the inverse root needs no division. The last step has an exact residual.
template <class T>
Value<T> cbrt_of(const Value<T>& x) {
  constexpr T third = T{1} / 3;
  constexpr T cbrt2 = static_cast<T>(1.2599210498948732);
  const Value<T> size = clfold::abs(x);
  const auto [exponent, f] = reduce_for_log(size);
  const Value<T> k = clfold::fma(exponent, third, Format<T>::shifter) - Format<T>::shifter;
  const Value<T> spare = clfold::fma(k, T{-3}, exponent);
  const Value<T> cube = (f + T{1}) * power_of_two(spare);

  // NOLINTNEXTLINE(misc-const-correctness): changed for some types.
  Value<T> inverse = polynomial(f, Coefficients<T>::inverse_cbrt) *
                     select(spare > T{0}, 1 / cbrt2, select(spare < T{0}, cbrt2, T{1}));
  if constexpr (sizeof(T) == 8) {
    const Value<T> miss = clfold::fma(-cube * inverse, inverse * inverse, T{1});
    inverse = clfold::fma(inverse * third, miss, inverse);
  }
  const Value<T> inverse_square = inverse * inverse;
  const Value<T> rough = cube * inverse_square;
  const Extended<T> square = exact_product(rough, rough);
  const Value<T> residual = clfold::fma(-square.low, rough, clfold::fma(-square.high, rough, cube));
  const Value<T> root = clfold::fma(residual, inverse_square * third, rough) * power_of_two(k);
  return select((size > T{0}) & (size < Format<T>::infinity), flip_sign(root, bits_of(x)), x);
}

template <class T>
Value<T> hypot_of(const Value<T>& x, const Value<T>& y) {
  // Beyond `safe` and its inverse, `step` brings the squares back into range.
  constexpr T safe = static_cast<T>(sizeof(T) == 4 ? 0x1p50 : 0x1p450);
  constexpr T step = static_cast<T>(sizeof(T) == 4 ? 0x1p100 : 0x1p700);
  constexpr T infinity = Format<T>::infinity;
  const Value<T> a = clfold::abs(x);
  const Value<T> b = clfold::abs(y);
  const Value<T> greater = select(a > b, a, b);
  const Mask great = greater > safe;
  const Mask small = greater < 1 / safe;
  const Value<T> scale = select(great, 1 / step, select(small, step, T{1}));
  const Value<T> longer = greater * scale;
  const Value<T> shorter = select(a > b, b, a) * scale;
  const Value<T> length = clfold::sqrt(clfold::fma(longer, longer, shorter * shorter));
  return select((a == infinity) | (b == infinity), infinity,
                length * select(great, step, select(small, 1 / step, T{1})));
}

}  // namespace detail

/// The cube root, within 1 ulp, and exact for a perfect cube.
CLFOLD_UNARY_FUNCTION(cbrt)

/// sqrt(x^2 + y^2), within 2 ulp, even where the squares would overflow or underflow.
CLFOLD_BINARY_FUNCTION(hypot)

}  // namespace clfold
