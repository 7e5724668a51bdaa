// Powers, with the same bits on every device.
#pragma once

#include "clfold/math/arithmetic.hpp"
#include "clfold/math/coefficients.hpp"
#include "clfold/math/exp_log.hpp"

namespace clfold {
namespace detail {

/// log(x) for `x` positive and finite. A power multiplies its error by up to 745, so the first two
/// terms of log(1 + f) = 2 atanh(s), s = f / (2 + f), are carried at twice the precision.
template <class T>
Extended<T> log_extended(const Value<T>& x) {
  using C = Coefficients<T>;
  const auto [exponent, f] = reduce_for_log(x);
  const Value<T> inverse = T{1} / (f + T{2});
  const Value<T> s = f * inverse;
  const Value<T> s_low = clfold::fma(-s, f, clfold::fma(s, T{-2}, f)) * inverse;

  const Extended<T> square = exact_product(s, s);
  const Value<T>& z = square.high;
  const Extended<T> cube = exact_product(z, s);
  const Extended<T> factor = exact_sum(
      Value<T>(C::two_thirds[0]), clfold::fma(z, polynomial(z, C::log_precise), C::two_thirds[1]));
  const Extended<T> rest = exact_product(cube.high, factor.high);

  const Extended<T> leading = exact_sum(exponent * C::ln2[0], s + s);
  const Extended<T> sum = exact_sum(leading.high, rest.high);
  Value<T> low = clfold::fma(cube.high, factor.low, rest.low);
  low = clfold::fma(clfold::fma(square.low, s, cube.low), factor.high, low);
  // The slope of 2 atanh(s) is 2 / (1 - z).
  low = clfold::fma(s_low + s_low, clfold::fma(z, z, z) + T{1}, low);
  return exact_sum(sum.high, clfold::fma(exponent, C::ln2[1], low + (leading.low + sum.low)));
}

template <class T>
Value<T> pow_of(const Value<T>& x, const Value<T>& y) {
  using F = Format<T>;
  const Value<T> size = clfold::abs(x);
  const Extended<T> logarithm = log_extended(size);
  const Extended<T> product = exact_product(y, with_log_limits(size, logarithm.high));
  // Out of range the leading parts decide alone, and the low ones may be NaN.
  const Mask in_range = clfold::abs(product.high) < ExpReduction<T>::limit;
  const ExpReduction<T> reduction(product.high);
  const Value<T> correction = select(in_range, clfold::fma(y, logarithm.low, product.low), T{0});
  const Value<T> power = select(product.high > ExpReduction<T>::limit, F::infinity,
                                reduction.scale(exp_reduced_precisely(reduction, correction)));

  const Value<T> parity = clfold::abs(less_nearest_even(clfold::abs(y)));
  const Mask odd = parity == T{1};
  const Mask fractional = ((parity > T{0}) & !odd) | clfold::isnan(y);
  const Mask not_real = (x < T{0}) & (size < F::infinity) & fractional;
  const Value<T> magnitude = select((y == T{0}) | (size == T{1}), T{1}, power);
  return select(not_real, F::nan, select(odd, flip_sign(magnitude, bits_of(x)), magnitude));
}

CLFOLD_REAL_INSTANCES(pow_of)

}  // namespace detail

/// `pow(x, y)` is `x` to the power `y`, within 1 ulp, with C's special cases.
template <class... X>
  requires detail::RealArguments<2, X...>
auto pow(const X&... x) {
  return detail::real_function<detail::pow_of<detail::CommonReal<X...>>>("pow", x...);
}

}  // namespace clfold
