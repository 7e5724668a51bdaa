// The complex value of maps, and the arithmetic on it that needs no library function.
#pragma once

#include <type_traits>

#include "clfold/core/std_complex.hpp"
#include "clfold/trace/functions.hpp"

namespace clfold {

/// One element's worth of a `std::complex<T>`. It is a struct of two values, so it can be a state.
template <Real T>
struct ComplexValue {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  Value<T> re;
  Value<T> im;

  [[nodiscard]] Value<T> real() const { return re; }
  [[nodiscard]] Value<T> imag() const { return im; }
};

template <detail::Numeric A, detail::Numeric B>
ComplexValue(A, B) -> ComplexValue<detail::CommonReal<A, B>>;

namespace detail {

template <class X>
inline constexpr bool is_complex_value = false;
template <class T>
inline constexpr bool is_complex_value<ComplexValue<T>> = true;

template <class X>
concept Complex = is_complex_value<X> || ComplexNumber<X>;

/// Plain numbers alone are left to `<complex>`. The cast makes this one constraint: to order `==`
/// and its reverse, Clang 22 would otherwise expand the terms without end.
template <class A, class B>
concept ComplexOperands = static_cast<bool>((is_complex_value<A> && (Complex<B> || Numeric<B>)) ||
                                            (is_complex_value<B> && (Complex<A> || Numeric<A>)) ||
                                            (ComplexNumber<A> && IsValue<B> && Numeric<B>) ||
                                            (ComplexNumber<B> && IsValue<A> && Numeric<A>));

template <class X>
auto real_part(const X& x) {
  if constexpr (Complex<X>) {
    return x.real();
  } else {
    return x;
  }
}

template <class X>
auto imaginary_part(const X& x) {
  if constexpr (Complex<X>) {
    return x.imag();
  } else {
    return constant(0);
  }
}

/// The type in which the parts of these operands meet.
template <class... X>
using CommonPart = CommonReal<decltype(real_part(std::declval<X>()))...>;

/// Clang forms a function's return type before it checks the constraints, so this has its own.
template <class... X>
  requires((Complex<X> || Numeric<X>) && ...)
struct CommonComplex {
  using type = ComplexValue<CommonPart<X...>>;
};
template <class A, class B>
using ComplexOf = typename CommonComplex<A, B>::type;

template <class T, class X>
ComplexValue<T> to_complex(const X& x) {
  return {cast<T>(lift(real_part(x))), cast<T>(lift(imaginary_part(x)))};
}

}  // namespace detail

// A real operand has no imaginary part, not even a zero that would turn an infinity into NaN.

template <class A, class B>
  requires detail::ComplexOperands<A, B>
auto operator+(const A& a, const B& b) -> detail::ComplexOf<A, B> {
  if constexpr (!detail::Complex<A>) {
    return {a + b.real(), b.imag()};
  } else if constexpr (!detail::Complex<B>) {
    return {a.real() + b, a.imag()};
  } else {
    return {a.real() + b.real(), a.imag() + b.imag()};
  }
}

template <class A, class B>
  requires detail::ComplexOperands<A, B>
auto operator-(const A& a, const B& b) -> detail::ComplexOf<A, B> {
  if constexpr (!detail::Complex<A>) {
    return {a - b.real(), -b.imag()};
  } else if constexpr (!detail::Complex<B>) {
    return {a.real() - b, a.imag()};
  } else {
    return {a.real() - b.real(), a.imag() - b.imag()};
  }
}

/// Four products and two sums, none of them fused.
template <class A, class B>
  requires detail::ComplexOperands<A, B>
auto operator*(const A& a, const B& b) -> detail::ComplexOf<A, B> {
  if constexpr (!detail::Complex<A>) {
    return {a * b.real(), a * b.imag()};
  } else if constexpr (!detail::Complex<B>) {
    return {a.real() * b, a.imag() * b};
  } else {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }
}

template <class A, class B>
  requires detail::ComplexOperands<A, B>
Mask operator==(const A& a, const B& b) {
  return (detail::real_part(a) == detail::real_part(b)) &
         (detail::lift(detail::imaginary_part(a)) == detail::imaginary_part(b));
}

template <class A, class B>
  requires detail::ComplexOperands<A, B>
Mask operator!=(const A& a, const B& b) {
  return !operator==(a, b);
}

template <Real T>
ComplexValue<T> operator+(const ComplexValue<T>& z) {
  return z;
}

template <Real T>
ComplexValue<T> operator-(const ComplexValue<T>& z) {
  return {-z.re, -z.im};
}

/// The complex conjugate.
template <Real T>
ComplexValue<T> conj(const ComplexValue<T>& z) {
  return {z.re, -z.im};
}

/// The square of the magnitude, as in `<complex>`.
template <Real T>
Value<T> norm(const ComplexValue<T>& z) {
  return z.re * z.re + z.im * z.im;
}

/// `select` where at least one side is complex.
template <detail::Logical M, class A, class B>
  requires(detail::Complex<A> && (detail::Complex<B> || detail::Numeric<B>)) ||
          (detail::Numeric<A> && detail::Complex<B>)
auto select(const M& mask, const A& a, const B& b) -> detail::ComplexOf<A, B> {
  const auto x = detail::to_complex<detail::CommonPart<A, B>>(a);
  const auto y = detail::to_complex<detail::CommonPart<A, B>>(b);
  return {select(mask, x.re, y.re), select(mask, x.im, y.im)};
}

}  // namespace clfold
