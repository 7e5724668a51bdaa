// The gamma function and the logarithm of its magnitude.
#pragma once

#include <cstddef>

#include "clfold/math/extended.hpp"
#include "clfold/math/logarithms.hpp"
#include "clfold/math/pow.hpp"

namespace clfold {
namespace detail {

/// tgamma(y) / tgamma(2 + y - whole) where `whole` is 2 or more, and below that the magnitude of
/// its inverse. `whole` is the number from 0 to `stirling_limit` nearest to `y`.
template <class T>
Extended<T> gamma_recurrence(const Value<T>& y, const Value<T>& whole) {
  const Value<T> size = clfold::abs(y);
  const Extended<T> square = exact_product(size, select(whole == T{0}, y, T{0}));
  const Extended<T> first = exact_sum(select(whole < T{2}, size, T{1}), square.high);
  Extended<T> product{first.high, first.low + square.low};
  for (int j = 1; j + 2 <= static_cast<int>(Coefficients<T>::stirling_limit); ++j) {
    const auto back = static_cast<T>(j);
    product = extended_product(product, select(whole >= back + 2, y - back, T{1}));
  }
  return product;
}

/// lgamma(2 + e) for |e| <= 1/2.
template <class T>
Extended<T> log_gamma_near_two(const Value<T>& e) {
  using C = Coefficients<T>;
  return extended_product(exact_sum(Value<T>(C::gamma_slope[0]),
                                    clfold::fma(e, polynomial(e, C::log_gamma), C::gamma_slope[1])),
                          e);
}

/// lgamma(y) by Stirling's series.
template <class T>
Extended<T> log_gamma_of_great(const Value<T>& y, const Extended<T>& logarithm,
                               const Value<T>& inverse) {
  using C = Coefficients<T>;
  const Extended<T> factor{logarithm.high - T{1}, logarithm.low};
  const Extended<T> product = extended_product(factor, y);
  const Extended<T> lesser = exact_sum(factor.high * T{-0.5}, Value<T>(C::stirling_term[0]));
  const Extended<T> sum = exact_sum(product.high, lesser.high);
  const Value<T> low = clfold::fma(factor.low, T{-0.5}, lesser.low + C::stirling_term[1]);
  return {sum.high, clfold::fma(inverse, polynomial(inverse * inverse, C::stirling),
                                (product.low + sum.low) + low)};
}

/// lgamma(y) for y >= -1/2, other than 0. Both methods want one logarithm, and share it.
template <class T>
Extended<T> log_gamma_unreflected(const Value<T>& y) {
  const Mask small = y < Coefficients<T>::stirling_limit;
  const Value<T> whole = nearest_whole(clfold::abs(y));
  Variable<T> argument(y);
  Variable<T> argument_low(T{0});
  when(small, [&] {
    const Extended<T> product = gamma_recurrence(y, whole);
    argument.set(product.high);
    argument_low.set(product.low);
  });
  const Extended<T> logarithm = log_extended(argument.get());
  const Value<T> inverse = T{1} / argument.get();

  const Extended<T> great = log_gamma_of_great(y, logarithm, inverse);
  Variable<T> high(great.high);
  Variable<T> low(select(great.high < Format<T>::infinity, great.low, T{0}));
  when(small, [&] {
    // A denormal has no low part, and may have no finite inverse.
    const Value<T> lost = select(argument_low.get() == T{0}, T{0}, argument_low.get() * inverse);
    const Value<T> sign = select(whole < T{2}, T{-1}, T{1});
    const Extended<T> sum = extended_sum(log_gamma_near_two(y - whole),
                                         {logarithm.high * sign, (logarithm.low + lost) * sign});
    high.set(sum.high);
    low.set(sum.low);
  });
  return {high.get(), low.get()};
}

/// lgamma(x) away from the poles, with an absolute error of about epsilon. The low part may be
/// many last places of the high one.
template <class T>
Extended<T> log_gamma_extended(const Value<T>& x) {
  const Mask reflected = x < T{-0.5};
  const Extended<T> direct = log_gamma_unreflected(select(reflected, -x, x));
  Variable<T> high(direct.high);
  Variable<T> low(direct.low);
  when(reflected, [&] {
    // tgamma(x) tgamma(-x) = -pi / (x sin(pi x)), and the sine is pi e times a smooth factor.
    const Value<T> e = clfold::abs(x + nearest_whole(-x));
    const Extended<T> product = exact_product(-x, e);
    const Extended<T> logarithm = log_extended(product.high);
    const Extended<T> sum =
        extended_sum(direct, {logarithm.high, logarithm.low + product.low / product.high});
    const Extended<T> square = exact_product(e, e);
    const Extended<T> smooth =
        extended_product(square, polynomial(square.high, Coefficients<T>::log_sinc));
    const Extended<T> difference = extended_sum(smooth, {-sum.high, -sum.low});
    high.set(difference.high);
    low.set(difference.low);
  });
  return {high.get(), low.get()};
}

/// lgamma(x) next to one of its zeros below -2, where every term cancels. It is
/// -log |x (x + 1) ... e / tgamma(1 + e)|, with the product in twice the precision.
template <class T>
Value<T> log_gamma_near_zero(const Value<T>& x, const Mask& wanted) {
  constexpr auto& terms = Coefficients<T>::reciprocal_gamma;
  const Value<T> e = x + nearest_whole(-x);
  Extended<T> series{terms[terms.size() - 2], terms.back()};
  for (std::size_t i = terms.size() - 2; i > 0; i -= 2) {
    const Extended<T> product = extended_product(series, e);
    const Extended<T> sum = extended_sum<T>({terms[i - 2], terms[i - 1]}, product);
    series = exact_sum(sum.high, sum.low);
  }
  Variable<T> high(series.high);
  Variable<T> low(series.low);
  Variable<T> factor(x);
  while_any([&] { return wanted & (factor.get() <= e); },
            [&] {
              const Extended<T> product =
                  extended_product<T>({high.get(), low.get()}, clfold::abs(factor.get()));
              const Extended<T> tidy = exact_sum(product.high, product.low);
              high.set(tidy.high);
              low.set(tidy.low);
              factor.set(factor.get() + T{1});
            });
  return -log_of_sum<T>({high.get(), low.get()});
}

/// Zero, a negative whole number, or minus infinity.
template <class T>
Mask is_gamma_pole(const Value<T>& x) {
  return (x <= T{0}) & (nearest_whole(-x) == -x);
}

template <class T>
Value<T> lgamma_of(const Value<T>& x) {
  const Extended<T> sum = log_gamma_extended(x);
  const Value<T> rough = select(is_gamma_pole(x), Format<T>::infinity, sum.high + sum.low);
  const Mask cancelled = (x < T{-2}) & (clfold::abs(rough) < T{0.75});
  Variable<T> result(rough);
  when(cancelled, [&] { result.set(log_gamma_near_zero(x, cancelled)); });
  return result.get();
}

template <class T>
Value<T> tgamma_of(const Value<T>& x) {
  using F = Format<T>;
  const Extended<T> parts = log_gamma_extended(x);
  const Extended<T> logarithm = unordered_sum(parts.high, parts.low);
  const ExpReduction<T> reduction(logarithm.high);
  // Out of range the leading part decides alone, and the low one may be NaN.
  const Value<T> correction =
      select(clfold::abs(logarithm.high) < ExpReduction<T>::limit, logarithm.low, T{0});
  const Value<T> size = select((logarithm.high > ExpReduction<T>::limit) | (x == T{0}), F::infinity,
                               reduction.scale(exp_reduced_precisely(reduction, correction)));
  const Mask positive = (x < T{0}) & (less_nearest_even(-x) < T{0});
  return select((x < T{0}) & is_gamma_pole(x), F::nan,
                select(positive, size, flip_sign(size, bits_of(x))));
}

}  // namespace detail

/// log |tgamma(x)|, within 4 ulp, even next to its zeros.
CLFOLD_UNARY_FUNCTION(lgamma)

/// The gamma function, within 4 ulp. A factorial that the type can hold is exact.
CLFOLD_UNARY_FUNCTION(tgamma)

}  // namespace clfold
