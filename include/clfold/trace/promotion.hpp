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

/// The provenance of `x` as an operand of the unsigned type `T`.
template <MayCount T, class X>
Provenance provenance_in(const X& x) {
  using E = Element<X>;
  if constexpr (Number<X>) {
    const auto number = static_cast<double>(Access::number(lift(x)));
    if (std::fabs(number) > count_ceiling(sizeof(T))) return {};
    return {Provenance::Kind::modest, number < 0, std::fabs(number), number, number};
  } else {
    if constexpr (MayCount<E>) {
      const Provenance& own = Access::provenance(x);
      if (sizeof(E) == sizeof(T) || own.kind == Provenance::Kind::count) return own;
    }
    return {Provenance::Kind::modest, std::is_signed_v<E>, 1,
            static_cast<double>((std::numeric_limits<E>::min)()),
            static_cast<double>((std::numeric_limits<E>::max)())};
  }
}

/// Whether `x` is a count, which may meet a negative number.
template <class X>
bool is_count(const X& x) {
  if constexpr (IsValue<X> && MayCount<Element<X>>) {
    return Access::provenance(x).kind == Provenance::Kind::count;
  } else {
    return false;
  }
}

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
  if constexpr (MayCount<T>) {
    return regarded_as(to_value<T>(x), provenance_in<T>(x));
  } else {
    return to_value<T>(x);
  }
}

/// `result`, with the provenance of the operation `code` on `a` and `b`.
template <class T>
Value<T> derived(Value<T> result, Code code, const Value<T>& a, const Value<T>& b) {
  if constexpr (MayCount<T>) {
    const Provenance& left = Access::provenance(a);
    const Provenance& right = Access::provenance(b);
    Access::provenance(result) = left.is_derived() || right.is_derived()
                                     ? derive(code, left, right, sizeof(T))
                                     : Provenance{};
  }
  return result;
}

/// The operands of one of clfold's operators: plain numbers alone are left to C++.
template <class A, class B>
concept Operands = Numeric<A> && Numeric<B> && !(Plain<A> && Plain<B>);
template <class A, class B>
concept IntegerOperands = Operands<A, B> && Integer<A> && Integer<B>;
template <class A, class B>
concept MaskOperands = Logical<A> && Logical<B> && !(Plain<A> && Plain<B>);

}  // namespace clfold::detail
