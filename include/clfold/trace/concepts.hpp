// The kinds of operand in a map: plain numbers, constants, values and masks.
#pragma once

#include <concepts>
#include <type_traits>

#include "clfold/core/scalar.hpp"

namespace clfold {

template <class T>
  requires Scalar<T> || std::same_as<T, bool>
class Value;

/// The result of a comparison. It has no conversion to `bool`; choose with `select`.
using Mask = Value<bool>;

/// A number that is written into the source. Make one with `constant`.
template <Scalar T>
struct Constant {
  T number;
};

/// Writes `number` into the source, where any other number would travel as a kernel argument. The
/// compiler can then exploit it, but each new value builds a new program.
template <Scalar T>
constexpr Constant<T> constant(T number) {
  return {number};
}

namespace detail {

template <class X>
struct Traits {
  static constexpr bool is_value = false;
  static constexpr bool is_constant = false;
  using Element = std::conditional_t<std::is_same_v<X, long double>, double, X>;
};
template <class T>
struct Traits<Value<T>> {
  static constexpr bool is_value = true;
  static constexpr bool is_constant = false;
  using Element = T;
};
template <class T>
struct Traits<Constant<T>> {
  static constexpr bool is_value = false;
  static constexpr bool is_constant = true;
  using Element = T;
};

/// The scalar type of a number, constant or value.
template <class X>
using Element = typename Traits<X>::Element;

template <class X>
concept IsValue = Traits<X>::is_value;
template <class X>
concept Plain = std::is_arithmetic_v<X>;
template <class X>
concept Number = Plain<X> || Traits<X>::is_constant;
template <class X>
concept Numeric = Number<X> || (IsValue<X> && !std::same_as<X, Mask>);
template <class X>
concept Integer = Numeric<X> && std::integral<Element<X>>;
template <class X>
concept Logical = std::same_as<X, Mask> || std::same_as<X, bool>;

}  // namespace detail
}  // namespace clfold
