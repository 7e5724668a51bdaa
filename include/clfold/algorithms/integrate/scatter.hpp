// What 32 independent estimates of an integral say about its error, and whether to believe them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

#include "clfold/algorithms/integral.hpp"

namespace clfold::detail {

struct Scatter {
  double mean = 0;
  double magnitude = 0;      // The mean of |f|.
  double error = 0;          // Three standard errors.
  double noise = 0;          // What rounding may add.
  bool is_flat = true;       // Nearly all the estimates are equal.
  bool is_lopsided = false;  // A few differ from the rest by far more than those do.
  bool is_sparse = false;    // The error is that of a mean over a few points that are not 0.

  [[nodiscard]] bool is_thin() const { return is_sparse || is_lopsided; }
};

/// Spares every file the compilation of <algorithm>.
template <class Numbers>
void sort_few(Numbers& numbers) {
  for (std::size_t end = 1; end < numbers.size(); ++end) {
    for (std::size_t i = end; i > 0 && numbers[i] < numbers[i - 1]; --i) {
      std::swap(numbers[i], numbers[i - 1]);
    }
  }
}

using LaneSums = std::array<double, row_size>;

/// Adds to `sums` the lanes of one field of a row.
template <class T>
void add_lanes(LaneSums& sums, const Partial& row, std::size_t field) {
  for (std::size_t lane = 0; lane < row_size; ++lane)
    sums[lane] += CollectJob::record<T, 1>(row, field * row_size + lane)[0];
}

/// From the sums of f and of |f| in each lane, over `count` points in all.
template <class T>
Scatter scatter_of(LaneSums lanes, const LaneSums& magnitudes, std::uint64_t count) {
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
    const double deviation = (lane - rounded(sum / 32)) / magnitude;
    squares += rounded(deviation * deviation);
  }
  const auto points = static_cast<double>(count);
  Scatter scatter{.mean = sum / points, .magnitude = magnitude / points};
  scatter.error = rounded(3 * std::sqrt(squares * 32 / 31) * scatter.magnitude);
  scatter.noise = rounded(scatter.magnitude * (8 * epsilon<T>));
  if (!std::isfinite(magnitude)) return scatter;

  // k equal points among zeros have a squared relative standard error of 1 / k.
  scatter.is_sparse = squares * std::min(points / 32, 256.0) > 1;
  sort_few(lanes);
  const double median = lanes[row_size / 2];
  for (double& lane : lanes) lane = std::fabs(lane - median);
  sort_few(lanes);
  // Among normal estimates the ratio is about 3. On the flank of a peak it is in the thousands.
  // On a step, Sobol points give two clusters of estimates, so there the outliers tie.
  const double outlier = lanes.back();
  scatter.is_lopsided = outlier > 24 * lanes[row_size / 2] &&
                        outlier > 1.25 * lanes[row_size - 3] &&
                        outlier > magnitude / 32 * (8 * epsilon<T>);
  scatter.is_flat = lanes[row_size - 4] == 0;
  return scatter;
}

/// The verdicts on one integral, as its points grow.
template <class T>
class ScatterJudge {
 public:
  /// Returns whether more points could not help, or are not needed.
  bool look(const Scatter& lanes, double volume, const Tolerance& tolerance, std::uint64_t count) {
    // Estimates that were lopsided stay skewed for long, and three standard errors are too few.
    if (lanes.is_lopsided) caution = 2;
    const double error = (rounded(caution * lanes.error) + lanes.noise) * std::fabs(volume);
    result = judged<T>(lanes.mean * volume, error, count, tolerance);
    const bool is_rounded = lanes.error < lanes.noise;
    // Estimates that are all equal may only mean that the points have not found the feature yet.
    const bool is_sound = !lanes.is_thin() && !was_lopsided_ && !lanes.is_flat;
    was_lopsided_ = lanes.is_lopsided;
    if (lanes.is_thin()) {
      fall_short(result, Shortfall::few_points);
    } else if (!result.converged && is_rounded) {
      fall_short(result, Shortfall::rounding);
    }
    return is_sound && (result.converged || is_rounded);
  }

  [[nodiscard]] bool is_spoilt() const { return result.shortfall == Shortfall::not_finite; }

  Integral<T> result;
  double caution = 1;

 private:
  bool was_lopsided_ = false;  // At the last look.
};

/// Doubles the points of `job`, which sums f and |f| for each of `K` outputs, until the results
/// can be believed and meet the tolerance, or the points run out.
template <std::size_t K, class T>
std::pair<std::array<Integral<T>, K>, std::array<Scatter, K>> run_until_sound(
    const Integrator<T>& integrator, const Job& job, const std::array<Form, K>& forms,
    double volume, const Tolerance& tolerance, std::uint64_t least) {
  Pass pass(integrator.call, job);
  std::array<ScatterJudge<T>, K> judges;
  std::array<Scatter, K> scatters;
  // Sobol points are evenly spread at powers of two.
  for (std::uint64_t count = std::min<std::uint64_t>(job.count, 1U << 13U);; count *= 2) {
    const Partial row = pass.run_to(count);
    bool is_over = true;
    for (std::size_t k = 0; k < K; ++k) {
      std::array<LaneSums, 2> sums{};
      for (std::size_t i = 0; i < 2; ++i) add_lanes<T>(sums[i], row, 2 * k + i);
      scatters[k] = scatter_of<T>(sums[0], sums[1], count);
      // A polynomial of high degree can seem flat at the first points, so it is given them all.
      if (forms[k] == Form::constant) scatters[k].is_flat = false;
      const bool is_settled = judges[k].look(scatters[k], volume, tolerance, count);
      is_over = is_over && (judges[k].is_spoilt() || (is_settled && count >= least));
    }
    if (is_over || count == job.count)
      return {array_of<K>([&](std::size_t k) { return judges[k].result; }), scatters};
  }
}

/// Whether the first `count` terms are equal. Equal estimates need not mean that: Sobol points
/// integrate some steps exactly.
template <class T, class Term>
bool seems_constant(const Integrator<T>& integrator, const Term& term, std::size_t output,
                    std::size_t count) {
  const auto job = integrator.collecting(
      count, 1, [&](const Position& position) { return as_array(term(position))[output]; });
  const Partial values = integrator.call.run(*job, aside);
  for (std::size_t i = 1; i < count; ++i) {
    if (CollectJob::record<T, 1>(values, i) != CollectJob::record<T, 1>(values, 0)) return false;
  }
  return true;
}

}  // namespace clfold::detail
