// Operators on values and masks, and `select`. Each has one defined result for every input.
#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <type_traits>

#include "clfold/trace/lost_number.hpp"
#include "clfold/trace/promotion.hpp"
#include "clfold/trace/value.hpp"

namespace clfold {
namespace detail {

template <class T, class Host>
Mask compare(const char* symbol, Host host, const Value<T>& a, const Value<T>& b) {
  const auto as_given = [&] { return operate<bool>(Code::compare, symbol, host, a, b); };
  if constexpr (MayCount<T>) {
    if (symbol[0] == '<' || symbol[0] == '>') {
      return by_reading(either(Access::provenance(a), Access::provenance(b)),
                        Access::traced(a) || Access::traced(b), as_given, [&] {
                          const auto left = as_signed(a);
                          return operate<bool>(Code::compare, symbol, host, left, as_signed(b));
                        });
    }
  }
  return as_given();
}

template <class T, class Host>
Value<T> wrapping(Code code, const char* symbol, Host host, const Value<T>& a, const Value<T>& b) {
  return derived(operate<T>(code, symbol, host, a, b), symbol, a, b);
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define CLFOLD_COMPARISON(r, data, symbol)                                     \
  template <class A, class B>                                                  \
    requires detail::Operands<A, B>                                            \
  Mask operator symbol(const A& a, const B& b) {                               \
    using T = detail::Common<A, B>;                                            \
    return detail::compare(                                                    \
        BOOST_PP_STRINGIZE(symbol), [](auto x, auto y) { return x symbol y; }, \
                           detail::meet<T>(a, detail::is_count(b)),            \
                           detail::meet<T>(b, detail::is_count(a)));           \
  }
BOOST_PP_SEQ_FOR_EACH(CLFOLD_COMPARISON, ~, (<)(<=)(>)(>=)(==)(!=))
#undef CLFOLD_COMPARISON

#define CLFOLD_WRAPPING(code, Concept, symbol)                                 \
  template <class A, class B>                                                  \
    requires detail::Concept<A, B>                                             \
  auto operator symbol(const A& a, const B& b) {                               \
    using T = detail::Common<A, B>;                                            \
    using W = detail::Wrapping<T>;                                             \
    const auto apply = [](const auto& left, const auto& right) {               \
      return detail::wrapping(                                                 \
          detail::Code::code, #symbol,                                         \
          [](T x, T y) { return static_cast<W>(x) symbol static_cast<W>(y); }, \
          detail::meet<T>(left, true), detail::meet<T>(right, true));          \
    };                                                                         \
    if constexpr (detail::RoundsNumber<A, B>) {                                \
      return detail::with_rounded_number(#symbol[0], a, b, apply);             \
    } else {                                                                   \
      return apply(a, b);                                                      \
    }                                                                          \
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
  const auto host = [](T x) { return ~x; };
  return detail::derived(detail::operate<T>(detail::Code::invert, nullptr, host, +a), "~", +a,
                         Value<T>{});
}

/// `a` in the lanes where `mask` is set, and `b` elsewhere.
template <detail::Logical M, detail::Numeric A, detail::Numeric B>
auto select(const M& mask, const A& a, const B& b) {
  using T = detail::Common<A, B>;
  const Value<T> first = detail::meet<T>(a, detail::is_count(b));
  const Value<T> second = detail::meet<T>(b, detail::is_count(a));
  Value<T> chosen = detail::operate<T>(
      detail::Code::select, nullptr, [](bool m, T x, T y) { return m ? x : y; }, detail::lift(mask),
      first, second);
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

template <bool Left, class A, class B>
auto shift(const A& a, const B& count) {
  using T = std::conditional_t<IsValue<A>, Common<A>, Common<A, B>>;
  const auto host = [](T x, T n) {
    const auto by = static_cast<unsigned>(n) % (8 * sizeof(T));
    return Left ? static_cast<T>(static_cast<Bits<T>>(x) << by) : static_cast<T>(x >> by);
  };
  Value<T> by = to_value<T>(count);
  if constexpr (MayCount<T>) Access::provenance(by) = provenance_in<T>(count);
  return wrapping(Code::shift, Left ? "<<" : ">>", host, meet<T>(a, true), by);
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
