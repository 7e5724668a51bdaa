// The operation behind `MonteCarlo`.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "clfold/op/estimate.hpp"
#include "clfold/op/rescaled.hpp"

namespace clfold::detail {

/// A compiler that ignores the signs of zeros turns `std::signbit` into a comparison.
template <Real T>
bool has_sign_bit(T number) {
  return (to_bits(number) >> (8 * sizeof(T) - 1)) != 0;
}

/// In double, since a small variance over a large count underflows a float.
template <class T>
double standard_error_of(T squares, std::uint64_t count) {
  return square_root(double{unbiased(squares, count)} / static_cast<double>(count));
}

/// `op::Moments`, in which squared deviations stay -0 for as long as all samples are equal. So a
/// payoff that is always 0 needs no second pass to tell it from one whose squares underflow.
struct MeanAndError : op::Moments {
  template <class State>
  static State merge(const State& a, const State& b) {
    const auto count = a[0] + b[0];
    const auto share = b[0] / count;
    const auto step = b[1] - a[1];
    const auto weighted = step * (a[0] * share);
    const auto squares = a[2] + b[2];
    return {count, fma(step, share, a[1]), fma(weighted, -(a[1] - b[1]), squares)};
  }

  /// An error that may have underflowed comes with its sign set.
  template <class T>
  static Estimate<T> finish(const std::array<T, 3>& state, std::uint64_t count) {
    const Statistics<T> moments = Moments::finish(state, count);
    const double error = standard_error_of(state[2], count);
    const bool underflowed = (!has_sign_bit(state[2]) && may_have_underflowed(moments)) ||
                             (moments.variance > 0 && error < 0x1p-511);
    return {moments.mean, with_quiet_nan(static_cast<T>(underflowed ? -error : error)), count};
  }
};

struct ScaledMeanAndError : ScaledMoments {
  template <class T>
  static Estimate<T> finish(const std::array<T, 4>& state, std::uint64_t count) {
    return {ScaledMoments::finish(state, count).mean,
            with_quiet_nan(static_cast<T>(standard_error_of(state[2], count) * state[3])), count};
  }
};

template <>
struct Rescaling<MeanAndError> {
  static ScaledMeanAndError second(const MeanAndError& /*op*/) { return {}; }

  template <class T>
  static bool doubts(const Estimate<T>& estimate) {
    return !is_finite(estimate) || has_sign_bit(estimate.standard_error);
  }

  template <class T>
  static void mend(Estimate<T>& first, const Estimate<T>& second) {
    if (!std::isfinite(first.mean)) first.mean = second.mean;
    if (std::isfinite(second.mean)) first.standard_error = second.standard_error;
  }
};

}  // namespace clfold::detail
