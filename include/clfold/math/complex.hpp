// Division of complex values, and their polar form.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>

#include "clfold/math/inverse_trigonometric.hpp"
#include "clfold/math/roots.hpp"
#include "clfold/math/trigonometric.hpp"
#include "clfold/trace/smoothness.hpp"

namespace clfold {
namespace detail {

/// a b + c d by Kahan's method, which cancellation does not harm.
template <class T>
Value<T> sum_of_products(const Value<T>& a, const Value<T>& b, const Value<T>& c,
                         const Value<T>& d) {
  const Extended<T> second = exact_product(c, d);
  return clfold::fma(a, b, second.high) + second.low;
}

/// A finite number as `fraction` times 2^`exponent`, so that no product leaves the range.
template <class T>
struct Unbounded {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  using F = Format<T>;
  using Exponent = Value<std::make_signed_t<Bits<T>>>;

  static Unbounded of(const Value<T>& x) {
    const Mask tiny = clfold::abs(x) < std::numeric_limits<T>::min();
    const auto bits = bits_of(select(tiny, x * T{F::implicit_bit}, x));
    const auto rest = (bits & (F::sign_bit | F::fraction_mask)) | std::bit_cast<Bits<T>>(T{1});
    const Exponent field = (bits & ~F::sign_bit) >> F::fraction_bits;
    return {
        select(x == T{0}, x, clfold::bit_cast<T>(rest)),
        select(x == T{0}, -8 * F::bias, select(tiny, field - F::fraction_bits, field) - F::bias)};
  }

  /// a b + c d. A product that is too small to matter is not scaled all the way down.
  static Unbounded dot(const Unbounded& a, const Unbounded& b, const Unbounded& c,
                       const Unbounded& d) {
    const Exponent first = a.exponent + b.exponent;
    const Exponent second = c.exponent + d.exponent;
    const Exponent top = max(first, second);
    const auto lowered = [&](const Value<T>& x, const Exponent& own) {
      return x * power(max(own - top, -3 * F::fraction_bits));
    };
    return {sum_of_products(lowered(a.fraction, first), b.fraction, lowered(c.fraction, second),
                            d.fraction),
            top};
  }

  /// Only the last factor can make the quotient denormal.
  [[nodiscard]] Value<T> over(const Unbounded& divisor) const {
    const auto normal = [](const Exponent& n) { return min(max(n, 1 - F::bias), F::bias); };
    const Exponent whole = exponent - divisor.exponent;
    const Exponent last = normal(whole);
    return fraction / divisor.fraction * power(normal(whole - last)) * power(last);
  }

  static Value<T> power(const Exponent& n) {
    return clfold::bit_cast<T>((n + F::bias) << F::fraction_bits);
  }

  Value<T> fraction;
  Exponent exponent;
};

/// (a + b i) / (c + d i). Parts of ordinary size, which are nearly all, need no scaling.
template <class T>
std::array<Value<T>, 2> complex_quotient(const Value<T>& a, const Value<T>& b, const Value<T>& c,
                                         const Value<T>& d) {
  constexpr T safe = static_cast<T>(sizeof(T) == 4 ? 0x1p38 : 0x1p480);
  const auto is_ordinary = [&](const Value<T>& x) {
    return (clfold::abs(x) < safe) & ((clfold::abs(x) > 1 / safe) | (x == T{0}));
  };
  const Value<T> square = sum_of_products(c, c, d, d);
  Variable<T> re(sum_of_products(a, c, b, d) / square);
  Variable<T> im(sum_of_products(b, c, -a, d) / square);
  const Mask ordinary = is_ordinary(a) & is_ordinary(b) & is_ordinary(c) & is_ordinary(d);
  when(!(ordinary & (square > T{0})), [&] {
    using U = Unbounded<T>;
    const std::array parts{U::of(a), U::of(b), U::of(c), U::of(d)};
    const U divisor = U::dot(parts[2], parts[2], parts[3], parts[3]);
    const Mask finite_above = clfold::isfinite(a) & clfold::isfinite(b);
    const Mask finite_below = clfold::isfinite(c) & clfold::isfinite(d);
    const Mask vanishes = finite_above & (clfold::isinf(c) | clfold::isinf(d));
    const Mask by_zero = (c == T{0}) & (d == T{0});
    const auto part = [&](const Value<T>& x, const Value<T>& y, const U& first, const U& second) {
      const Value<T> scaled = U::dot(first, parts[2], second, parts[3]).over(divisor);
      const Value<T> by_finite =
          select(by_zero, x / c, select(finite_above, scaled, x * c + y * d));
      return select(finite_below, by_finite, select(vanishes, T{0}, Format<T>::nan));
    };
    re.set(part(a, b, parts[0], parts[1]));
    im.set(part(b, -a, parts[1], {-parts[0].fraction, parts[0].exponent}));
  });
  return {re.get(), im.get()};
}

/// `x` as an operand of a division in `T`.
template <class T, class X>
ComplexValue<T> to_complex_unless_lost(const X& x) {
  if constexpr (std::is_same_v<T, float> && (Plain<X> || ComplexNumber<X>)) {
    const auto re = static_cast<double>(real_part(x));
    const auto im = static_cast<double>(Access::number(lift(imaginary_part(x))));
    if (const double size = std::max(std::fabs(re), std::fabs(im)); is_lost_in_float(size)) {
      fail<InvalidArgument>({"the number ", decimal(size),
                             " does not fit the complex float that it meets; convert the value, "
                             "as with ComplexValue<double>{z.real(), z.imag()}"});
    }
  }
  return to_complex<T>(x);
}

CLFOLD_REAL_INSTANCES(complex_quotient)

}  // namespace detail

/// Each part is within 5 ulp, and overflows or underflows only if the exact one does.
template <class A, class B>
  requires detail::ComplexOperands<A, B>
auto operator/(const A& a, const B& b) -> detail::ComplexOf<A, B> {
  using T = detail::CommonPart<A, B>;
  if constexpr (detail::Complex<B>) {
    const ComplexValue<T> z = detail::to_complex_unless_lost<T>(a);
    const ComplexValue<T> w = detail::to_complex_unless_lost<T>(b);
    const auto parts = detail::call("complex_divide", detail::Invoke<detail::complex_quotient<T>>{},
                                    z.re, z.im, w.re, w.im);
    return {parts[0], parts[1]};
  } else {
    return {a.real() / b, a.imag() / b};
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define CLFOLD_COMPOUND(symbol, compound)                               \
  template <Real T, class B>                                            \
    requires detail::ComplexOperands<ComplexValue<T>, B>                \
  ComplexValue<T>& operator compound(ComplexValue<T>& a, const B & b) { \
    return a = detail::to_complex<T>(a symbol b);                       \
  }
CLFOLD_COMPOUND(+, +=)
CLFOLD_COMPOUND(-, -=)
CLFOLD_COMPOUND(*, *=)
CLFOLD_COMPOUND(/, /=)
#undef CLFOLD_COMPOUND
// NOLINTEND(bugprone-macro-parentheses)

/// The magnitude, by `hypot`.
template <Real T>
Value<T> abs(const ComplexValue<T>& z) {
  return portable::hypot(z.re, z.im);
}

/// The angle, from -pi to pi.
template <Real T>
Value<T> arg(const ComplexValue<T>& z) {
  return portable::atan2(z.im, z.re);
}

/// The complex value of this magnitude and angle. Plain numbers alone are left to `<complex>`.
template <class A, class B>
  requires detail::Operands<A, B>
auto polar(const A& magnitude, const B& angle) -> detail::ComplexOf<A, B> {
  const Value<detail::CommonReal<A, B>> radians = angle;
  return {magnitude * clfold::cos(radians), magnitude * clfold::sin(radians)};
}

/// e to the power `z`. A part may be finite where e to the power of the real part is not.
template <Real T>
ComplexValue<T> exp(const ComplexValue<T>& z) {
  return detail::with_smoothness(detail::Smoothness::smooth, [&]() -> ComplexValue<T> {
    const Mask great = z.re > constant(sizeof(T) == 4 ? 88 : 709);
    const Value<T> first = clfold::exp(select(great, z.re * constant(0.5), z.re));
    const Value<T> second = select(great, first, constant(1));
    const ComplexValue<T> turned = clfold::polar(first, z.im);
    const Mask stays_real = (z.im == constant(0)) & !clfold::isfinite(first);
    return {turned.re * second, select(stays_real, z.im, turned.im * second)};
  });
}

}  // namespace clfold
