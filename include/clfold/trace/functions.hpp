// Conversions and the exactly rounded functions on values. They take plain numbers too.
#pragma once

#include <algorithm>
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

namespace detail {

/// A floating value as the nearest integer of type `T` towards 0, and NaN as 0.
template <class T, class U>
Value<T> saturated(const Value<U>& value) {
  constexpr T low = std::numeric_limits<T>::min();
  constexpr T high = std::numeric_limits<T>::max();
  constexpr T half = high / 2 + 1;
  const Mask above = value >= constant(2 * static_cast<U>(half));
  const Mask inside = (value >= constant(static_cast<U>(low))) & !above;
  const Value<T> whole = convert<T>(select(inside, value, constant(0)));
  const Mask below = value < constant(static_cast<U>(low));
  return convert<T>(select(above, constant(high), select(below, constant(low), whole)));
}

}  // namespace detail

/// Converts as C++ does. A floating value that an integer cannot hold saturates, and NaN is a
/// fault. A mask becomes 1 or 0.
template <Scalar T, class X>
  requires detail::Numeric<X> || detail::Logical<X>
auto cast(const X& x) {
  using namespace detail;
  using U = Element<X>;
  const Value<U> value = lift(x);
  if constexpr (std::is_same_v<U, bool>) {
    return like<X>(convert<T>(select(value, constant(T{1}), constant(T{0}))));
  } else if constexpr (std::is_floating_point_v<U> && std::is_integral_v<T>) {
    const Mask is_number = value == value;  // NOLINT(misc-redundant-expression)
    if constexpr (Number<X>) {
      if (!number_of(is_number)) fail<MapFault>({"the map casts NaN to an integer"});
    }
    return like<X>(guarded(saturated<T>(value), is_number, value, "casts NaN to an integer"));
  } else if constexpr (type_of<T> == Type::i64 && type_of<U> == Type::i64) {
    return like<X>(Access::traced(value) ? value_at<T>(node_of(value)) : convert<T>(value));
  } else {
    return like<X>(convert<T>(value));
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
  } else if constexpr (std::is_unsigned_v<T>) {
    return detail::like<X>(value);
  } else {
    const detail::Range given = detail::range_of(value);
    if (given.is_natural()) return detail::like<X>(value);
    const Value<T> size = select(value < constant(0), -value, value);
    return detail::like<X>(detail::within(size, {0, std::max(-given.low, given.high), true}));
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

/// The number of one bits in a traced integer, as an `int`.
template <std::integral T>
  requires Scalar<T>
auto popcount(const Value<T>& x) {
  using Promoted = detail::Common<Value<detail::Bits<T>>>;  // An `int`, for a narrow type.
  const auto count =
      detail::builtin<detail::Code::popcount, Promoted>(detail::convert<detail::Bits<T>>(x));
  return detail::convert<int>(count);
}

/// The remainder of `i / n` that lies from 0 to `n - 1`, for a periodic grid. `n` is above 0.
template <detail::Integer I, detail::Integer N>
  requires detail::IsValue<I> || detail::IsValue<N>
auto wrap(const I& i, const N& n) {
  using namespace detail;
  using T = Common<I, N>;
  const Value<T> period = meet<T>(n);
  const Range by = range_of(period);
  if (Number<N> && by.low <= 0)
    fail<InvalidArgument>({"wrap needs a period above 0, not ", Access::number(period)});
  const Range given = range_of(meet<T>(i));
  const auto remainder = [&]() -> Value<T> {
    const WithoutChecks checked_below;
    // A neighbour on the grid needs no division.
    if (given.low < -by.low || given.high >= 2 * by.low || by.low <= 0) return i % n;
    return select(i < n, i, i - n);
  };
  const Value<T> rest = remainder();
  const Value<T> wrapped = select(rest < constant(0), rest + period, rest);
  if (by.low > 0) return within(wrapped, {0, by.high - 1});
  return guarded(wrapped, period > constant(0), period, "wraps an index with the period $number");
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
