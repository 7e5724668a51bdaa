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

template <class X>
concept WideUnsignedNumber = Number<X> && type_of<Element<X>> == Type::u64;

/// The type of the operation `code`. As in C++, an unsigned 64-bit number makes a signed 64-bit
/// value unsigned, which hashes rely on. A difference with it keeps its sign, as a quotient does.
template <Code code, class A, class B>
using CommonFor = std::conditional_t<type_of<Common<A, B>> == Type::i64 && code != Code::subtract &&
                                         (WideUnsignedNumber<A> || WideUnsignedNumber<B>),
                                     std::uint64_t, Common<A, B>>;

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
                               " that it meets; convert the value, as with cast<std::",
                               number < 0 || as_signed || sizeof(T) < 8 ? "" : "u", "int64_t>"});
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

}  // namespace clfold::detail
