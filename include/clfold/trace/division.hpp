// `/` and `%` on values.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "clfold/trace/operators.hpp"

namespace clfold {
namespace detail {

/// Hardware traps on a zero divisor and on the least integer over -1, so those lanes divide by 1.
template <bool Quotient, class T>
Value<T> divide_integers(const Value<T>& a, const Value<T>& b) {
  const auto unchecked = [&](const Value<T>& divisor) {
    return operate<(Quotient ? Code::divide : Code::remainder), T>(a, divisor);
  };
  const Mask by_zero = b == constant(0);
  if constexpr (std::is_signed_v<T>) {
    const Mask by_minus_one = b == constant(-1);
    const Value<T> result = unchecked(select(by_zero | by_minus_one, constant(T{1}), b));
    if constexpr (!Quotient) return select(by_zero, a, result);
    return select(by_zero, constant(0), select(by_minus_one, -a, result));
  } else {
    const Value<T> result = unchecked(select(by_zero, constant(T{1}), b));
    return select(by_zero, Quotient ? Value<T>(constant(0)) : a, result);
  }
}

/// A number as a node, so that the device's compiler sees how its halves come about.
template <class U>
Value<U> as_node(U number) {
  return value_at<U>(node_of(lift(number)));
}

/// The upper half of the double-length product.
template <class U>
Value<U> multiply_high(const Value<U>& a, const Value<U>& b) {
  const auto half = constant(32);
  if constexpr (sizeof(U) == 4) {
    return convert<U>(convert<std::uint64_t>(a) * convert<std::uint64_t>(b) >> half);
  } else {
    const auto low = [](const Value<U>& x) { return x & constant(0xFFFFFFFFU); };
    const Value<U> middle = (a >> half) * low(b) + (low(a) * low(b) >> half);
    const Value<U> other = low(a) * (b >> half) + low(middle);
    return (a >> half) * (b >> half) + (middle >> half) + (other >> half);
  }
}

/// Granlund and Montgomery's division by multiplying. No processor divides vectors of integers.
template <class T>
Value<T> divide_by_number(const Value<T>& a, T divisor) {
  using U = Bits<T>;
  constexpr int bits = 8 * sizeof(T);
  const U size = (divisor < T{0}) ? 0 - static_cast<U>(divisor) : static_cast<U>(divisor);
  const int length = static_cast<int>(std::bit_width(size - 1));
  // The long division of (2^length - size) 2^bits by size.
  U rest = (length == bits ? 0 : U{1} << length) - size;
  U multiplier = 0;
  for (int bit = 0; bit < bits; ++bit) {
    const bool fits = rest >= size - rest;
    multiplier = 2 * multiplier + (fits ? 1 : 0);
    rest = fits ? rest - (size - rest) : 2 * rest;
  }
  const Mask negative = a < constant(0);
  const Value<U> x = convert<U>(std::is_signed_v<T> ? select(negative, -a, a) : a);
  const Value<U> high = multiply_high(x, as_node<U>(multiplier + 1));
  const Value<T> quotient =
      convert<T>((high + ((x - high) >> smaller(length, 1))) >> larger(length - 1, 0));
  return std::is_signed_v<T> ? select(negative ^ (divisor < T{0}), -quotient, quotient) : quotient;
}

/// `by_number` says that `b` was a plain number.
template <bool Quotient, class T>
Value<T> divide_as_given(const Value<T>& a, const Value<T>& b, bool by_number) {
  if (!by_number || !Access::traced(a)) return divide_integers<Quotient>(a, b);
  const Value<T> quotient = divide_by_number(a, Access::number(b));
  return Quotient ? quotient : a - quotient * b;
}

template <bool Quotient, class T, class A, class B>
Value<T> divide_integer_by(const A& dividend, const B& divisor) {
  if constexpr (Number<B>) {
    if (Access::number(lift(divisor)) == 0)
      fail<InvalidArgument>({"an integer is divided by zero"});
  }
  const Value<T> a = meet<T>(dividend, is_count(divisor));
  const Value<T> b = meet<T>(divisor, is_count(dividend));
  const auto as_given = [&] {
    return divide_as_given<Quotient>(regarded_as(a), regarded_as(b), Plain<B>);
  };
  if constexpr (MayCount<T>) {
    // `(i - 1) % 8` has always wrapped round to 7.
    if (!Quotient && Number<B> && std::has_single_bit(Bits<T>{Access::number(b)}) &&
        !Access::provenance(b).negative) {
      return derived(as_given(), Code::bit_and, a, b);
    }
    const Value<T> result = by_reading(
        either(Access::provenance(a), Access::provenance(b)),
        Access::traced(a) || Access::traced(b), as_given, [&] {
          const auto left = as_signed(a);
          return convert_bits<T>(divide_as_given<Quotient>(left, as_signed(b), Plain<B>));
        });
    return derived(result, Quotient ? Code::divide : Code::remainder, a, b);
  } else {
    return as_given();
  }
}

}  // namespace detail

/// An integer over a traced zero gives 0.
template <class A, class B>
  requires detail::Operands<A, B>
auto operator/(const A& a, const B& b) {
  using T = detail::Common<A, B>;
  if constexpr (std::is_integral_v<T>) {
    return detail::divide_integer_by<true, T>(a, b);
  } else {
    return detail::arithmetic<detail::Code::divide>(a, b);
  }
}

/// The remainder by a traced zero is `a`.
template <class A, class B>
  requires detail::IntegerOperands<A, B>
auto operator%(const A& a, const B& b) {
  using T = detail::Common<A, B>;
  return detail::divide_integer_by<false, T>(a, b);
}

}  // namespace clfold
