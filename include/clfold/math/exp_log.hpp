// The exponential and the natural logarithm, with the same bits on every device.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <numbers>

#include "clfold/ir/ptx_forms.hpp"
#include "clfold/math/arithmetic.hpp"
#include "clfold/math/coefficients.hpp"
#include "clfold/math/scaling.hpp"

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

  /// The same for a k of at most 0, where one of the two factors can be a constant.
  [[nodiscard]] Value<T> scale_down(const Value<T>& y) const {
    using F = Format<T>;
    constexpr auto moved = static_cast<Bits<T>>(64 - F::bias) << F::fraction_bits;
    return y * clfold::bit_cast<T>((bits_of(shifted_) << F::fraction_bits) + moved) * T{0x1p-64};
  }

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

/// What one doubling adds to the exponent of `reduce_in_place`.
template <class T>
inline constexpr T doubling_in_place = sizeof(T) == 4 ? Format<T>::implicit_bit : 1;

/// As `reduce_normal_for_log`, but a float's exponent stays in its field, which saves a step.
template <class T>
LogReduction<T> reduce_in_place(const Value<T>& x) {
  if constexpr (sizeof(T) == 4) {
    constexpr auto least = std::bit_cast<Bits<T>>(std::numbers::sqrt2_v<T> / 2);
    const Value<Bits<T>> field = (bits_of(x) - least) & ~Format<T>::fraction_mask;
    return {convert<T>(convert<std::int32_t>(field)),
            clfold::bit_cast<T>(bits_of(x) - field) - T{1}};
  } else {
    return reduce_normal_for_log(x);
  }
}

/// The usual f / (2 + f) would halve the degree, but its division costs more than that saves.
template <class T>
Value<T> log_reduced(const LogReduction<T>& x, T doubling = 1) {
  const Value<T>& f = x.fraction;
  return clfold::fma(x.exponent, std::numbers::ln2_v<T> / doubling,
                     clfold::fma(f * f, polynomial(f, Coefficients<T>::log), f));
}

/// log(x) for `x` positive, finite and not denormal: the same bits as `clfold::log`.
template <class T>
Value<T> log_of_normal(const Value<T>& x) {
  const auto body = [](const Value<T>& v) {
    return log_reduced(reduce_in_place(v), doubling_in_place<T>);
  };
  return call("log_of_normal", body, x);
}

/// `regular` where `x` is positive and finite, and elsewhere log(x).
template <class T>
Value<T> with_log_limits(const Value<T>& x, const Value<T>& regular) {
  using F = Format<T>;
  return select(x > T{0}, select(x < F::infinity, regular, x),
                select(x == T{0}, -F::infinity, F::nan));
}

/// The same for an `x` that is not denormal.
struct LogLimits {
  static constexpr const char* ptx = ptx_forms::log_limits;

  template <class T>
  Value<T> operator()(const Value<T>& x, const Value<T>& regular) const {
    return with_log_limits(x, regular);
  }
};

template <class T>
Value<T> exp_of(const Value<T>& x) {
  const ExpReduction<T> reduction(x);
  const Value<T> r = reduction.plus_tail(reduction.head());
  const Value<T> y = clfold::fma(polynomial(r, Coefficients<T>::exp), r, T{1});
  return call("times_small_power", TimesSmallPower{}, y, reduction.exponent(), reduction.scale(y));
}

/// `exp_of` with one instruction less on NVIDIA's GPUs, and more on a CPU. With d = 64 less the top
/// 7 bits of x, 2^(k - d) exp(r) is never denormal or infinite. So an integer addition can scale
/// it, and a product with 2^d does the rest.
template <std::same_as<float> T>
Value<T> exp_by_addition(const Value<T>& x) {
  using F = Format<T>;
  // The polynomial is this many doublings too great, so that a k which has been capped adds 0 to
  // its exponent. Infinity and NaN then come through.
  constexpr int excess = 98;
  constexpr auto factor = static_cast<T>(0x1p98);
  constexpr auto least_shifter = std::bit_cast<Bits<T>>(F::shifter) - 64 - excess;
  const Value<T> bounded = select(x < -ExpReduction<T>::limit, -ExpReduction<T>::limit, x);
  const Value<Bits<T>> shifter = (bits_of(bounded) >> 25) + least_shifter;
  const Value<T> rounded =
      clfold::fma(bounded, std::numbers::log2e_v<T>, clfold::bit_cast<T>(shifter));
  const Value<T> shifted = select(rounded < F::shifter, rounded, F::shifter);
  const Value<T> k = shifted - clfold::bit_cast<T>(shifter);
  const Value<T> r =
      clfold::fma(k, -Coefficients<T>::ln2[1], clfold::fma(k, -Coefficients<T>::ln2[0], bounded));
  auto coefficients = Coefficients<T>::exp;
  for (T& coefficient : coefficients) coefficient *= factor;
  const Value<T> y = clfold::fma(polynomial(r, coefficients), r, factor);
  constexpr Bits<T> first_power = static_cast<Bits<T>>(F::bias - excess) << F::fraction_bits;
  return clfold::bit_cast<T>(bits_of(y) + (bits_of(shifted) << F::fraction_bits)) *
         clfold::bit_cast<T>(first_power - (shifter << F::fraction_bits));
}

template <class T>
struct Exp : Invoke<exp_of<T>> {};

template <std::same_as<float> T>
struct Exp<T> : Invoke<exp_of<T>> {
  using OnNvidia = Invoke<exp_by_addition<T>>;
};

template <class T>
Value<T> log_of(const Value<T>& x) {
  constexpr T doubling = doubling_in_place<T>;
  const Mask denormal = x < std::numeric_limits<T>::min();
  const Value<T> normal = select(denormal, x * T{Format<T>::implicit_bit}, x);
  const auto [exponent, f] = reduce_in_place(normal);
  const Value<T> own = select(denormal, exponent - Format<T>::fraction_bits * doubling, exponent);
  return call("log_limits", LogLimits{}, normal, log_reduced<T>({own, f}, doubling));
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
CLFOLD_FUNCTION_INSTANCE(exp_by_addition<float>)
CLFOLD_REAL_INSTANCES(log_of)
CLFOLD_REAL_INSTANCES(log_of_normal)

}  // namespace detail

/// e to the power `x`, within 2 ulp.
template <detail::RealArgument X>
auto exp(const X& x) {
  using T = detail::CommonReal<X>;
  return detail::like<X>(detail::call("exp", detail::Exp<T>{}, detail::to_value<T>(x)));
}

/// The natural logarithm, within 2 ulp.
template <detail::RealArgument X>
auto log(const X& x) {
  return detail::logarithm<detail::log_of<detail::CommonReal<X>>>("log", x, 1);
}

}  // namespace clfold
