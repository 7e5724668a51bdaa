// Roots, logarithms and powers of complex values. Their cut is the negative real axis, where the
// sign of a zero imaginary part chooses the side.
#pragma once

#include <concepts>
#include <cstdint>
#include <numbers>

#include "clfold/math/complex.hpp"
#include "clfold/math/exact.hpp"
#include "clfold/math/exp_log.hpp"
#include "clfold/math/extended.hpp"

namespace clfold {
namespace detail {

/// A complex value times an even power of two, such that its norm is far inside the range of `T`.
template <class T>
struct RescaledComplex {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  static constexpr int exponent = sizeof(T) == 4 ? 100 : 700;
  static constexpr T root_of_step = static_cast<T>(sizeof(T) == 4 ? 0x1p50 : 0x1p350);
  static constexpr T step = root_of_step * root_of_step;
  static constexpr T safe = static_cast<T>(sizeof(T) == 4 ? 0x1p45 : 0x1p450);

  explicit RescaledComplex(const ComplexValue<T>& z) {
    const Value<T> a = clfold::abs(z.re);
    const Value<T> b = clfold::abs(z.im);
    is_great = (a > constant(safe)) | (b > constant(safe));
    is_small = (a < constant(1 / safe)) & (b < constant(1 / safe));
    value = z * by_size(1 / step, 1, step);
  }

  [[nodiscard]] Value<T> by_size(T great, T usual, T small) const {
    const Value<T> other = select(is_small, Value<T>(constant(small)), constant(usual));
    return select(is_great, constant(great), other);
  }

  Mask is_great;
  Mask is_small;
  ComplexValue<T> value;
};

/// The logarithm of the magnitude. The norm has twice the precision, since it may be near 1.
template <class T>
Value<T> log_of_magnitude(const ComplexValue<T>& z) {
  const RescaledComplex<T> scaled(z);
  const auto& [x, y] = scaled.value;
  const Extended<T> first = exact_product(x, x);
  const Extended<T> sum = extended_sum(first, exact_product(y, y));
  const Extended<T> norm = exact_sum(sum.high, sum.low);
  const Value<T> rest = norm.low / norm.high;
  const Value<T> twice =
      clfold::log(norm.high) + select(norm.high > constant(0), rest, constant(0));
  constexpr auto shift =
      static_cast<T>(RescaledComplex<T>::exponent * std::numbers::ln2_v<long double>);
  const Value<T> finite = clfold::fma(twice, constant(0.5), scaled.by_size(shift, 0, -shift));
  return select(clfold::isinf(z.re) | clfold::isinf(z.im), constant(Format<T>::infinity), finite);
}

template <class T>
ComplexValue<T> whole_power(ComplexValue<T> z, std::uint64_t count) {
  if (count == 0) return {constant(1), constant(0)};
  for (; count % 2 == 0; count /= 2) z = z * z;
  ComplexValue<T> power = z;
  while ((count /= 2) != 0) {
    z = z * z;
    if (count % 2 != 0) power = power * z;
  }
  return power;
}

}  // namespace detail

/// The root whose real part is not negative. Each part is within 3 ulp, with C's special cases.
template <Real T>
ComplexValue<T> sqrt(const ComplexValue<T>& z) {
  using namespace detail;
  const Value<T> side = portable::copysign(Value<T>(constant(1)), z.im);
  return with_smoothness(Smoothness::smooth, [&]() -> ComplexValue<T> {
    constexpr T unit = RescaledComplex<T>::root_of_step;
    const RescaledComplex<T> scaled(z);
    const auto& [x, y] = scaled.value;
    const Mask is_left = z.re < constant(0);
    const Value<T> radius = clfold::sqrt(clfold::fma(x, x, y * y));
    const Value<T> root = clfold::sqrt((select(is_left, -x, x) + radius) * constant(0.5));
    const Mask is_steep = clfold::isinf(z.im);
    const Value<T> infinity = constant(Format<T>::infinity);
    const Value<T> greater =
        select(is_steep | clfold::isinf(z.re), infinity, root * scaled.by_size(unit, 1, 1 / unit));
    const Value<T> quotient = z.im / (greater + greater);
    const Value<T> lesser = select(is_steep | (greater == constant(0)), z.im, quotient);
    return {select(is_left, lesser * side, greater), select(is_left, greater * side, lesser)};
  });
}

/// The natural logarithm, whose imaginary part is `arg(z)`.
template <Real T>
ComplexValue<T> log(const ComplexValue<T>& z) {
  return {detail::with_smoothness(detail::Smoothness::smooth,
                                  [&] { return detail::log_of_magnitude(z); }),
          clfold::arg(z)};
}

/// `exp(w * log(z))`, where either may be real. A plain integer `w` is done by multiplications.
template <class A, class B>
  requires detail::ComplexOperands<A, B>
auto pow(const A& z, const B& w) -> detail::ComplexOf<A, B> {
  using namespace detail;
  using T = CommonPart<A, B>;
  const ComplexValue<T> base = to_complex_unless_lost<T>(z);
  if constexpr (std::integral<B>) {
    const auto count = static_cast<std::uint64_t>(+w);
    if (std::cmp_greater_equal(+w, 0)) return whole_power(base, count);
    return whole_power(T{1} / base, 0 - count);
  } else {
    const ComplexValue<T> exponent = to_complex<T>(w);
    const ComplexValue<T> logarithm = clfold::log(base);
    const ComplexValue<T> power =
        clfold::exp(Complex<B> ? exponent * logarithm : exponent.re * logarithm);
    return with_smoothness(Smoothness::smooth, [&]() -> ComplexValue<T> {
      const Mask is_finite = clfold::isfinite(logarithm.re);
      const Mask vanishes = (base == constant(0)) & (exponent.re > constant(0));
      // The first power of 0 is the only one that has a slope.
      const ComplexValue<T> of_zero = select(exponent == constant(1), base, constant(0));
      const ComplexValue<T> usual = select(vanishes, of_zero, power);
      return select((!is_finite) & (exponent == constant(0)), constant(1), usual);
    });
  }
}

}  // namespace clfold
