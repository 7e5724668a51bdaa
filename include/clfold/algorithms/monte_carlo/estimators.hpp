// What a Monte Carlo run folds, and how that becomes estimates: alone, or over replicates.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "clfold/core/function_ref.hpp"
#include "clfold/op/control.hpp"
#include "clfold/op/mean_and_error.hpp"

namespace clfold::detail {

/// The mean of a few numbers, and their deviations in a unit that keeps squares in range.
class Deviations {
 public:
  template <class Get>
  Deviations(std::size_t count, const Get& get) : deviations_(count) {
    double greatest = 0;
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) {
      deviations_[i] = get(i);
      greatest = std::max(greatest, std::fabs(deviations_[i]));
      sum += std::isfinite(deviations_[i]) ? 0 : deviations_[i];
    }
    if (std::isnormal(greatest)) unit_ = std::ldexp(1.0, std::ilogb(greatest));
    // From the first, equal numbers have deviations of exactly 0.
    const double first = std::isfinite(sum) ? deviations_[0] / unit_ : 0;
    for (double& x : deviations_) sum += x = rounded(x / unit_) - first;
    const double shift = sum / static_cast<double>(count);
    for (double& x : deviations_) x -= shift;
    mean_ = (first + shift) * unit_;
  }

  [[nodiscard]] double mean() const { return mean_; }

  [[nodiscard]] double deviation() const {
    return square_root(products(*this) / static_cast<double>(deviations_.size() - 1)) * unit_;
  }

  [[nodiscard]] double correlation(const Deviations& other) const {
    const double ratio = products(other) / square_root(products(*this) * other.products(other));
    return std::clamp(ratio, -1.0, 1.0);
  }

 private:
  [[nodiscard]] double products(const Deviations& other) const {
    double sum = 0;
    for (std::size_t i = 0; i < deviations_.size(); ++i)
      sum += rounded(deviations_[i] * other.deviations_[i]);
    return sum;
  }

  std::vector<double> deviations_;
  double unit_ = 1;
  double mean_ = 0;
};

/// Whether the map's output may jump. It is asked only where that matters.
using MayStep = FunctionRef<bool()>;

/// At a jump, all replicates may count equally many points on each side, and still be off by a part
/// of one. Their `error` is then that of the smooth rest, or 0 if there is none. So it is raised to
/// what one sample on the other side would add, for a jump of three times the samples' `deviation`:
/// that of an event with a chance of one in eight.
inline double with_unseen_step(double error, double deviation, std::uint64_t samples,
                               const MayStep& may_step) {
  constexpr double jump_in_deviations = 3;
  const double least = jump_in_deviations * deviation / static_cast<double>(samples);
  return error < least && (error == 0 || may_step()) ? least : error;
}

/// The mean of each of a payoff's outputs.
template <class T>
struct PlainEstimator {
  using Op = MeanAndError;
  static constexpr std::uint64_t least_count = 1;

  [[nodiscard]] Estimate<T> alone(const Estimate<T>& estimate) const { return estimate; }

  /// `of(i)` is the estimate of replicate `i`.
  template <class Of>
  [[nodiscard]] Estimate<T> pooled(std::size_t count, const Of& of, const MayStep& may_step) const {
    const Estimate<T>& first = of(0);
    const Deviations means(count, [&](std::size_t i) { return of(i).mean; });
    const double error =
        with_unseen_step(means.deviation() / square_root(static_cast<double>(count)),
                         first.standard_error * square_root(static_cast<double>(first.count)),
                         first.count * count, may_step);
    // Sobol points can be more accurate than the type.
    const double noise = std::fabs(means.mean()) * (std::numeric_limits<T>::epsilon() / 2);
    return {with_quiet_nan(static_cast<T>(means.mean())),
            with_quiet_nan(static_cast<T>(error > 0 ? std::max(error, noise) : error)),
            first.count * count, StoppedBy::count, static_cast<std::uint32_t>(count - 1)};
  }
};

/// The mean of a payoff's first output, corrected by its second.
template <class T>
struct ControlledEstimator {
  using Op = Regressing;
  static constexpr std::uint64_t least_count = 3;

  [[nodiscard]] Estimate<T> alone(const Regression& fit) const {
    return controlled_estimate<T>(fit, known_mean, fit.count);
  }

  /// The line goes through the replicates' means. Sobol points leave other errors than random ones
  /// do, so the slope within a replicate would not be the best.
  template <class Of>
  [[nodiscard]] Estimate<T> pooled(std::size_t count, const Of& of, const MayStep& may_step) const {
    const Deviations payoff(count, [&](std::size_t i) { return of(i).means[0]; });
    const Deviations control(count, [&](std::size_t i) { return of(i).means[1]; });
    Estimate<T> all = controlled_estimate<T>({count,
                                              {payoff.mean(), control.mean()},
                                              {payoff.deviation(), control.deviation()},
                                              payoff.correlation(control)},
                                             known_mean, of(0).count * count);
    all.standard_error = static_cast<T>(
        with_unseen_step(all.standard_error, of(0).deviations[0], all.count, may_step));
    return all;
  }

  double known_mean;
};

}  // namespace clfold::detail
