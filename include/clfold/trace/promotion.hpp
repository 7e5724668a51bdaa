// The type in which mixed operands meet.
#pragma once

#include <type_traits>
#include <utility>

#include "clfold/trace/value.hpp"

namespace clfold::detail {

/// Values meet by the rules of C++. Numbers follow the values, except that a fraction promotes an
/// integer.
template <class... X>
consteval auto find_common() {
  using Everything = decltype((+Element<X>{} + ...));
  using Values = decltype((+std::conditional_t<IsValue<X>, Element<X>, int>{} + ...));
  if constexpr (!(IsValue<X> || ...) ||
                (std::is_integral_v<Values> && std::is_floating_point_v<Everything>)) {
    return Everything{};
  } else {
    return Values{};
  }
}

template <class... X>
using Common = decltype(find_common<X...>());

/// As `Common`, but integers become `double`, as they do in `<cmath>`.
template <class... X>
using CommonReal = std::conditional_t<std::is_floating_point_v<Common<X...>>, Common<X...>, double>;

/// `x` as an operand of type `T`. An integer that `T` cannot hold is refused; an operation that
/// `wraps` asks only that its bits fit.
template <class T, class X>
Value<T> meet(const X& x, bool wraps = false) {
  if constexpr (Number<X> && std::is_integral_v<T>) {
    const auto number = +Access::number(lift(x));
    using Original = std::remove_const_t<decltype(number)>;
    if constexpr (!std::is_same_v<T, Original>) {
      const bool as_signed = std::in_range<std::make_signed_t<Bits<T>>>(number);
      const bool as_unsigned = std::in_range<Bits<T>>(number);
      if (!(as_signed && (wraps || std::is_signed_v<T>)) &&
          !(as_unsigned && (wraps || std::is_unsigned_v<T>))) {
        fail<InvalidArgument>({"the number ", number, " does not fit the ", name_of(type_of<T>),
                               " that it meets; convert the value, as with cast<std::int64_t>"});
      }
    }
  }
  return to_value<T>(x);
}

/// The operands of one of clfold's operators: plain numbers alone are left to C++.
template <class A, class B>
concept Operands = Numeric<A> && Numeric<B> && !(Plain<A> && Plain<B>);
template <class A, class B>
concept IntegerOperands = Operands<A, B> && Integer<A> && Integer<B>;
template <class A, class B>
concept MaskOperands = Logical<A> && Logical<B> && !(Plain<A> && Plain<B>);

/// The type in which `T` adds and multiplies without undefined overflow.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, Bits<T>, T>;

}  // namespace clfold::detail
