// Products that decide what 0 times infinity is. Each is a function with a rule of its own, so that
// a second derivative sees both factors.
#pragma once

#include <bit>

#include "clfold/trace/call.hpp"
#include "clfold/trace/functions.hpp"

namespace clfold::detail {

/// 0 if either factor is.
template <class T>
Value<T> firm_product(const Value<T>& a, const Value<T>& b) {
  const auto body = [](const Value<T>& x, const Value<T>& y) {
    return select((x == T{0}) | (y == T{0}), T{0}, x * y);
  };
  return call("firm_product", body, a, b);
}

/// What does not move adds nothing, however steep the slope. Nor does an `input` that has
/// overflowed, if the function has levelled off there. Any other infinite tangent has come from a
/// singular point, and a slope of 0 cannot undo that.
template <class T>
Value<T> tangent_product(const Value<T>& tangent, const Value<T>& slope, const Value<T>& input) {
  const auto body = [](const Value<T>& t, const Value<T>& s, const Value<T>& x) {
    return select((t == T{0}) | ((s == T{0}) & clfold::isinf(x) & !clfold::isnan(t)), T{0}, t * s);
  };
  return call("tangent_product", body, tangent, slope, input);
}

/// The mirror image of that. An adjoint of -0 is that of a side that was not taken, and stays -0.
/// One that has merely come to 0 is +0.
template <bool Steep, class T>
Value<T> adjoint_product(const Value<T>& adjoint, const Value<T>& slope, const Value<T>& value) {
  const auto body = [](const Value<T>& a, const Value<T>& s, const Value<T>& y) {
    const Mask is_excused = Steep ? (a == T{0}) & clfold::isinf(y) & !clfold::isnan(s) : a == T{0};
    const Value<T> product = select((s == T{0}) | is_excused, T{0}, a * s + T{0});
    return select(clfold::bit_cast<Bits<T>>(a) == std::bit_cast<Bits<T>>(T{-0.0}), a, product);
  };
  return call(Steep ? "steep_adjoint_product" : "adjoint_product", body, adjoint, slope, value);
}

/// `sum` plus an `adjoint_product` that is not steep, in a third of the operations. The sum for a
/// seed meets no further slope, and so need not tell by `MarksZero` that it has been touched.
template <bool MarksZero, class T>
Value<T> add_adjoint_product(const Value<T>& sum, const Value<T>& adjoint, const Value<T>& slope) {
  const auto body = [](const Value<T>& old, const Value<T>& a, const Value<T>& s) {
    const Mask is_untouched = clfold::bit_cast<Bits<T>>(a) == std::bit_cast<Bits<T>>(T{-0.0});
    const Value<T> kept = MarksZero ? old + select(is_untouched, a, T{0}) : old;
    return select((a != T{0}) & (s != T{0}), clfold::fma(a, s, kept), kept);
  };
  return call(MarksZero ? "add_adjoint_product" : "add_slope_product", body, sum, adjoint, slope);
}

}  // namespace clfold::detail
