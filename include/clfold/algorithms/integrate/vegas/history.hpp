// The rounds of one VEGAS integral, and whether they agree.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/integrate/scatter.hpp"

namespace clfold::detail {

/// The result is the last round's alone. Its grid was fixed before its points were drawn, so it has
/// no bias. The rounds before it are witnesses.
template <class T>
class VegasHistory {
 public:
  /// Returns whether more rounds could not help, or are not needed.
  bool add(const Scatter& round, double volume, const Tolerance& tolerance,
           std::uint64_t evaluations) {
    judge_.caution = 1;  // Each round has a grid of its own.
    const bool is_settled = judge_.look(round, volume, tolerance, evaluations);
    Integral<T>& result = judge_.result;
    if (judge_.is_spoilt()) return true;
    if (result.shortfall == Shortfall::rounding &&
        round.noise > round.magnitude * (256 * epsilon<T>))
      result.shortfall = Shortfall::singularity;
    if (round.is_flat) fall_short(result, Shortfall::few_points);
    if (round.is_thin() || round.is_flat) return false;
    rounds_.push_back(round);
    if (rounds_.size() == 1) {
      if (result.converged) fall_short(result, Shortfall::evaluations);
      return false;
    }
    result.reduced_chi_squared = static_cast<T>(chi_squared());
    if (result.reduced_chi_squared <= 4) return is_settled && rounds_.size() >= 3;
    fall_short(result, Shortfall::disagreement);
    // Those that missed what is found now were a warm-up.
    std::erase_if(rounds_,
                  [&](const Scatter& earlier) { return has_found_more(round, earlier, 2); });
    return false;
  }

  [[nodiscard]] const Integral<T>& result() const { return judge_.result; }

 private:
  static double deviation(const Scatter& round) { return round.error / 3 + round.noise; }

  static bool has_found_more(const Scatter& a, const Scatter& b, double deviations) {
    return std::min(a.magnitude - b.magnitude, std::fabs(a.mean - b.mean)) >
           deviations * (deviation(a) + deviation(b));
  }

  /// Over the last four rounds, and any that found more than is found now: the grid has lost that.
  [[nodiscard]] double chi_squared() const {
    const Scatter& last = rounds_.back();
    if (last.magnitude == 0) return 0;
    std::vector<std::array<double, 2>> terms;  // Each difference from the last, and its weight.
    for (std::size_t i = 0; i < rounds_.size(); ++i) {
      const Scatter& round = rounds_[i];
      if (i + 4 < rounds_.size() && !has_found_more(round, last, 6)) continue;
      const double precision = last.magnitude / deviation(round);
      terms.push_back({(round.mean - last.mean) / last.magnitude, rounded(precision * precision)});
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

  ScatterJudge<T> judge_;
  std::vector<Scatter> rounds_;  // Those whose errors can be believed.
};

}  // namespace clfold::detail
