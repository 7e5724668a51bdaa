// Operators on values and masks, and `select`. Each has one defined result for every input.
#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <type_traits>

#include "clfold/trace/promotion.hpp"
#include "clfold/trace/value.hpp"

namespace clfold {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define CLFOLD_COMPARISON(r, data, symbol)                                                      \
  template <class A, class B>                                                                   \
    requires detail::Operands<A, B>                                                             \
  Mask operator symbol(const A& a, const B& b) {                                                \
    using T = detail::Common<A, B>;                                                             \
    return detail::operate<bool>(                                                               \
        detail::Code::compare, BOOST_PP_STRINGIZE(symbol), [](T x, T y) { return x symbol y; }, \
                                                  detail::meet<T>(a), detail::meet<T>(b));      \
  }
BOOST_PP_SEQ_FOR_EACH(CLFOLD_COMPARISON, ~, (<)(<=)(>)(>=)(==)(!=))
#undef CLFOLD_COMPARISON

#define CLFOLD_WRAPPING(code, Concept, symbol)                               \
  template <class A, class B>                                                \
    requires detail::Concept<A, B>                                           \
  auto operator symbol(const A& a, const B& b) {                             \
    using T = detail::Common<A, B>;                                          \
    using W = detail::Wrapping<T>;                                           \
    return detail::operate<T>(                                               \
        detail::Code::code, #symbol,                                         \
        [](T x, T y) { return static_cast<W>(x) symbol static_cast<W>(y); }, \
        detail::meet<T>(a, true), detail::meet<T>(b, true));                 \
  }
CLFOLD_WRAPPING(arithmetic, Operands, +)
CLFOLD_WRAPPING(arithmetic, Operands, -)
CLFOLD_WRAPPING(arithmetic, Operands, *)
CLFOLD_WRAPPING(bitwise, IntegerOperands, &)
CLFOLD_WRAPPING(bitwise, IntegerOperands, |)
CLFOLD_WRAPPING(bitwise, IntegerOperands, ^)
#undef CLFOLD_WRAPPING

// Both sides are always evaluated.
#define CLFOLD_LOGIC(symbol, bitwise_symbol)                                                 \
  template <class A, class B>                                                                \
    requires detail::MaskOperands<A, B>                                                      \
  Mask operator symbol(const A& a, const B& b) {                                             \
    return detail::operate<bool>(                                                            \
        detail::Code::bitwise, #bitwise_symbol,                                              \
        [](bool x, bool y) { return (int{x} bitwise_symbol int{y}) != 0; }, detail::lift(a), \
        detail::lift(b));                                                                    \
  }
CLFOLD_LOGIC(&, &)
CLFOLD_LOGIC(&&, &)
CLFOLD_LOGIC(|, |)
CLFOLD_LOGIC(||, |)
CLFOLD_LOGIC(^, ^)
#undef CLFOLD_LOGIC
// NOLINTEND(bugprone-macro-parentheses)

template <std::same_as<bool> T>
Mask operator!(const Value<T>& mask) {
  return detail::operate<bool>(detail::Code::invert, nullptr, [](bool x) { return !x; }, mask);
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
    return detail::operate<T>(detail::Code::negate, nullptr, [](T x) { return -x; }, a);
  }
}

template <std::integral U>
  requires Scalar<U>
auto operator~(const Value<U>& a) {
  using T = detail::Common<Value<U>>;
  return detail::operate<T>(detail::Code::invert, nullptr, [](T x) { return ~x; }, +a);
}

/// `a` in the lanes where `mask` is set, and `b` elsewhere.
template <detail::Logical M, detail::Numeric A, detail::Numeric B>
auto select(const M& mask, const A& a, const B& b) {
  using T = detail::Common<A, B>;
  return detail::like<M, A, B>(detail::operate<T>(
      detail::Code::select, nullptr, [](bool m, T x, T y) { return m ? x : y; }, detail::lift(mask),
      detail::meet<T>(a), detail::meet<T>(b)));
}

template <detail::Logical M>
Mask select(const M& mask, const Mask& a, const Mask& b) {
  return (mask & a) | ((!mask) & b);
}

namespace detail {

template <bool Left, class A, class B>
auto shift(const A& a, const B& count) {
  using T = std::conditional_t<IsValue<A>, Common<A>, Common<A, B>>;
  const auto host = [](T x, T n) {
    const auto by = static_cast<unsigned>(n) % (8 * sizeof(T));
    return Left ? static_cast<T>(static_cast<Bits<T>>(x) << by) : static_cast<T>(x >> by);
  };
  return operate<T>(Code::shift, Left ? "<<" : ">>", host, meet<T>(a, true), to_value<T>(count));
}

}  // namespace detail

/// The count is taken modulo the number of bits.
template <class A, class B>
  requires detail::IntegerOperands<A, B>
auto operator<<(const A& a, const B& count) {
  return detail::shift<true>(a, count);
}

template <class A, class B>
  requires detail::IntegerOperands<A, B>
auto operator>>(const A& a, const B& count) {
  return detail::shift<false>(a, count);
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
