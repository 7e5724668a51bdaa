// Conversions and the exactly rounded functions on values. They take plain numbers too.
#pragma once

#include <bit>
#include <cmath>
#include <limits>

#include "clfold/trace/division.hpp"

namespace clfold {

/// The same bits as another type of the same size.
template <Scalar T, detail::Numeric X>
  requires(sizeof(T) == sizeof(detail::Element<X>))
auto bit_cast(const X& x) {
  return detail::like<X>(detail::operate<detail::Code::reinterpret, T>(detail::lift(x)));
}

/// Converts as C++ does. Where C++ leaves it open, a floating value saturates and NaN becomes 0.
/// A mask becomes 1 or 0. An index that is cast to an unsigned type is no longer read as signed.
template <Scalar T, class X>
  requires detail::Numeric<X> || detail::Logical<X>
auto cast(const X& x) {
  using U = detail::Element<X>;
  const Value<U> value = detail::lift(x);
  if constexpr (std::is_same_v<U, bool>) {
    return detail::like<X>(detail::convert<T>(select(value, constant(T{1}), constant(T{0}))));
  } else if constexpr (std::is_floating_point_v<U> && std::is_integral_v<T>) {
    constexpr T low = (std::numeric_limits<T>::min)();
    constexpr T high = (std::numeric_limits<T>::max)();
    constexpr T half = high / 2 + 1;
    const Mask above = value >= constant(2 * static_cast<U>(half));
    const Mask inside = (value >= constant(static_cast<U>(low))) & !above;
    const Value<T> whole = detail::convert<T>(select(inside, value, constant(0)));
    const Mask below = value < constant(static_cast<U>(low));
    return detail::like<X>(
        detail::convert<T>(select(above, constant(high), select(below, constant(low), whole))));
  } else {
    return detail::like<X>(detail::regarded_as(detail::convert<T>(value)));
  }
}

namespace detail {

/// The operation `code` on numbers or values, which meet in `T`.
template <Code code, class T, class... X>
auto builtin(const X&... x) {
  return like<X...>(operate<code, T>(meet<T>(x)...));
}

/// A floating number, or any value. Plain integers are left to `<cmath>`.
template <class X>
concept RealArgument = Numeric<X> && (Real<X> || !Plain<X>);

}  // namespace detail

/// The magnitude. That of the least signed integer wraps to itself.
template <detail::Numeric X>
auto abs(const X& x) {
  using T = detail::Common<X>;
  const Value<T> value = detail::to_value<T>(x);
  if constexpr (std::is_floating_point_v<T>) {
    return detail::builtin<detail::Code::fabs, T>(x);
  } else {
    if constexpr (detail::MayCount<T>) {
      const detail::Provenance& count = detail::Access::provenance(value);
      return detail::like<X>(detail::regarded_as(
          detail::by_reading(
              count, detail::Access::traced(value), [&] { return Value<T>(value); },
              [&] { return detail::convert_bits<T>(abs(detail::as_signed(value))); }),
          count));
    } else {
      return detail::like<X>(select(value < constant(0), -value, value));
    }
  }
}

#define CLFOLD_EXACT_FUNCTION(name)                   \
  template <detail::RealArgument X>                   \
  auto name(const X& x) {                             \
    using T = detail::CommonReal<X>;                  \
    return detail::builtin<detail::Code::name, T>(x); \
  }
/// The correctly rounded square root, and the four ways to round to a whole number.
CLFOLD_EXACT_FUNCTION(sqrt)
CLFOLD_EXACT_FUNCTION(floor)
CLFOLD_EXACT_FUNCTION(ceil)
CLFOLD_EXACT_FUNCTION(trunc)
CLFOLD_EXACT_FUNCTION(rint)
#undef CLFOLD_EXACT_FUNCTION

/// `a * b + c` with one rounding. Nothing else is ever fused.
template <detail::Numeric A, detail::Numeric B, detail::Numeric C>
auto fma(const A& a, const B& b, const C& c) {
  using T = detail::CommonReal<A, B, C>;
  const auto apply = [&](const auto& left, const auto& right) {
    return detail::builtin<detail::Code::fma, T>(left, right, c);
  };
  if constexpr (std::is_same_v<T, float> && detail::RoundsNumber<A, B>) {
    return detail::with_rounded_number(detail::Code::multiply, a, b, apply);
  } else {
    return apply(a, b);
  }
}

/// The number of one bits in a traced integer.
template <std::integral T>
  requires Scalar<T>
auto popcount(const Value<T>& x) {
  using Unsigned = detail::Common<Value<detail::Bits<T>>>;
  return detail::regarded_as(
      detail::builtin<detail::Code::popcount, Unsigned>(detail::convert<detail::Bits<T>>(x)),
      detail::Provenance::up_to(8 * sizeof(T)));
}

template <Real T>
Mask isnan(const Value<T>& x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <Real T>
Value<T> fabs(const Value<T>& x) {
  return abs(x);
}

template <Real T>
Mask isinf(const Value<T>& x) {
  return abs(x) == constant(std::numeric_limits<T>::infinity());
}

template <Real T>
Mask isfinite(const Value<T>& x) {
  return abs(x) < constant(std::numeric_limits<T>::infinity());
}

}  // namespace clfold
