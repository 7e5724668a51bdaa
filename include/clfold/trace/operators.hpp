// Operators on values and masks, and `select`. Each has one defined result for every input.
#pragma once

#include <type_traits>

#include "clfold/trace/lost_number.hpp"
#include "clfold/trace/promotion.hpp"
#include "clfold/trace/value.hpp"

namespace clfold {
namespace detail {

template <Code code, class A, class B>
auto arithmetic(const A& a, const B& b) {
  using T = CommonFor<code, A, B>;
  if constexpr (RoundsNumber<A, B>) {
    return with_rounded_number(code, a, b, [](const auto& left, const auto& right) {
      return operate<code, T>(meet<T>(left), meet<T>(right));
    });
  } else {
    // A number that only fits without a sign belongs to a hash, whose shifts must not have one.
    constexpr bool wraps = type_of<T> != Type::i64;
    return operate<code, T>(meet<T>(a, wraps), meet<T>(b, wraps));
  }
}

template <Code code, class A, class B>
Mask compare(const A& a, const B& b) {
  const auto watch = []<class V, class N>(const V& value, const N& bound) {
    if constexpr (IsValue<V> && Real<Element<V>> && Number<N> && Real<Element<N>>) {
      if (Access::traced(value))
        refuse_rare_event(Access::typed(value).value, Access::number(lift(bound)));
    }
  };
  watch(a, b);
  watch(b, a);
  using T = Common<A, B>;
  return operate<code, bool>(meet<T>(a), meet<T>(b));
}

/// 1 or 0, in the type that `X` has in arithmetic.
template <class X>
auto as_number(const Mask& mask) {
  using T = Common<X>;
  return operate<Code::select, T>(mask, Value<T>(constant(T{1})), Value<T>(constant(T{0})));
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define CLFOLD_COMPARISON(symbol, code)               \
  template <class A, class B>                         \
    requires detail::Operands<A, B>                   \
  Mask operator symbol(const A& a, const B& b) {      \
    return detail::compare<detail::Code::code>(a, b); \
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

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
/// In arithmetic, a mask is 1 or 0, as a `bool` is.
#define CLFOLD_MASK_ARITHMETIC(symbol)                         \
  template <std::same_as<bool> M, detail::Numeric X>           \
  auto operator symbol(const Value<M>& mask, const X& x) {     \
    return detail::as_number<X>(mask) symbol x;                \
  }                                                            \
  template <std::same_as<bool> M>                              \
  auto operator symbol(const Value<M>& a, const Value<M>& b) { \
    return a symbol detail::as_number<int>(b);                 \
  }
CLFOLD_MASK_ARITHMETIC(+)
CLFOLD_MASK_ARITHMETIC(-)
CLFOLD_MASK_ARITHMETIC(*)
#undef CLFOLD_MASK_ARITHMETIC
// NOLINTEND(bugprone-macro-parentheses)

template <std::same_as<bool> M, detail::Numeric X>
auto operator+(const X& x, const Value<M>& mask) {
  return mask + x;
}
template <std::same_as<bool> M, detail::Numeric X>
auto operator-(const X& x, const Value<M>& mask) {
  return x - detail::as_number<X>(mask);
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
  return detail::operate<detail::Code::bit_not, T>(+a);
}

/// `a` in the lanes where `mask` is set, and `b` elsewhere.
template <detail::Logical M, detail::Numeric A, detail::Numeric B>
auto select(const M& mask, const A& a, const B& b) {
  using T = detail::Common<A, B>;
  return detail::like<M, A, B>(detail::operate<detail::Code::select, T>(
      detail::lift(mask), detail::meet<T>(a), detail::meet<T>(b)));
}

template <detail::Logical M>
Mask select(const M& mask, const Mask& a, const Mask& b) {
  return (mask & a) | ((!mask) & b);
}

namespace detail {

template <Code code, class A, class B>
auto shift(const A& a, const B& count) {
  using T = std::conditional_t<IsValue<A>, Common<A>, CommonFor<code, A, B>>;
  return operate<code, T>(meet<T>(a, true), to_value<T>(count));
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
#define CLFOLD_COMPOUND(symbol, compound)                          \
  template <class T, class B>                                      \
    requires requires(Value<T> a, B b) { a = a symbol b; }         \
  Value<T>& operator compound(Value<T>& a, const B & b) {          \
    return a = a symbol b;                                         \
  }                                                                \
  template <class T, class B>                                      \
  void operator compound(const Value<T>&& /*a*/, const B& /*b*/) { \
    detail::refuse_assignment<B>();                                \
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
