// What all methods of integration share: their limits, their bounds and the status of a result.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "clfold/algorithms/integral.hpp"
#include "clfold/schedule/call.hpp"
#include "clfold/trace/functions.hpp"

namespace clfold::detail {

template <class T>
inline constexpr T epsilon = std::numeric_limits<T>::epsilon();
template <class T>
inline constexpr T unbounded = std::numeric_limits<T>::infinity();

/// What is allowed for rounding in an integrand and its sum, relative to the integral of |f|.
template <class T>
inline constexpr T relative_roundoff = 8 * epsilon<T>;

/// A relative roundoff above this is put down to `x`, which has run out of digits somewhere.
template <class T>
inline constexpr T excessive_roundoff = 256 * epsilon<T>;

/// Fills in a new `result` where it lies. Copying it there would take longer than all the rest.
template <class T>
void set_estimate(Integral<T>& result, double value, double error, std::uint64_t evaluations,
                  const Tolerance& goal) {
  result.value = with_quiet_nan(static_cast<T>(value));
  result.error = static_cast<T>(error);
  result.evaluations = evaluations;
  const bool finite = std::isfinite(result.value) && std::isfinite(result.error);
  if (!finite) result.error = unbounded<T>;
  result.converged = finite && result.error <= allowed_error(goal, result.value);
  if (!result.converged) result.shortfall = finite ? Shortfall::evaluations : Shortfall::not_finite;
}

template <class T>
Integral<T> make_integral(double value, double error, std::uint64_t evaluations,
                          const Tolerance& goal) {
  Integral<T> result;
  set_estimate(result, value, error, evaluations, goal);
  return result;
}

/// An error that would meet the tolerance is then not to be believed.
template <class T>
void fall_short(Integral<T>& result, Shortfall shortfall) {
  if (result.shortfall == Shortfall::not_finite) return;
  if (result.converged) result.error = unbounded<T>;
  result.converged = false;
  result.shortfall = shortfall;
}

/// What a method allows as `Evaluations`.
struct EvaluationLimits {
  std::uint64_t default_cap;
  unsigned least_bits;  // `least` is at most 2 to this power.
};

/// The panels for a greater `least` would take gigabytes.
inline constexpr EvaluationLimits line_limits{100'000, 26};
inline constexpr EvaluationLimits box_limits{1U << 24U, 60};

/// Checks the tolerance and the bounds, also against those of other ranks, and fills in `most`.
inline Evaluations checked_bounds(const Call& call, const Tolerance& tolerance, Evaluations bounds,
                                  const EvaluationLimits& limits) {
  check_tolerance(tolerance);
  if (bounds.least > std::uint64_t{1} << limits.least_bits) {
    fail<InvalidArgument>(
        {"the least evaluations must be from 0 to 2^", limits.least_bits, ", not ", bounds.least});
  }
  if (bounds.most == 0) bounds.most = std::max(limits.default_cap, 4 * bounds.least);
  if (bounds.least > checked_cap(bounds.most)) {
    fail<InvalidArgument>(
        {"the least evaluations, ", bounds.least, ", exceed the most, ", bounds.most});
  }
  call.agree_on(tolerance.absolute, tolerance.relative, bounds.least, bounds.most);
  return bounds;
}

/// A limit of integration in `T`.
template <class T>
T checked_limit(double limit, bool may_be_infinite) {
  if (std::isnan(limit)) fail<InvalidArgument>({"a limit of integration is NaN"});
  if (std::isinf(limit) && !may_be_infinite) {
    fail<InvalidArgument>({"a limit of integration is infinite, which a fixed rule cannot take"});
  }
  if (std::isfinite(limit) && std::fabs(limit) > std::numeric_limits<T>::max()) {
    fail<InvalidArgument>({"a limit of integration is beyond the range of float"});
  }
  return static_cast<T>(limit);
}

/// The limits in rising order.
template <class T>
struct Interval {
  Interval(T a, T b) : low(std::min(a, b)), high(std::max(a, b)), sign(b < a ? -1 : 1) {}

  [[nodiscard]] bool is_finite() const { return std::isfinite(low) && std::isfinite(high); }
  [[nodiscard]] bool is_whole_line() const { return !std::isfinite(finite_limit()); }
  [[nodiscard]] T half_width() const { return rounded(high / 2) - rounded(low / 2); }
  [[nodiscard]] bool surrounds_zero() const {
    // Nearer than this, a limit is as good as 0, and half the way to it might underflow.
    constexpr T least = std::numeric_limits<T>::min() / epsilon<T>;
    return low < -least && high > least;
  }
  /// The limit at which a half-infinite interval starts.
  [[nodiscard]] T finite_limit() const { return std::isfinite(low) ? low : high; }
  /// From that limit inwards, as far as the scale on which the integrand is first sampled.
  [[nodiscard]] T inward() const {
    const T size = std::max<T>(std::fabs(finite_limit()), 1);
    return std::isfinite(low) ? size : -size;
  }

  /// The numbers next to the limits, at which the integrand may be singular.
  [[nodiscard]] T least() const { return std::nextafter(low, high); }
  [[nodiscard]] T greatest() const { return std::nextafter(high, low); }

  T low;
  T high;
  double sign;
};

/// `b` if either is NaN. Cheaper than `max`.
template <class T>
Value<T> greater(const Value<T>& a, const Value<T>& b) {
  return select(a > b, a, b);
}

}  // namespace clfold::detail
