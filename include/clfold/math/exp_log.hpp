// The exponential and the natural logarithm, with the same bits on every device.
#pragma once

#include <bit>
#include <limits>
#include <numbers>

#include "clfold/math/arithmetic.hpp"
#include "clfold/math/coefficients.hpp"

namespace clfold {
namespace detail {

/// `y` times 2^k, where the low bits of `shifted` hold k plus twice the bias. Two factors reach
/// infinity and the denormals, and only the second one rounds.
template <class T>
Value<T> scale_by_shifted(const Value<T>& y, const Value<T>& shifted) {
  constexpr int places = Format<T>::fraction_bits;
  const Value<Bits<T>> exponents = bits_of(shifted);
  const Value<Bits<T>> first = (exponents >> 1) << places;
  return y * clfold::bit_cast<T>(first) * clfold::bit_cast<T>((exponents << places) - first);
}

/// Writes exp(x) as 2^k exp(r), with r = x - k ln 2.
template <class T>
class ExpReduction {
 public:
  /// Beyond this magnitude the result is 0 or infinity.
  static constexpr T limit = sizeof(T) == 4 ? 105 : 747;

  explicit ExpReduction(const Value<T>& x) {
    constexpr T shifter = Format<T>::shifter + 2 * Format<T>::bias;
    constexpr T highest = shifter + Format<T>::bias + 2;
    // Above, only k is capped: r then grows and the result overflows by itself. That takes one
    // instruction on a GPU, where a bound that keeps NaN takes two.
    const Value<T> bounded = select(x < -limit, -limit, x);
    const Value<T> shifted = clfold::fma(bounded, std::numbers::log2e_v<T>, shifter);
    shifted_ = select(shifted < highest, shifted, highest);
    k_ = shifted_ - shifter;
    head_ = clfold::fma(k_, -Coefficients<T>::ln2[0], bounded);
  }

  /// The exact leading part of r.
  [[nodiscard]] const Value<T>& head() const { return head_; }

  /// `addend` plus the part of r that `head` leaves out.
  [[nodiscard]] Value<T> plus_tail(const Value<T>& addend) const {
    return clfold::fma(k_, -Coefficients<T>::ln2[1], addend);
  }

  /// The whole number k.
  [[nodiscard]] const Value<T>& exponent() const { return k_; }

  /// `y` times 2^k.
  [[nodiscard]] Value<T> scale(const Value<T>& y) const { return scale_by_shifted(y, shifted_); }

 private:
  Value<T> shifted_;  // Its low bits hold k plus twice the bias.
  Value<T> k_;
  Value<T> head_;
};

/// exp(r + correction), for a small correction, to little more than half an ulp.
template <class T>
Value<T> exp_reduced_precisely(const ExpReduction<T>& reduction, const Value<T>& correction) {
  const Value<T> tail = reduction.plus_tail(correction);
  const Value<T> r = reduction.head() + tail;
  const Extended<T> linear = exact_sum(Value<T>(T{1}), reduction.head());
  return linear.high +
         clfold::fma(r * r, polynomial(r, Coefficients<T>::exp_precise), linear.low + tail);
}

/// A number as 2^exponent (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2).
template <class T>
struct LogReduction {
  Value<T> exponent;
  Value<T> fraction;
};

/// For `x` positive, finite and not denormal.
template <class T>
LogReduction<T> reduce_normal_for_log(const Value<T>& x) {
  using F = Format<T>;
  constexpr auto least = std::bit_cast<Bits<T>>(std::numbers::sqrt2_v<T> / 2);
  const Value<Bits<T>> moved = bits_of(x) + (std::bit_cast<Bits<T>>(T{1}) - least);
  // Converting an integer is slow on a GPU, and for 64 bits on AVX2 too.
  const Value<T> shifted =
      clfold::bit_cast<T>((moved >> F::fraction_bits) + std::bit_cast<Bits<T>>(F::shifter));
  return {shifted - (F::shifter + F::bias),
          clfold::bit_cast<T>((moved & F::fraction_mask) + least) - T{1}};
}

/// For `x` positive and finite.
template <class T>
LogReduction<T> reduce_for_log(const Value<T>& x) {
  const Mask denormal = x < std::numeric_limits<T>::min();
  const LogReduction<T> scaled =
      reduce_normal_for_log(select(denormal, x * T{Format<T>::implicit_bit}, x));
  return {select(denormal, scaled.exponent - T{Format<T>::fraction_bits}, scaled.exponent),
          scaled.fraction};
}

/// The usual f / (2 + f) would halve the degree, but its division costs more than that saves.
template <class T>
Value<T> log_reduced(const LogReduction<T>& x) {
  const Value<T>& f = x.fraction;
  return clfold::fma(x.exponent, std::numbers::ln2_v<T>,
                     clfold::fma(f * f, polynomial(f, Coefficients<T>::log), f));
}

/// log(x) for `x` positive, finite and not denormal: the same bits as `clfold::log`.
template <class T>
Value<T> log_of_normal(const Value<T>& x) {
  const auto body = [](const Value<T>& v) { return log_reduced(reduce_normal_for_log(v)); };
  return call("log_of_normal", body, x);
}

/// `regular` where `x` is positive and finite, and elsewhere log(x).
template <class T>
Value<T> with_log_limits(const Value<T>& x, const Value<T>& regular) {
  using F = Format<T>;
  return select(x > T{0}, select(x < F::infinity, regular, x),
                select(x == T{0}, -F::infinity, F::nan));
}

template <class T>
Value<T> exp_of(const Value<T>& x) {
  const ExpReduction<T> reduction(x);
  const Value<T> r = reduction.plus_tail(reduction.head());
  return reduction.scale(clfold::fma(polynomial(r, Coefficients<T>::exp), r, T{1}));
}

template <class T>
Value<T> log_of(const Value<T>& x) {
  return with_log_limits(x, log_reduced(reduce_for_log(x)));
}

/// The public form of a logarithm, whose `Body` is `factor` times the natural one.
template <auto Body, class X>
auto logarithm(const char* name, const X& x, double factor) {
  const auto plain = real_function<Body>(name, x);
  if constexpr (IsValue<X> && Real<Element<X>>) {
    if (const ClampedValues* values = ClampedValues::current()) {
      return Access::from<Element<X>>(
          values->mend_logarithm(Access::typed(x), Access::typed(plain).value, factor));
    }
  }
  return plain;
}

CLFOLD_REAL_INSTANCES(exp_of)
CLFOLD_REAL_INSTANCES(log_of)
CLFOLD_REAL_INSTANCES(log_of_normal)

}  // namespace detail

/// e to the power `x`, within 2 ulp.
template <detail::RealArgument X>
auto exp(const X& x) {
  return detail::real_function<detail::exp_of<detail::CommonReal<X>>>("exp", x);
}

/// The natural logarithm, within 2 ulp.
template <detail::RealArgument X>
auto log(const X& x) {
  return detail::logarithm<detail::log_of<detail::CommonReal<X>>>("log", x, 1);
}

}  // namespace clfold
