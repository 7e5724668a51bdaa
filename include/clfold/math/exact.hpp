// The functions whose results need no rounding: round, fmod, copysign and clamp.
#pragma once

#include <bit>
#include <limits>
#include <type_traits>

#include "clfold/math/extended.hpp"
#include "clfold/math/overloads.hpp"

namespace clfold {
namespace detail {

template <class T>
Value<T> round_of(const Value<T>& x) {
  const Value<T> size = clfold::abs(x);
  const Value<T> even = nearest_whole(size);
  return flip_sign(select(size - even == T{0.5}, even + T{1}, even), bits_of(x));
}

/// Devices give a NaN that they compute either sign, so that must not show.
template <class T>
Value<T> copysign_of(const Value<T>& x, const Value<T>& y) {
  return flip_sign(clfold::abs(x), bits_of(select(clfold::isnan(y), T{0}, y)));
}

/// Long division, nearly a whole significand at a step. Every remainder is exact.
template <class T>
Value<T> fmod_of(const Value<T>& x, const Value<T>& y) {
  using F = Format<T>;
  constexpr Bits<T> exponent_mask = ~(F::sign_bit | F::fraction_mask);
  const Value<T> size = clfold::abs(x);
  const Value<T> divisor = clfold::abs(y);
  const Value<T> normal =
      select(divisor < std::numeric_limits<T>::min(), divisor * T{F::implicit_bit}, divisor);
  const Value<T> significand =
      clfold::bit_cast<T>((bits_of(normal) & F::fraction_mask) | std::bit_cast<Bits<T>>(T{1}));
  const Value<T> lowered = significand * (4 / T{F::implicit_bit});

  Variable<T> rest(select((size < F::infinity) & (divisor > T{0}), size, F::nan));
  while_any(
      [&] { return rest.get() >= divisor; },
      [&] {
        const Value<T> before = rest.get();
        const Value<T> raised = lowered * clfold::bit_cast<T>(bits_of(before) & exponent_mask);
        const Value<T> multiple = select(raised > divisor, raised, divisor);
        const Value<T> after = clfold::fma(-nearest_whole(before / multiple), multiple, before);
        rest.set(select(after < T{0}, after + multiple, after));
      });
  return flip_sign(rest.get(), bits_of(x));
}

/// A bound for a `Value<T>`. As a conversion, it lets `clamp` yield to a user's own function that
/// takes three values and is called with numbers.
template <class T>
struct Bound {
  using Result = Value<Common<Value<T>>>;

  template <Numeric X>
    requires std::is_same_v<Value<Common<Value<T>, X>>, Result>
  Bound(const X& bound) : value(meet<typename Result::value_type>(bound)) {}

  Result value;
};

}  // namespace detail

/// The nearest whole number. A half goes away from zero.
CLFOLD_UNARY_FUNCTION(round)

/// `fmod(x, y)` is the exact remainder of `x / y`, with the sign of `x`.
CLFOLD_BINARY_FUNCTION(fmod)

/// `copysign(x, y)` has the magnitude of `x` and the sign of `y`. Any NaN counts as positive.
CLFOLD_BINARY_FUNCTION(copysign)

namespace portable {

/// min(max(x, low), high), for integers too.
template <detail::Numeric X, detail::Numeric Low, detail::Numeric High>
auto clamp(const X& x, const Low& low, const High& high) {
  return clfold::min(clfold::max(x, low), high);
}

}  // namespace portable

/// min(max(x, low), high). The bounds must not be of a wider type than `x`.
template <Scalar T>
auto clamp(const detail::Yielding<T>& x, const std::type_identity_t<detail::Bound<T>>& low,
           const std::type_identity_t<detail::Bound<T>>& high) {
  return portable::clamp(detail::value_of(x), low.value, high.value);
}

}  // namespace clfold
