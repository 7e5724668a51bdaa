// Powers of two, and the exponential less one.
#pragma once

#include "clfold/math/exp_log.hpp"
#include "clfold/math/extended.hpp"
#include "clfold/math/overloads.hpp"
#include "clfold/math/scaling.hpp"

namespace clfold {
namespace detail {

/// Even half of the exponential of this overflows.
template <class T>
inline constexpr T exp_overflow = sizeof(T) == 4 ? 90 : 711;

/// 2^-k, or for a great `k` some other number that is lost beside 1.
template <class T>
Value<T> inverse_power(const Value<T>& k) {
  return power_of_two(-capped(k, T{100}));
}

/// exp(r) + `addend`, where the addend is -1, or differs from it by more than r.
template <class T>
Extended<T> exp_reduced_plus(const ExpReduction<T>& reduction, const Value<T>& addend) {
  const Value<T> tail = reduction.plus_tail(T{0});
  const Value<T> r = reduction.head() + tail;
  const Extended<T> constant_term = exact_sum(Value<T>(T{1}), addend);
  const Extended<T> linear = exact_sum(constant_term.high, reduction.head());
  return exact_sum(linear.high, clfold::fma(r * r, polynomial(r, Coefficients<T>::expm1),
                                            (linear.low + constant_term.low) + tail));
}

/// 2^k (exp(r) - 2^-k), whose terms cancel before anything is rounded.
template <class T>
Value<T> expm1_of(const Value<T>& x) {
  constexpr T all_lost = -40;
  const ExpReduction<T> reduction(select(x < all_lost, all_lost, capped(x, exp_overflow<T>)));
  const Value<T> scaled = exp_reduced_plus(reduction, -inverse_power(reduction.exponent())).high;
  return select(x == T{0}, x, reduction.scale(scaled));
}

template <class T>
Value<T> exp2_of(const Value<T>& x) {
  using F = Format<T>;
  constexpr T limit = F::bias + F::fraction_bits + 2;
  constexpr T shifter = F::shifter + 2 * F::bias;
  const Value<T> raised = select(x < -limit, -limit, x);
  const Value<T> bounded = capped(raised, limit);
  const Value<T> shifted = bounded + shifter;
  const Value<T> r = call("less_nearest", LessNearest{}, raised, bounded - (shifted - shifter));
  const Value<T> y = clfold::fma(polynomial(r, Coefficients<T>::exp2), r, T{1});
  return call("times_small_power", TimesSmallPower{}, y, raised - r, scale_by_shifted(y, shifted));
}

}  // namespace detail

/// 2 to the power `x`, within 2 ulp, and exact for a whole `x`.
CLFOLD_UNARY_FUNCTION(exp2)

/// exp(x) - 1, within 2 ulp however small `x` is.
CLFOLD_UNARY_FUNCTION(expm1)

}  // namespace clfold
