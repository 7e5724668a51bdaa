// The hyperbolic functions and their inverses.
#pragma once

#include "clfold/math/exponentials.hpp"
#include "clfold/math/logarithms.hpp"

namespace clfold {
namespace detail {

/// (exp(size) + Sign exp(-size)) / 2. The addition theorem for k ln 2 + r needs no division.
template <int Sign, class T>
Value<T> half_sum_of_exponentials(const Value<T>& size) {
  using C = Coefficients<T>;
  const ExpReduction<T> reduction(capped(size, exp_overflow<T>));
  const Value<T> tail = reduction.plus_tail(T{0});
  const Value<T> r = reduction.head() + tail;
  const Value<T> z = r * r;
  const Value<T> lesser = inverse_power(clfold::fma(reduction.exponent(), T{2}, T{1})) * T{Sign};
  const Extended<T> of_cosh = exact_sum(Value<T>(T{0.5}), lesser);
  const Value<T> of_sinh = T{0.5} - lesser;
  const Value<T> even = clfold::fma(of_cosh.high, z * polynomial(z, C::cosh), of_cosh.low);
  const Value<T> rest =
      clfold::fma(of_sinh, clfold::fma(r * z, polynomial(z, C::sinh), tail), even);
  return reduction.scale(of_cosh.high + clfold::fma(of_sinh, reduction.head(), rest));
}

template <class T>
Value<T> sinh_of(const Value<T>& x) {
  return flip_sign(half_sum_of_exponentials<-1>(clfold::abs(x)), bits_of(x));
}

template <class T>
Value<T> cosh_of(const Value<T>& x) {
  return half_sum_of_exponentials<1>(clfold::abs(x));
}

/// (exp(2 x) - 1) / (exp(2 x) + 1), with both divided by 2^k.
template <class T>
Value<T> tanh_of(const Value<T>& x) {
  const ExpReduction<T> reduction(capped(clfold::abs(x), T{20}) * T{2});
  const Value<T> one = power_of_two(-reduction.exponent());
  const Extended<T> above = exp_reduced_plus(reduction, -one);
  const Extended<T> below = unordered_sum(one + one, above.high);
  const Extended<T> ratio = extended_quotient(above, {below.high, below.low + above.low});
  return flip_sign(ratio.high + ratio.low, bits_of(x));
}

/// The square of a magnitude below this is lost beside 1, as 1 is beside that of its inverse.
template <class T>
inline constexpr T negligible = sizeof(T) == 4 ? 0x1p-12F : 0x1p-27F;

/// log(size + sqrt(size^2 + Sign)), for a finite size that makes the root positive.
template <int Sign, class T>
Value<T> log_of_sum_with_root(const Value<T>& size) {
  const Extended<T> square = exact_product(size, size);
  const Extended<T> moved = unordered_sum(square.high, Value<T>(T{Sign}));
  const Extended<T> root = extended_root(exact_sum(moved.high, moved.low + square.low));
  const Extended<T> sum = Sign > 0 ? exact_sum(root.high, size) : exact_sum(size, root.high);
  const Mask great = size > 1 / negligible<T>;
  return log_of_sum<T>({select(great, size, sum.high), select(great, T{0}, sum.low + root.low)},
                       select(great, T{1}, Value<T>(T{0})));
}

template <class T>
Value<T> asinh_of(const Value<T>& x) {
  const Value<T> size = clfold::abs(x);
  return select((negligible<T> < size) & (size < Format<T>::infinity),
                flip_sign(log_of_sum_with_root<1>(size), bits_of(x)), x);
}

template <class T>
Value<T> acosh_of(const Value<T>& x) {
  return select(x > T{1}, select(x < Format<T>::infinity, log_of_sum_with_root<-1>(x), x),
                select(x == T{1}, T{0}, Format<T>::nan));
}

template <class T>
Value<T> atanh_of(const Value<T>& x) {
  const Value<T> size = clfold::abs(x);
  const Value<T> one = T{1};
  const Value<T> regular =
      log_of_sum(extended_quotient(exact_sum(one, size), exact_sum(one, -size))) * T{0.5};
  const Value<T> beyond = select(size == T{1}, Format<T>::infinity, Format<T>::nan);
  return flip_sign(select(size < T{1}, select(size > negligible<T>, regular, size), beyond),
                   bits_of(x));
}

}  // namespace detail

/// The hyperbolic sine, cosine and tangent, within 2 ulp.
CLFOLD_UNARY_FUNCTION(sinh)
CLFOLD_UNARY_FUNCTION(cosh)
CLFOLD_UNARY_FUNCTION(tanh)

/// Their inverses, within 2 ulp.
CLFOLD_UNARY_FUNCTION(asinh)
CLFOLD_UNARY_FUNCTION(acosh)
CLFOLD_UNARY_FUNCTION(atanh)

}  // namespace clfold
