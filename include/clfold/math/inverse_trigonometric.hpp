// Angles from their sines, cosines and tangents.
#pragma once

#include <array>
#include <cstddef>

#include "clfold/math/coefficients.hpp"
#include "clfold/math/overloads.hpp"

namespace clfold {
namespace detail {

/// `quarters` right angles (0, 1 or 2), plus `lead` (1 + `z` P(z)), with one rounding that counts.
template <class T, std::size_t K>
Value<T> angle_from_series(const Value<T>& quarters, const Value<T>& lead, const Value<T>& z,
                           const std::array<T, K>& series) {
  constexpr auto& half_pi = Coefficients<T>::half_pi;
  const Extended<T> sum = exact_sum(quarters * half_pi[0], lead);
  return sum.high +
         clfold::fma(lead * z, polynomial(z, series), clfold::fma(quarters, half_pi[1], sum.low));
}

/// Above 1/2, acos(size) is 2 asin(sqrt(z)) with z = (1 - size) / 2, which is exact.
template <class T>
struct ArcReduction {
  explicit ArcReduction(const Value<T>& size)
      : outer(size > T{0.5}),
        z(select(outer, clfold::fma(size, T{-0.5}, T{0.5}), size * size)),
        lead(select(outer, clfold::sqrt(z) * T{-2}, size)) {}

  Mask outer;
  Value<T> z;
  Value<T> lead;
};

template <class T>
Value<T> asin_of(const Value<T>& x) {
  const ArcReduction<T> arc(clfold::abs(x));
  const Value<T> quarters = select(arc.outer, T{1}, T{0});
  return flip_sign(angle_from_series(quarters, arc.lead, arc.z, Coefficients<T>::asin), bits_of(x));
}

template <class T>
Value<T> acos_of(const Value<T>& x) {
  const ArcReduction<T> arc(clfold::abs(x));
  const Value<T> quarters = select(arc.outer, select(x < T{0}, T{2}, T{0}), T{1});
  return angle_from_series(quarters, flip_sign(-arc.lead, bits_of(x)), arc.z,
                           Coefficients<T>::asin);
}

template <class T>
Value<T> atan_of(const Value<T>& x) {
  const Value<T> size = clfold::abs(x);
  const Mask steep = size > T{1};
  const Value<T> slope = select(steep, T{-1} / size, size);
  const Value<T> quarters = select(steep, T{1}, T{0});
  return flip_sign(angle_from_series(quarters, slope, slope * slope, Coefficients<T>::atan),
                   bits_of(x));
}

template <class T>
Value<T> atan2_of(const Value<T>& y, const Value<T>& x) {
  const Value<T> rise = clfold::abs(y);
  const Value<T> run = clfold::abs(x);
  const Mask steep = rise > run;
  // Two zeros lie on the axis, and two infinities on the diagonal.
  const Value<T> ratio = select(rise == run, select(run == T{0}, T{0}, T{1}),
                                select(steep, -run, rise) / select(steep, rise, run));
  const Mask leftward = (bits_of(x) & Format<T>::sign_bit) != 0;
  const Value<T> quarters = select(steep, T{1}, select(leftward, T{2}, T{0}));
  return flip_sign(angle_from_series(quarters, flip_sign(ratio, bits_of(x)), ratio * ratio,
                                     Coefficients<T>::atan),
                   bits_of(y));
}

}  // namespace detail

/// The inverse sine, cosine and tangent in radians, within 2 ulp.
CLFOLD_UNARY_FUNCTION(asin)
CLFOLD_UNARY_FUNCTION(acos)
CLFOLD_UNARY_FUNCTION(atan)

/// `atan2(y, x)` is the angle of the point (x, y), from -pi to pi, within 2 ulp.
CLFOLD_BINARY_FUNCTION(atan2)

}  // namespace clfold
