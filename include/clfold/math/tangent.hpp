// The tangent.
#pragma once

#include <numbers>
#include <tuple>

#include "clfold/math/extended.hpp"
#include "clfold/math/huge_angle.hpp"
#include "clfold/math/overloads.hpp"

namespace clfold {
namespace detail {

/// As `reduce_angle`, but the tangent would triple the remainder's rounding error.
template <class T>
ExtendedAngle<T> reduce_angle_precisely(const Value<T>& size) {
  constexpr auto& half_pi = Coefficients<T>::half_pi;
  const Value<T> shifted = clfold::fma(size, 2 * std::numbers::inv_pi_v<T>, Format<T>::shifter);
  const Value<T> count = shifted - Format<T>::shifter;
  const Extended<T> second = exact_product(count, Value<T>(-half_pi[1]));
  const Extended<T> rest = exact_sum(clfold::fma(count, -half_pi[0], size), second.high);

  Variable<Bits<T>> quarters(bits_of(shifted));
  Variable<T> high(rest.high);
  Variable<T> low(rest.low + clfold::fma(count, -half_pi[2], second.low));
  when((huge_angle<T> < size) & (size < Format<T>::infinity), [&] {
    const ExtendedAngle<T> huge =
        call("reduce_huge_angle_precisely", Invoke<reduce_huge_angle_precisely<T>>{}, size);
    quarters.set(std::get<0>(huge));
    high.set(std::get<1>(huge));
    low.set(std::get<2>(huge));
  });
  const Extended<T> sum = exact_sum(high.get(), low.get());
  return {quarters.get(), sum.high, sum.low};
}

/// The quotient of the sine and the cosine: either way up, it takes one division.
template <class T>
Value<T> tan_of(const Value<T>& x) {
  using C = Coefficients<T>;
  static_assert(C::cos[0] == T{-0.5});
  const auto [quarters, r, r_low] = reduce_angle_precisely(clfold::abs(x));
  const Extended<T> square = exact_product(r, r);
  const Value<T>& z = square.high;

  const Extended<T> parabola = exact_sum(Value<T>(T{1}), z * T{-0.5});
  const Value<T> lost = clfold::fma(-r, r_low, clfold::fma(square.low, T{-0.5}, parabola.low));
  const Extended<T> cosine =
      exact_sum(parabola.high, clfold::fma(z * z, horner(z, &C::cos[1], C::cos.size() - 1), lost));
  const Extended<T> sine =
      exact_sum(r, clfold::fma(r * z, polynomial(z, C::sin), r_low * parabola.high));

  const Mask even = (quarters & 1) == 0;
  const auto either = [&](const Extended<T>& a, const Extended<T>& b) {
    return Extended<T>{select(even, a.high, b.high), select(even, a.low, b.low)};
  };
  const Extended<T> ratio = extended_quotient(either(sine, cosine), either(cosine, sine));
  return flip_sign(ratio.high + ratio.low, bits_of(x) ^ (quarters << (Format<T>::width - 1)));
}

}  // namespace detail

/// The tangent of `x` radians, within 2 ulp however large `x` is.
CLFOLD_UNARY_FUNCTION(tan)

}  // namespace clfold
