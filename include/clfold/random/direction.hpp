// Points that are uniform on the unit sphere.
#pragma once

#include <array>
#include <cstddef>

#include "clfold/random/law_parts.hpp"

namespace clfold::detail {

/// A point on the unit circle. The mirror image of the uniform gives the opposite point.
template <class T>
std::array<Value<T>, 2> on_circle(const Value<T>& folded) {
  const auto [sine, cosine] = sincospi_half(fma(abs(folded), constant(2), constant(-0.5)));
  return {flip_sign(cosine, bits_of(folded)), flip_sign(sine, bits_of(folded))};
}

template <std::size_t D, class Source>
std::array<ValueOf<Source>, D> draw_direction(const Source& source) {
  using T = typename Source::value_type;
  if constexpr (D <= 3) {
    const Value<T> folded = folded_uniform_from<T>(next_draw(source));
    if constexpr (D == 1) {
      return {flip_sign(Value<T>(constant(-1)), bits_of(folded))};
    } else if constexpr (D == 2) {
      return on_circle(folded);
    } else {
      // The height is uniform. The radius comes from the distance to the pole, which is precise.
      const Value<T> cap = abs(folded);
      const Value<T> height = flip_sign(fma(cap, constant(2), constant(-1)), bits_of(folded));
      const Value<T> radius = clfold::sqrt(fma(-cap, cap, cap)) * constant(2);
      const auto [x, y] = on_circle(folded_uniform_from<T>(next_draw(source)));
      return {radius * x, radius * y, height};
    }
  } else {
    std::array<Value<T>, D> point;
    Value<T> square = constant(0);
    for (Value<T>& x : point) {
      x = source.normal();
      square = fma(x, x, square);
    }
    // The second point of an unscrambled Sobol sequence is the origin.
    const Mask at_origin = square == constant(0);
    point[0] = select(at_origin, constant(1), point[0]);
    const Value<T> scale = constant(1) / clfold::sqrt(select(at_origin, constant(1), square));
    for (Value<T>& x : point) x *= scale;
    return point;
  }
}

}  // namespace clfold::detail
