// Logarithms to the bases 2 and 10, and of one plus a number.
#pragma once

#include <numbers>

#include "clfold/ir/ptx_forms.hpp"
#include "clfold/math/exp_log.hpp"
#include "clfold/math/overloads.hpp"

namespace clfold {
namespace detail {

/// `log_reduced` plus a `correction` in its last place.
template <class T>
Value<T> log_corrected(const LogReduction<T>& x, const Value<T>& correction, T doubling = 1) {
  const Value<T>& f = x.fraction;
  const Value<T> rest = clfold::fma(f * f, polynomial(f, Coefficients<T>::log), correction);
  return clfold::fma(x.exponent, std::numbers::ln2_v<T> / doubling, f + rest);
}

/// log(2^doublings x), for `x` positive, finite and not denormal.
template <class T>
Value<T> log_of_sum(const Extended<T>& x, const Value<T>& doublings = T{0}) {
  const auto [exponent, f] = reduce_normal_for_log(x.high);
  return log_corrected<T>({exponent + doublings, f}, x.low / x.high);
}

/// What 1 + x has lost, over what it has kept.
struct LostShare {
  // A few quotients may be an ulp off, but for no float does that reach the logarithm, whichever
  // estimate within an ulp the hardware gives.
  static constexpr const char* ptx = ptx_forms::near_quotient;

  auto operator()(const auto& lost, const auto& kept) const { return lost / kept; }
};

/// log(1 + x), for a finite `x` above -1.
template <class T>
Value<T> log1p_of_regular(const Value<T>& x) {
  // Where `x` is too great for this sum to be exact, its low part no longer shows.
  const Extended<T> sum = exact_sum(Value<T>(T{1}), x);
  const Value<T> share = call("lost_share", LostShare{}, sum.low, sum.high);
  return log_corrected(reduce_in_place(sum.high), share, doubling_in_place<T>);
}

template <class T>
Value<T> log1p_of(const Value<T>& x) {
  const Value<T> regular = log1p_of_regular(x);
  return select(x == T{0}, x, call("log_limits", LogLimits{}, T{1} + x, regular));
}

/// log(1 + f) times a factor in two parts, plus a small `addend`.
template <class T>
Value<T> scaled_log(const Value<T>& f, const std::array<T, 2>& factor, const Value<T>& addend) {
  const Value<T> curve = f * f * polynomial(f, Coefficients<T>::log);
  return clfold::fma(f, factor[0],
                     clfold::fma(curve, factor[0], clfold::fma(f, factor[1], addend)));
}

template <class T>
Value<T> log2_of(const Value<T>& x) {
  const auto [exponent, f] = reduce_for_log(x);
  return with_log_limits(x, exponent + scaled_log<T>(f, Coefficients<T>::log2_e, T{0}));
}

template <class T>
Value<T> log10_of(const Value<T>& x) {
  using C = Coefficients<T>;
  const auto [exponent, f] = reduce_for_log(x);
  const Value<T> rest = scaled_log(f, C::log10_e, exponent * C::log10_2[1]);
  return with_log_limits(x, clfold::fma(exponent, C::log10_2[0], rest));
}

CLFOLD_REAL_INSTANCES(log2_of)
CLFOLD_REAL_INSTANCES(log10_of)

}  // namespace detail

namespace portable {

template <class... X>
  requires detail::RealArguments<1, X...>
auto log2(const X&... x) {
  return detail::logarithm<detail::log2_of<detail::CommonReal<X...>>>("log2", x...,
                                                                      std::numbers::log2e);
}

template <class... X>
  requires detail::RealArguments<1, X...>
auto log10(const X&... x) {
  return detail::logarithm<detail::log10_of<detail::CommonReal<X...>>>("log10", x...,
                                                                       std::numbers::log10e);
}

}  // namespace portable

/// The logarithm to the base 2, within 2 ulp, and exact at powers of two.
CLFOLD_YIELDING_FUNCTION(log2)

/// The logarithm to the base 10, within 2 ulp, and exact at powers of ten.
CLFOLD_YIELDING_FUNCTION(log10)

/// log(1 + x), within 2 ulp however small `x` is.
CLFOLD_UNARY_FUNCTION(log1p)

}  // namespace clfold
