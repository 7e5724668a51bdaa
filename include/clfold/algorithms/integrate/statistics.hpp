// What 32 independent estimates of an integral say about its error, and whether to believe them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "clfold/algorithms/integrate/common.hpp"
#include "clfold/algorithms/integrate/jobs.hpp"

namespace clfold::detail {

/// Of the estimates that the lanes of a row have made.
struct LaneStatistics {
  static constexpr double standard_errors = 3;  // That make up the `error`.

  double mean = 0;
  double magnitude = 0;  // The mean of |f|.
  double error = 0;
  double roundoff = 0;        // What rounding may add.
  bool is_flat = true;        // Nearly all the estimates are equal.
  bool has_outliers = false;  // A few differ from the rest by far more than those do.
  bool is_sparse = false;     // The error is that of a mean over a few points that are not 0.

  [[nodiscard]] double standard_error() const { return error / standard_errors; }
  [[nodiscard]] bool has_few_points() const { return is_sparse || has_outliers; }
};

using LaneSums = std::array<double, row_size>;

/// Adds to `sums` the lanes of one output in the result of a `SumsJob`.
template <class T>
void add_lanes(LaneSums& sums, const Partial& row, std::size_t output) {
  for (std::size_t lane = 0; lane < row_size; ++lane)
    sums[lane] += SumsJob<T>::lane_sum(row, output, lane);
}

/// An insertion sort, since `std::sort` must not be given a NaN.
inline void sort_lanes(LaneSums& lanes) {
  for (std::size_t end = 1; end < row_size; ++end) {
    for (std::size_t i = end; i > 0 && lanes[i] < lanes[i - 1]; --i)
      std::swap(lanes[i], lanes[i - 1]);
  }
}

/// From the sums of f and of |f| in each lane, over `count` points in all.
template <class T>
LaneStatistics statistics_of(LaneSums lanes, const LaneSums& magnitudes, std::uint64_t count) {
  constexpr double estimates = row_size;
  double sum = 0;
  double magnitude = 0;
  for (std::size_t lane = 0; lane < row_size; ++lane) {
    sum += lanes[lane];
    magnitude += magnitudes[lane];
  }
  if (magnitude == 0) return {};
  // Relative to the magnitude, the squares neither overflow nor vanish.
  double squares = 0;
  for (const double lane : lanes) {
    const double deviation = (lane - rounded(sum / estimates)) / magnitude;
    squares += rounded(deviation * deviation);
  }
  const auto points = static_cast<double>(count);
  LaneStatistics found{.mean = sum / points, .magnitude = magnitude / points};
  found.error = rounded(LaneStatistics::standard_errors *
                        square_root(squares * estimates / (estimates - 1)) * found.magnitude);
  found.roundoff = rounded(found.magnitude * relative_roundoff<T>);
  if (!std::isfinite(magnitude)) return found;

  // k equal points among zeros have a squared relative standard error of 1 / k. So many must carry
  // the estimate, or in a short run as many as one lane has.
  constexpr double enough_points = 256;
  found.is_sparse = squares * std::min(points / estimates, enough_points) > 1;

  sort_lanes(lanes);
  const double median = lanes[row_size / 2];
  for (double& lane : lanes) lane = std::fabs(lane - median);
  sort_lanes(lanes);
  // The greatest deviation over the median one. Among normal estimates it is about 3, and on the
  // flank of a peak in the thousands.
  constexpr double outlier_ratio = 24;
  // Over the third greatest. On a step, Sobol points give two clusters, whose deviations tie.
  constexpr double tie_ratio = 1.25;
  const double greatest = lanes.back();
  found.has_outliers = greatest > outlier_ratio * lanes[row_size / 2] &&
                       greatest > tie_ratio * lanes[row_size - 3] &&
                       greatest > magnitude / estimates * relative_roundoff<T>;
  constexpr std::size_t most_unequal = 3;  // Of estimates that count as flat.
  found.is_flat = lanes[row_size - 1 - most_unequal] == 0;
  return found;
}

/// The result and status of one integral, as its points grow.
template <class T>
class ConvergenceTest {
 public:
  /// Returns whether more points could not help, or are not needed.
  bool update(const LaneStatistics& lanes, double volume, const Tolerance& tolerance,
              std::uint64_t count) {
    // Estimates that had outliers stay skewed for long, and three standard errors are too few.
    constexpr double skewed_error_factor = 2;
    if (lanes.has_outliers) error_factor = skewed_error_factor;
    const double error = (rounded(error_factor * lanes.error) + lanes.roundoff) * std::fabs(volume);
    result = make_integral<T>(lanes.mean * volume, error, count, tolerance);
    const bool is_rounded = lanes.error < lanes.roundoff;
    // Estimates that are all equal may only mean that the points have not found the feature yet.
    const bool is_reliable = !lanes.has_few_points() && !had_outliers_ && !lanes.is_flat;
    had_outliers_ = lanes.has_outliers;
    if (lanes.has_few_points()) {
      fall_short(result, Shortfall::few_points);
    } else if (!result.converged && is_rounded) {
      fall_short(result, Shortfall::rounding);
    }
    return is_reliable && (result.converged || is_rounded);
  }

  [[nodiscard]] bool is_finite() const { return result.shortfall != Shortfall::not_finite; }

  Integral<T> result;
  double error_factor = 1;

 private:
  bool had_outliers_ = false;  // At the last update.
};

}  // namespace clfold::detail
