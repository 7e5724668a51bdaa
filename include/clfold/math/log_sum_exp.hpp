// Logarithms of sums of exponentials, which neither overflow nor underflow on the way.
#pragma once

#include "clfold/math/extended.hpp"
#include "clfold/math/logarithms.hpp"
#include "clfold/math/scaling.hpp"

namespace clfold {
namespace detail {

/// `x - greatest`, which is 0 for equal infinities. Its slopes are a difference's, even at a tie.
template <class T>
Value<T> gap_to_greatest(const Value<T>& x, const Value<T>& greatest) {
  const auto body = [](const Value<T>& a, const Value<T>& b) {
    return select(a == b, T{0}, a - b);
  };
  return call("gap_to_greatest", body, x, greatest);
}

/// log(1 + exp(x + correction)), for `x` of at most 0 and a correction in its last place.
template <class T>
Value<T> log1p_exp(const Value<T>& x, const Value<T>& correction) {
  const ExpReduction<T> reduction(x);
  const Value<T> y = exp_reduced_precisely(reduction, correction);
  return log1p_of_regular(
      call("times_power", TimesPower{}, y, reduction.exponent(), reduction.scale_down(y)));
}

template <class T>
Value<T> softplus_of(const Value<T>& x) {
  return select(x > T{0}, x, T{0}) + log1p_exp<T>(-clfold::abs(x), T{0});
}

template <class T>
Value<T> logaddexp_of(const Value<T>& a, const Value<T>& b) {
  const Value<T> greater = select(a > b, a, b);
  // The exponential magnifies what the difference loses in rounding.
  const Extended<T> gap = unordered_sum<T>(select(a > b, b, a), -greater);
  const Value<T> lost = select(gap.high > -ExpReduction<T>::limit, gap.low, T{0});
  // Equal infinities have no difference.
  return greater + log1p_exp<T>(select(a == b, T{0}, gap.high), lost);
}

}  // namespace detail

/// log(1 + exp(x)), within 2 ulp for every `x`.
CLFOLD_UNARY_FUNCTION(softplus)

/// log(exp(a) + exp(b)), within 4 ulp of the result or, if that is nearer to 0, of the greater
/// argument.
CLFOLD_BINARY_FUNCTION(logaddexp)

}  // namespace clfold
