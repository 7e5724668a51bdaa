// The iterations of one VEGAS integral, and whether they agree.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/integrate/statistics.hpp"

namespace clfold::detail {

/// The result is the last iteration's alone. Its grid was fixed before its points were drawn, so it
/// has no bias. The earlier ones only serve to check it.
template <class T>
class VegasHistory {
 public:
  /// Returns whether more iterations could not help, or are not needed.
  bool add(const LaneStatistics& last, double volume, const Tolerance& tolerance,
           std::uint64_t evaluations) {
    test_.error_factor = 1;  // Each iteration has a grid of its own.
    const bool is_settled = test_.update(last, volume, tolerance, evaluations);
    Integral<T>& result = test_.result;
    if (!test_.is_finite()) return true;
    if (result.shortfall == Shortfall::rounding &&
        last.roundoff > last.magnitude * excessive_roundoff<T>)
      result.shortfall = Shortfall::singularity;
    if (last.is_flat) fall_short(result, Shortfall::few_points);
    if (last.has_few_points() || last.is_flat) return false;
    iterations_.push_back(last);
    if (iterations_.size() == 1) {
      if (result.converged) fall_short(result, Shortfall::evaluations);
      return false;
    }
    result.reduced_chi_squared = static_cast<T>(chi_squared());
    if (result.reduced_chi_squared <= greatest_chi_squared)
      return is_settled && iterations_.size() >= least_iterations;
    fall_short(result, Shortfall::disagreement);
    std::erase_if(iterations_, [&](const LaneStatistics& earlier) {
      return has_found_more(last, earlier, warm_up_deviations);
    });
    return false;
  }

  [[nodiscard]] const Integral<T>& result() const { return test_.result; }

 private:
  /// A run may stop once so many agree, with at most this chi-square for each degree of freedom.
  static constexpr std::size_t least_iterations = 3;
  static constexpr T greatest_chi_squared = 4;
  /// The last so many enter the chi-square.
  static constexpr std::size_t recent_iterations = 4;
  /// So does an older one that found this much more than the last: the grid has lost that.
  static constexpr double lost_mass_deviations = 6;
  /// After a disagreement, those that found this much less than the last were a warm-up.
  static constexpr double warm_up_deviations = 2;

  static double deviation(const LaneStatistics& one) { return one.standard_error() + one.roundoff; }

  static bool has_found_more(const LaneStatistics& a, const LaneStatistics& b, double deviations) {
    return std::min(a.magnitude - b.magnitude, std::fabs(a.mean - b.mean)) >
           deviations * (deviation(a) + deviation(b));
  }

  [[nodiscard]] double chi_squared() const {
    const LaneStatistics& last = iterations_.back();
    if (last.magnitude == 0) return 0;
    std::vector<std::array<double, 2>> terms;  // Each difference from the last, and its weight.
    for (std::size_t i = 0; i < iterations_.size(); ++i) {
      const LaneStatistics& one = iterations_[i];
      const bool is_recent = i + recent_iterations >= iterations_.size();
      if (!is_recent && !has_found_more(one, last, lost_mass_deviations)) continue;
      const double precision = last.magnitude / deviation(one);
      terms.push_back({(one.mean - last.mean) / last.magnitude, rounded(precision * precision)});
    }
    double weights = 0;
    double sum = 0;
    for (const auto& [difference, weight] : terms) {
      weights += weight;
      sum += rounded(difference * weight);
    }
    double squares = 0;
    for (const auto& [difference, weight] : terms)
      squares += rounded((difference - sum / weights) * (difference - sum / weights) * weight);
    return squares / static_cast<double>(terms.size() - 1);
  }

  ConvergenceTest<T> test_;
  std::vector<LaneStatistics> iterations_;  // Those whose errors can be believed.
};

}  // namespace clfold::detail
