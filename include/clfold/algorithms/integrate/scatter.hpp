// What 32 independent estimates of an integral say about its error, and whether to believe them.
#pragma once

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

/// From a row with the sums of f and |f| in each lane, over `count` points in all.
template <class T>
Scatter scatter_of(const Partial& row, std::uint64_t count) {
  const Recorder suspended(nullptr);
  std::array<double, row_size> lanes{};
  double sum = 0;
  double magnitude = 0;
  for (std::size_t lane = 0; lane < row_size; ++lane) {
    const auto state = load_state<std::array<Value<T>, 2>>(row.data(), lane);
    lanes[lane] = number_of(state[0]);
    sum += lanes[lane];
    magnitude += number_of(state[1]);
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
  scatter.is_sparse = squares * smaller(points / 32, 256) > 1;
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

/// Doubles the points of `job`, which sums f and |f|, until its result can be believed and meets
/// the tolerance, or they run out.
template <class T>
std::pair<Integral<T>, Scatter> run_until_sound(const Integrator<T>& integrator, const Job& job,
                                                double volume, const Tolerance& tolerance,
                                                std::uint64_t least) {
  Execution execution(integrator.reducer.target(), integrator.reducer.options(), job);
  bool was_lopsided = false;  // At the last look.
  double caution = 1;
  // Sobol points are evenly spread at powers of two.
  for (std::uint64_t count = smaller(job.count, 1U << 13U);; count *= 2) {
    const Scatter lanes = scatter_of<T>(execution.run_to(count), count);
    // Estimates that were lopsided stay skewed for long, and three standard errors are too few.
    if (lanes.is_lopsided) caution = 2;
    const double error = (rounded(caution * lanes.error) + lanes.noise) * std::fabs(volume);
    Integral<T> result = judged<T>(lanes.mean * volume, error, count, tolerance);
    const bool is_thin = lanes.is_sparse || lanes.is_lopsided;
    const bool is_rounded = lanes.error < lanes.noise;
    // Estimates that are all equal may only mean that the points have not found the feature yet.
    const bool is_sound = !is_thin && !was_lopsided && !lanes.is_flat && count >= least;
    was_lopsided = lanes.is_lopsided;
    if (is_thin) {
      fall_short(result, Shortfall::few_points);
    } else if (!result.converged && is_rounded) {
      fall_short(result, Shortfall::rounding);
    }
    if (result.shortfall == Shortfall::not_finite || count == job.count ||
        (is_sound && (result.converged || is_rounded))) {
      return {result, lanes};
    }
  }
}

/// Whether the first `count` terms are equal. Equal estimates need not mean that: Sobol points
/// integrate some steps exactly.
template <class T, class Term>
bool seems_constant(const Integrator<T>& integrator, const Term& term, std::size_t count) {
  const Reducer plain(integrator.reducer.target(),
                      Options{.launch = integrator.reducer.options().launch});
  const Partial values = Integrator<T>{plain, integrator.width}.collect(count, 1, term);
  for (std::size_t i = 1; i < count; ++i) {
    if (CollectJob::record<T, 1>(values, i) != CollectJob::record<T, 1>(values, 0)) return false;
  }
  return true;
}

}  // namespace clfold::detail
