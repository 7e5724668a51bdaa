// Sine and cosine, of radians and of half turns, with the same bits on every device.
#pragma once

#include <array>
#include <numbers>

#include "clfold/math/arithmetic.hpp"
#include "clfold/math/coefficients.hpp"
#include "clfold/math/huge_angle.hpp"

namespace clfold {
namespace detail {

/// {sin(pi r), cos(pi r)} for |r| <= 1/4, within 2 ulp.
template <class T>
std::array<Value<T>, 2> sincospi_reduced(const Value<T>& r) {
  const auto body = [](const Value<T>& v) {
    const Value<T> z = v * v;
    return std::array{
        clfold::fma(v, std::numbers::pi_v<T>, v * polynomial(z, Coefficients<T>::sinpi)),
        clfold::fma(z, polynomial(z, Coefficients<T>::cospi), T{1})};
  };
  return call("sincospi_reduced", body, r);
}

/// {sin(pi r), cos(pi r)} for |r| <= 1/2, with an absolute error below 2 epsilon. It spares a
/// random direction the exchange of the two.
template <class T>
std::array<Value<T>, 2> sincospi_half(const Value<T>& r) {
  const auto body = [](const Value<T>& v) {
    const Value<T> z = v * v;
    return std::array{v * polynomial(z, Coefficients<T>::sinpi_half),
                      clfold::fma(z, polynomial(z, Coefficients<T>::cospi_half), T{1})};
  };
  return call("sincospi_half", body, r);
}

/// The sine of an angle, from the sine and cosine of what is left after `quarters` right angles.
template <class T>
Value<T> sine_in_quadrant(const std::array<Value<T>, 2>& rest, const Value<Bits<T>>& quarters) {
  return flip_sign(select((quarters & 1) == 0, rest[0], rest[1]),
                   quarters << (Format<T>::width - 2));
}

/// sin(pi |x|), `Ahead` right angles further on. Its zeros are positive.
template <int Ahead, class T>
Value<T> sine_of_half_turns(const Value<T>& x) {
  constexpr T shifter = Format<T>::shifter + Ahead;
  const Value<T> within_turn = less_nearest_even(clfold::abs(x));
  const Value<T> shifted = clfold::fma(within_turn, T{2}, shifter);
  const Value<T> rest = clfold::fma(shifted - shifter, T{-0.5}, within_turn);
  return sine_in_quadrant(sincospi_reduced(rest), bits_of(shifted)) + T{0};
}

/// Subtracts the nearest multiple of pi / 2 from a magnitude, and counts `Ahead` more quarters.
template <int Ahead, class T>
Angle<T> reduce_angle(const Value<T>& size) {
  constexpr T shifter = Format<T>::shifter + Ahead;
  const Value<T> shifted = clfold::fma(size, 2 * std::numbers::inv_pi_v<T>, shifter);
  const Value<T> count = shifted - shifter;
  Value<T> ordinary = size;
  for (const T part : Coefficients<T>::half_pi) ordinary = clfold::fma(count, -part, ordinary);

  Variable<T> rest(ordinary);
  Variable<Bits<T>> quarters(bits_of(shifted));
  when((size > T{huge_angle<T>}) & (size < Format<T>::infinity), [&] {
    const auto [huge_quarters, huge_rest] =
        call("reduce_huge_angle", Invoke<reduce_huge_angle<T>>{}, size);
    rest.set(huge_rest);
    quarters.set(huge_quarters + Ahead);
  });
  return {quarters.get(), rest.get()};
}

/// sin(|x|), `Ahead` right angles further on.
template <int Ahead, class T>
Value<T> sine_of_radians(const Value<T>& x) {
  const auto [quarters, r] = reduce_angle<Ahead>(clfold::abs(x));
  const Value<T> z = r * r;
  return sine_in_quadrant<T>({clfold::fma(r * z, polynomial(z, Coefficients<T>::sin), r),
                              clfold::fma(z, polynomial(z, Coefficients<T>::cos), T{1})},
                             quarters);
}

template <class T>
Value<T> sin_of(const Value<T>& x) {
  return flip_sign(sine_of_radians<0>(x), bits_of(x));
}

template <class T>
Value<T> sinpi_of(const Value<T>& x) {
  return flip_sign(sine_of_half_turns<0>(x), bits_of(x));
}

CLFOLD_REAL_INSTANCES(sin_of)
CLFOLD_REAL_INSTANCES(sine_of_radians, 1)
CLFOLD_REAL_INSTANCES(sinpi_of)
CLFOLD_REAL_INSTANCES(sine_of_half_turns, 1)

}  // namespace detail

/// The sine of `x` radians, within 2 ulp however large `x` is.
template <detail::RealArgument X>
auto sin(const X& x) {
  return detail::real_function<detail::sin_of<detail::CommonReal<X>>>("sin", x);
}

/// The cosine of `x` radians, within 2 ulp however large `x` is.
template <detail::RealArgument X>
auto cos(const X& x) {
  return detail::real_function<detail::sine_of_radians<1, detail::CommonReal<X>>>("cos", x);
}

/// sin(pi x), within 2 ulp, and exact at multiples of 1/2.
template <detail::RealArgument X>
auto sinpi(const X& x) {
  return detail::real_function<detail::sinpi_of<detail::CommonReal<X>>>("sinpi", x);
}

/// cos(pi x), within 2 ulp, and exact at multiples of 1/2.
template <detail::RealArgument X>
auto cospi(const X& x) {
  return detail::real_function<detail::sine_of_half_turns<1, detail::CommonReal<X>>>("cospi", x);
}

}  // namespace clfold
