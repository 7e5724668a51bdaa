// What the distributions share: their parameters, precise uniforms and bounded retries.
//
// A distribution takes its randomness from a `Source`, which offers
//
//   value_type   the type in which it is computed
//   words<K>()   K words, most significant first; of a Sobol point they take one coordinate
//   normal()     a standard normal
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "clfold/random/variates.hpp"
#include "clfold/trace/region.hpp"

namespace clfold::detail {

template <class Source>
using ValueOf = Value<typename Source::value_type>;

/// The words for one variate of the source's type.
template <class Source>
auto next_draw(const Source& source) {
  return source.template words<sizeof(typename Source::value_type) / 4>();
}

/// In a trace, a number becomes one kernel argument however often it is used, and what depends on
/// it is decided by the kernel. So one program serves every value.
template <class T>
Value<T> in_kernel(const Value<T>& value) {
  return Recorder::recording() ? value_at<T>(node_of(value)) : value;
}

/// Refuses a bad number. A value is let through even on the host, where `replay` must do what the
/// device does.
template <class X>
void require_parameter(const X& given, const Mask& valid, const char* needs) {
  if constexpr (Number<X>) {
    if (number_of(valid)) return;
    fail<InvalidArgument>({needs, ", not ", decimal(number_of(to_value<double>(given)))});
  }
}

/// A discrete variate has no NaN, so it is at fault where its parameter is not `valid`.
template <class R, class X>
Value<R> checked_draw(const Value<R>& drawn, const Mask& valid, const X& given, const char* words) {
  if constexpr (Number<X>) return drawn;
  return guarded(drawn, valid, lift(given), words);
}

/// `result` where the parameters were valid, and elsewhere `failure`.
template <class T>
Value<T> if_valid(const Mask& valid, const Value<T>& result, T failure) {
  if (!Access::traced(valid) && number_of(valid)) return result;
  return select(valid, result, constant(failure));
}

/// Two conditions on parameters, of which either may have been settled on the host.
inline Mask both(const Mask& a, const Mask& b) {
  if (!Access::traced(a)) return number_of(a) ? b : a;
  if (!Access::traced(b)) return number_of(b) ? a : b;
  return a & b;
}

/// `x`, or the least normal number if that is greater. NaN stays.
template <class T>
Value<T> above_zero(const Value<T>& x) {
  const auto least = constant(std::numeric_limits<T>::min());
  return select(x < least, least, x);
}

/// `x` kept strictly between 0 and 1. NaN stays.
template <class T>
Value<T> inside_unit(const Value<T>& x) {
  const auto greatest = constant(1 - std::numeric_limits<T>::epsilon() / 2);
  return select(x > greatest, greatest, above_zero(x));
}

/// `x` with the greatest finite magnitude in place of infinity. NaN stays.
template <class T>
Value<T> kept_finite(const Value<T>& x) {
  constexpr T greatest = std::numeric_limits<T>::max();
  return select(abs(x) > constant(greatest), flip_sign(Value<T>(constant(greatest)), bits_of(x)),
                x);
}

template <class T, class U, std::size_t D>
std::array<Value<T>, D> each_as(const std::array<Value<U>, D>& values) {
  std::array<Value<T>, D> converted;
  for (std::size_t i = 0; i < D; ++i) converted[i] = convert<T>(values[i]);
  return converted;
}

/// An odd multiple of 2^-24 or 2^-53, so that the mirror image is exactly 1 less it.
template <class T>
Value<T> open_uniform_from(const Draw<T>& draw) {
  if constexpr (sizeof(T) == 4) {
    return cell_middle_from<T>(draw[0]);
  } else {
    return fma(convert<T>(draw[0]), constant(0x1p-32),
               fma(top_bits<T>(draw[1], 20), constant(0x1p-52), constant(0x1p-53)));
  }
}

/// A uniform u as u itself below 1/2 and as u - 1 above, so that both ends keep every bit. Never 0.
template <class T>
Value<T> folded_uniform_from(const Draw<T>& draw) {
  const Value<T> high = convert<T>(convert<std::int32_t>(draw[0]));
  if constexpr (sizeof(T) == 4) {
    return fma(high, constant(0x1p-32), constant(0x1p-33));
  } else {
    return fma(high, constant(0x1p-32),
               fma(convert<T>(draw[1]), constant(0x1p-64), constant(0x1p-65)));
  }
}

/// log(1 + t) - t for t above -1, to a few ulp of itself. Rejection tests multiply it by a huge
/// parameter, where the difference of the two terms would be all rounding error.
template <class T>
Value<T> log_past_linear(const Value<T>& t) {
  const auto body = [](const Value<T>& x) {
    const LogReduction<T> reduced = reduce_normal_for_log(x + T{1});
    const Value<T> f = select(reduced.exponent == T{0}, x, reduced.fraction);
    return clfold::fma(f * f, polynomial(f, Coefficients<T>::log),
                       clfold::fma(reduced.exponent, std::numbers::ln2_v<T>, f) - x);
  };
  return call("log_past_linear", body, t);
}

/// No method rejects a third of its attempts, so sound words never use these up.
inline constexpr std::uint32_t most_retries = 64;

/// Replaces `result` by `attempt()` in the lanes where it is NaN, which stands for a rejection,
/// until it is not or the retries run out. `turns` is about how many a vector needs.
template <class T, class Attempt>
void retry_rejected(Variable<T>& result, const Attempt& attempt, double turns) {
  Variable<std::uint32_t> retries(constant(0));
  const auto goes_on = [&] {
    const Mask rejected = isnan(result.get());
    return rejected & (retries.get() < constant(most_retries));
  };
  const auto retry = [&] {
    retries.set(retries.get() + constant(1));
    // A region of its own starts on a new block. The tracer then knows where each word comes from,
    // and the kernel has one copy of the generator in place of one for each word.
    when_drawing(Access::host(true, true), [&] { result.set(attempt()); });
  };
  while_drawing(goes_on, retry, turns);
}

}  // namespace clfold::detail
