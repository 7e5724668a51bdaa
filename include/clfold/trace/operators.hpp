// Operators on values and masks, and `select`. Each has one defined result for every input.
#pragma once

#include <type_traits>

#include "clfold/trace/lost_number.hpp"
#include "clfold/trace/promotion.hpp"
#include "clfold/trace/value.hpp"

namespace clfold {
namespace detail {

template <Code code, class T>
Mask compare(const Value<T>& a, const Value<T>& b) {
  const auto as_given = [&] { return operate<code, bool>(a, b); };
  if constexpr (MayCount<T> && code != Code::equal && code != Code::unequal) {
    return by_reading(either(Access::provenance(a), Access::provenance(b)),
                      Access::traced(a) || Access::traced(b), as_given, [&] {
                        const auto left = as_signed(a);
                        return operate<code, bool>(left, as_signed(b));
                      });
  } else {
    return as_given();
  }
}

template <Code code, class T>
Value<T> wrapping(const Value<T>& a, const Value<T>& b) {
  return derived(operate<code, T>(a, b), code, a, b);
}

template <Code code, class A, class B>
auto arithmetic(const A& a, const B& b) {
  using T = Common<A, B>;
  if constexpr (RoundsNumber<A, B>) {
    return with_rounded_number(code, a, b, [](const auto& left, const auto& right) {
      return wrapping<code>(meet<T>(left, true), meet<T>(right, true));
    });
  } else {
    return wrapping<code>(meet<T>(a, true), meet<T>(b, true));
  }
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define CLFOLD_COMPARISON(symbol, code)                                                  \
  template <class A, class B>                                                            \
    requires detail::Operands<A, B>                                                      \
  Mask operator symbol(const A& a, const B& b) {                                         \
    using T = detail::Common<A, B>;                                                      \
    return detail::compare<detail::Code::code>(detail::meet<T>(a, detail::is_count(b)),  \
                                               detail::meet<T>(b, detail::is_count(a))); \
  }
CLFOLD_COMPARISON(<, less)
CLFOLD_COMPARISON(<=, at_most)
CLFOLD_COMPARISON(>, greater)
CLFOLD_COMPARISON(>=, at_least)
CLFOLD_COMPARISON(==, equal)
CLFOLD_COMPARISON(!=, unequal)
#undef CLFOLD_COMPARISON

#define CLFOLD_ARITHMETIC(symbol, code, Concept)         \
  template <class A, class B>                            \
    requires detail::Concept<A, B>                       \
  auto operator symbol(const A& a, const B& b) {         \
    return detail::arithmetic<detail::Code::code>(a, b); \
  }
CLFOLD_ARITHMETIC(+, add, Operands)
CLFOLD_ARITHMETIC(-, subtract, Operands)
CLFOLD_ARITHMETIC(*, multiply, Operands)
CLFOLD_ARITHMETIC(&, bit_and, IntegerOperands)
CLFOLD_ARITHMETIC(|, bit_or, IntegerOperands)
CLFOLD_ARITHMETIC(^, bit_xor, IntegerOperands)
#undef CLFOLD_ARITHMETIC

// Both sides are always evaluated.
#define CLFOLD_LOGIC(symbol, code)                                                      \
  template <class A, class B>                                                           \
    requires detail::MaskOperands<A, B>                                                 \
  Mask operator symbol(const A& a, const B& b) {                                        \
    return detail::operate<detail::Code::code, bool>(detail::lift(a), detail::lift(b)); \
  }
CLFOLD_LOGIC(&, bit_and)
CLFOLD_LOGIC(&&, bit_and)
CLFOLD_LOGIC(|, bit_or)
CLFOLD_LOGIC(||, bit_or)
CLFOLD_LOGIC(^, bit_xor)
#undef CLFOLD_LOGIC
// NOLINTEND(bugprone-macro-parentheses)

template <std::same_as<bool> T>
Mask operator!(const Value<T>& mask) {
  return detail::operate<detail::Code::mask_not, bool>(mask);
}

/// In a product, a mask is 1 or 0, as a `bool` is.
template <std::same_as<bool> M, detail::Numeric X>
auto operator*(const Value<M>& mask, const X& x) {
  using T = detail::Common<X>;
  const Value<T> one = constant(T{1});
  const Value<T> zero = constant(T{0});
  return detail::operate<detail::Code::select, T>(mask, one, zero) * x;
}
template <std::same_as<bool> M, detail::Numeric X>
auto operator*(const X& x, const Value<M>& mask) {
  return mask * x;
}

template <Scalar U>
auto operator+(const Value<U>& a) {
  return detail::convert<detail::Common<Value<U>>>(a);
}

template <Scalar U>
auto operator-(const Value<U>& a) {
  using T = detail::Common<Value<U>>;
  if constexpr (std::is_integral_v<T>) {
    return constant(0) - a;
  } else {
    return detail::operate<detail::Code::negate, T>(a);
  }
}

template <std::integral U>
  requires Scalar<U>
auto operator~(const Value<U>& a) {
  using T = detail::Common<Value<U>>;
  return detail::derived(detail::operate<detail::Code::bit_not, T>(+a), detail::Code::bit_not, +a,
                         Value<T>{});
}

/// `a` in the lanes where `mask` is set, and `b` elsewhere.
template <detail::Logical M, detail::Numeric A, detail::Numeric B>
auto select(const M& mask, const A& a, const B& b) {
  using T = detail::Common<A, B>;
  const Value<T> first = detail::meet<T>(a, detail::is_count(b));
  const Value<T> second = detail::meet<T>(b, detail::is_count(a));
  // NOLINTNEXTLINE(misc-const-correctness): changed for some types.
  Value<T> chosen = detail::operate<detail::Code::select, T>(detail::lift(mask), first, second);
  if constexpr (detail::MayCount<T>) {
    using detail::Access;
    Access::provenance(chosen) = either(Access::provenance(first), Access::provenance(second));
  }
  return detail::like<M, A, B>(chosen);
}

template <detail::Logical M>
Mask select(const M& mask, const Mask& a, const Mask& b) {
  return (mask & a) | ((!mask) & b);
}

namespace detail {

template <Code code, class A, class B>
auto shift(const A& a, const B& count) {
  using T = std::conditional_t<IsValue<A>, Common<A>, Common<A, B>>;
  // NOLINTNEXTLINE(misc-const-correctness): changed for some types.
  Value<T> by = to_value<T>(count);
  if constexpr (MayCount<T>) Access::provenance(by) = provenance_in<T>(count);
  return wrapping<code>(meet<T>(a, true), by);
}

}  // namespace detail

/// The count is taken modulo the number of bits.
template <class A, class B>
  requires detail::IntegerOperands<A, B>
auto operator<<(const A& a, const B& count) {
  return detail::shift<detail::Code::shift_left>(a, count);
}

template <class A, class B>
  requires detail::IntegerOperands<A, B>
auto operator>>(const A& a, const B& count) {
  return detail::shift<detail::Code::shift_right>(a, count);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define CLFOLD_COMPOUND(symbol, compound)                  \
  template <class T, class B>                              \
    requires requires(Value<T> a, B b) { a = a symbol b; } \
  Value<T>& operator compound(Value<T>& a, const B & b) {  \
    return a = a symbol b;                                 \
  }
CLFOLD_COMPOUND(+, +=)
CLFOLD_COMPOUND(-, -=)
CLFOLD_COMPOUND(*, *=)
CLFOLD_COMPOUND(/, /=)
CLFOLD_COMPOUND(%, %=)
CLFOLD_COMPOUND(&, &=)
CLFOLD_COMPOUND(|, |=)
CLFOLD_COMPOUND(^, ^=)
CLFOLD_COMPOUND(<<, <<=)
CLFOLD_COMPOUND(>>, >>=)
#undef CLFOLD_COMPOUND
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace clfold
