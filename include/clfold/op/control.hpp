// The operation behind a control variate, and the estimate that it corrects.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "clfold/op/covariance.hpp"
#include "clfold/op/estimate.hpp"

namespace clfold::detail {

/// Of a payoff and its control. Unlike variances, deviations are in range wherever the data are.
struct Regression {
  std::uint64_t count = 0;
  std::array<double, 2> means{};
  std::array<double, 2> deviations{};
  double correlation = 0;
  bool is_doubtful = false;
};

template <class T>
Regression regression_of(const JointStatistics<T>& joint, double first_unit, double second_unit) {
  return {joint.count,
          {rounded(joint.x.mean * first_unit), rounded(joint.y.mean * second_unit)},
          {rounded(square_root(double{joint.x.variance}) * first_unit),
           rounded(square_root(double{joint.y.variance}) * second_unit)},
          joint.correlation,
          Rescaling<op::Covariance>::doubts(joint)};
}

struct Regressing : op::Covariance {
  template <class T>
  static Regression finish(const std::array<T, 6>& state, std::uint64_t count) {
    return regression_of(Covariance::finish(state, count), 1, 1);
  }
};

struct ScaledRegressing : ScaledCovariance {
  template <class State>
  static Regression finish(const State& state, std::uint64_t count) {
    const auto& [x, y, products] = state;
    return regression_of(
        op::Covariance::finish(std::array{x[0], x[1], x[2], y[1], y[2], products}, count), x[3],
        y[3]);
  }
};

template <>
struct Rescaling<Regressing> {
  static ScaledRegressing second(const Regressing& /*op*/) { return {}; }
  static bool doubts(const Regression& first) { return first.is_doubtful; }
  static void mend(Regression& first, const Regression& second) { first = second; }
};

/// Where the fitted line of the payoff on the control meets the control's `known` mean. `samples`
/// lie behind the fit's points.
template <class T>
Estimate<T> controlled_estimate(const Regression& fit, double known, std::uint64_t samples) {
  constexpr double epsilon = std::numeric_limits<T>::epsilon();
  const auto count = static_cast<double>(fit.count);
  const bool has_slope = fit.deviations[0] != 0 && fit.deviations[1] != 0;
  const double correlation = has_slope ? fit.correlation : 0;
  const double offset = has_slope ? (fit.means[1] - known) / fit.deviations[1] : 0;
  const double correction = rounded(correlation * fit.deviations[0] * offset);
  const double unexplained = std::max(1 - rounded(correlation * correlation), 4 * epsilon);
  const double squared_offset = rounded(offset * offset);
  const double share = unexplained / (count - 2) * ((count - 1) / count + squared_offset);
  const double spread = fit.deviations[0] * square_root(share);
  const double mean = fit.means[0] - correction;
  const double noise = epsilon / 2 * std::max(std::fabs(mean), std::fabs(correction));
  double error = has_slope ? std::max(spread, noise) : spread;

  // A control far from its known mean is not what it was said to be, and corrects nothing. The
  // bound is near Student's for a chance of one in a million.
  const double bound = 5 + 60 / (count - 1);
  const double slack = has_slope ? 64 * epsilon * std::fabs(known) / fit.deviations[1] : 0;
  if (std::fabs(offset) > bound / square_root(count) + slack)
    error = std::max(error, std::fabs(correction));
  return {with_quiet_nan(static_cast<T>(mean)), with_quiet_nan(static_cast<T>(error)), samples,
          StoppedBy::count,
          static_cast<std::uint32_t>(std::min<std::uint64_t>(fit.count - 2, 0xFFFFFFFFU))};
}

}  // namespace clfold::detail
