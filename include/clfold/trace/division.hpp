// `/` and `%` on values.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "clfold/trace/checks.hpp"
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
      convert<T>((high + ((x - high) >> std::min(length, 1))) >> std::max(length - 1, 0));
  return std::is_signed_v<T> ? select(negative ^ (divisor < T{0}), -quotient, quotient) : quotient;
}

/// `by_number` says that `b` was a plain number.
template <bool Quotient, class T>
Value<T> divide_as_given(const Value<T>& a, const Value<T>& b, bool by_number) {
  if (!by_number || !Access::traced(a)) return divide_integers<Quotient>(a, b);
  const Value<T> quotient = divide_by_number(a, Access::number(b));
  return Quotient ? quotient : a - quotient * b;
}

/// The same for indices, whose nodes may be unsigned; see expression.hpp.
template <bool Quotient, class T>
Value<T> divide_indices(const Value<T>& a, const Value<T>& b, bool by_number) {
  const auto in = [&]<class U>(U /*type*/) {
    const auto plain = [](const Value<T>& x) {
      return Access::traced(x)
                 ? value_at<U>(Recorder::current().node_of(Access::typed(x).value, type_of<U>))
                 : convert<U>(x);
    };
    const Value<U> dividend = plain(a);
    return divide_as_given<Quotient>(dividend, plain(b), by_number);
  };
  const Type type = unsigned_type_for(Code::divide, Access::typed(a), Access::typed(b));
  if (type == Type::u32) return as_index(in(std::uint32_t{}));
  if (type == Type::u64) return as_index(in(std::uint64_t{}));
  const bool is_index = unsigned_type_for(Code::add, Access::typed(a), Access::typed(b)) != type;
  return is_index ? Value<T>(as_index(convert<std::uint64_t>(in(T{})))) : in(T{});
}

/// A divisor of 0 gives 0 or the dividend.
inline Range range_of_division(bool is_quotient, const Range& a, const Range& b) {
  const bool has_difference = a.has_difference || b.has_difference || a.low < 0 || b.low < 0;
  if (b.low <= 0) return a.low < 0 || b.low < 0 ? Range{} : Range{0, a.high, has_difference};
  const Range rest{std::max(std::min(a.low, 0.0), 1 - b.high),
                   std::min(std::max(a.high, 0.0), b.high - 1), has_difference};
  const Range quotient{std::floor(a.low / (a.low < 0 ? b.low : b.high)),
                       std::floor(std::max(a.high, 0.0) / b.low), has_difference};
  // A rounded quotient can reach the next whole number.
  return (is_quotient ? Range{std::max(quotient.low - 1, std::min(quotient.low, 0.0)),
                              quotient.high, has_difference}
                      : rest)
      .rounded_outward();
}

template <bool Quotient, class T, class A, class B>
Value<T> divide_integer_by(const A& dividend, const B& divisor) {
  if constexpr (Number<B>) {
    if (Access::number(lift(divisor)) == 0)
      fail<InvalidArgument>({"an integer is divided by zero"});
  }
  const Value<T> a = meet<T>(dividend);
  const Value<T> b = meet<T>(divisor);
  const Range by = range_of(b);
  const auto divided = [&] {
    if constexpr (type_of<T> == Type::i64) {
      if (Access::traced(a) || Access::traced(b)) return divide_indices<Quotient>(a, b, Plain<B>);
    }
    return divide_as_given<Quotient>(a, b, Plain<B>);
  };
  const Value<T> result = within(divided(), range_of_division(Quotient, range_of(a), by));
  if (by.low > 0 || by.high < 0 || !Checking::is_on) return result;
  return guarded(result, b != constant(0), a, "divides the integer $number by 0");
}

}  // namespace detail

/// An integer over 0 is a fault.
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

/// Has the sign of `a`, as in C++; see `wrap`.
template <class A, class B>
  requires detail::IntegerOperands<A, B>
auto operator%(const A& a, const B& b) {
  using T = detail::Common<A, B>;
  return detail::divide_integer_by<false, T>(a, b);
}

}  // namespace clfold
