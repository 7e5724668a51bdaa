// The complementary error function, and the normal distribution function and its inverse.
#pragma once

#include <numbers>

#include "clfold/math/arithmetic.hpp"
#include "clfold/math/coefficients.hpp"
#include "clfold/math/exp_log.hpp"

namespace clfold {
namespace detail {

/// exp(a^2) erfc(a), for `a` from 0 to `erfc_limit`, in Shepherd and Laframboise's variables. One
/// division serves two quotients, and each is then corrected by its residual.
template <class T>
Value<T> scaled_erfc(const Value<T>& a) {
  using C = Coefficients<T>;
  const Value<T> first = a + C::erfc_pivot;
  const Value<T> second = clfold::fma(a, T{2}, T{1});
  const Value<T> inverse = T{1} / (first * second);

  const Value<T> over_first = inverse * second;
  const Value<T> rough_u = a * over_first;
  const Value<T> u = clfold::fma(clfold::fma(-rough_u, a, clfold::fma(rough_u, -C::erfc_pivot, a)),
                                 over_first, rough_u);
  const Value<T> excess = u * polynomial(u - T{0.5}, C::erfc);

  const Value<T> over_second = inverse * first;
  const Value<T> rough = clfold::fma(excess, over_second, over_second);
  return clfold::fma((clfold::fma(a * T{-2}, rough, T{1}) - rough) + excess, over_second, rough);
}

/// erfc(x), or with `Normal` erfc(-x / sqrt 2) / 2. The square in the exponent is taken exactly and
/// from `x` itself, since its error becomes the relative error of the result.
template <bool Normal, class T>
Value<T> gaussian_integral(const Value<T>& x) {
  constexpr T stretch = Normal ? std::numbers::sqrt2_v<T> : 1;
  constexpr T limit = Coefficients<T>::erfc_limit * stretch;
  const Value<T> magnitude = clfold::abs(x);
  const Value<T> size = select(magnitude > limit, limit, magnitude);
  const Extended<T> exponent = exact_product(Normal ? size * T{-0.5} : -size, size);
  const ExpReduction<T> reduction(exponent.high);
  const Value<T> factor = Normal ? scaled_erfc(size * (stretch / 2)) * T{0.5} : scaled_erfc(size);
  const Value<T> tail = reduction.scale(factor * exp_reduced_precisely(reduction, exponent.low));
  return Normal ? select(x > T{0}, T{1} - tail, tail) : select(x < T{0}, T{2} - tail, tail);
}

/// The magnitude of the deviate that leaves the small probability `tail` beyond it.
template <class T>
Value<T> tail_deviate(const Value<T>& tail) {
  using C = Coefficients<T>;
  const Value<T> square = clfold::log(tail) * T{-2};
  const Value<T> root = clfold::sqrt(square);
  const Value<T> excess = polynomial(log_of_normal(square) - C::tail_centre, C::inverse_tail);
  return select(tail == T{0}, Format<T>::infinity, clfold::fma(root, excess, root));
}

/// The centre, in Giles's variable w, covers more than 99.6% of uniform arguments.
template <class T>
Value<T> inverse_normal_cdf_of(const Value<T>& p) {
  using C = Coefficients<T>;
  const Value<T> centred = clfold::fma(p, T{2}, T{-1});
  const Value<T> spread = clfold::fma(-p, p, p) * T{4};
  // Outside (0, 1), and for NaN, the tail's logarithm gives the answer.
  const Value<T> w = select(spread > T{0}, -log_of_normal(spread), Format<T>::infinity);
  const Value<T> central = centred * polynomial(w - C::central_limit / 2, C::inverse_central);
  Variable<T> deviate(central);
  when(w > C::central_limit, [&] {
    deviate.set(flip_sign(tail_deviate(select(p > T{0.5}, T{1} - p, p)), bits_of(centred)));
  });
  return deviate.get();
}

CLFOLD_REAL_INSTANCES(gaussian_integral, false)
CLFOLD_REAL_INSTANCES(gaussian_integral, true)
CLFOLD_REAL_INSTANCES(inverse_normal_cdf_of)

}  // namespace detail

/// The complementary error function, 1 - erf(x), within 4 ulp.
template <detail::RealArgument X>
auto erfc(const X& x) {
  return detail::real_function<detail::gaussian_integral<false, detail::CommonReal<X>>>("erfc", x);
}

/// The probability that a standard normal variate is below `x`, within 4 ulp.
template <detail::RealArgument X>
auto normal_cdf(const X& x) {
  using T = detail::CommonReal<X>;
  return detail::real_function<detail::gaussian_integral<true, T>>("normal_cdf", x);
}

/// The `x` at which `normal_cdf(x)` is `p`, within 4 ulp. It is NaN outside [0, 1].
template <detail::RealArgument X>
auto inverse_normal_cdf(const X& p) {
  using T = detail::CommonReal<X>;
  return detail::real_function<detail::inverse_normal_cdf_of<T>>("inverse_normal_cdf", p);
}

}  // namespace clfold
