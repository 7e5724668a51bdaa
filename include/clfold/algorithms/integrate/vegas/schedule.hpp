// How many points each VEGAS iteration gets, and whether it trains the next. All on the host.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "clfold/algorithms/integrate/statistics.hpp"
#include "clfold/random/sobol.hpp"

namespace clfold::detail {

/// What an iteration has shown, of all outputs together.
struct IterationSummary {
  static constexpr std::uint32_t roots = 6;  // The 1st, 2nd, 4th, ...

  std::uint64_t size = 0;
  bool is_settled = true;
  bool has_finite_output = false;
  bool has_few_points = false;
  double excess = 0;         // The greatest error over the one that is allowed.
  double magnitude = 0;      // The mean of all outputs' sizes.
  std::uint32_t root = 0;    // The first root of that which enough points carry.
  LaneStatistics of_root{};  // Which the training follows.

  [[nodiscard]] double relative_variance_of_root() const {
    const double relative = of_root.standard_error() / of_root.magnitude;
    return rounded(relative * relative);
  }

  /// k equal points among zeros have a relative variance of 1 / k.
  [[nodiscard]] bool enough_points_carry_root() const {
    constexpr double enough_points = 1024;
    constexpr double enough_share = 1.0 / 16;  // Of a small iteration.
    return relative_variance_of_root() *
               std::min(static_cast<double>(size) * enough_share, enough_points) <
           1;
  }
};

class VegasSchedule {
 public:
  enum class Action : std::uint8_t { keep_grid, train, reset_grid };

  explicit VegasSchedule(const Evaluations& bounds)
      : cap_(bounds.most),
        least_last_size_(
            std::max(std::min(largest_demand(), usual_last_size), std::bit_ceil(bounds.least))) {}

  [[nodiscard]] std::uint64_t first_size() const {
    constexpr std::uint64_t usual = 1U << 14U;
    constexpr std::uint64_t least_in_cap = 32;  // Iterations of this size.
    return std::max(std::min(std::bit_floor(cap_ / least_in_cap), usual), row_size);
  }

  [[nodiscard]] bool may_stop_after(const IterationSummary& last) const {
    return !last.has_finite_output || (last.is_settled && last.size >= least_last_size_);
  }

  /// On a smooth integrand, even Sobol points can beat any grid. The run then goes back to them.
  Action action_after(const IterationSummary& last) {
    constexpr double excess_worth_training = 0.7;
    if (last.of_root.magnitude == 0) return Action::keep_grid;
    if (last.has_few_points) {
      is_even_ = false;
      even_cost_ = unbounded<double>;
      return Action::train;
    }
    const double cost = last.excess * square_root(static_cast<double>(last.size));
    if (even_cost_ == 0) even_cost_ = cost;
    if (cost > even_cost_ && !std::exchange(is_even_, true)) return Action::reset_grid;
    return !is_even_ && last.excess > excess_worth_training ? Action::train : Action::keep_grid;
  }

  /// How many of the last iteration's points train the next. A point that stands out must be among
  /// them.
  static std::uint64_t training_size(const IterationSummary& last) {
    constexpr std::uint64_t usual = 1U << 15U;
    constexpr std::uint64_t greatest_thinning = 16;
    if (last.has_few_points) return last.size;
    return std::max(std::min(last.size, usual), last.size / greatest_thinning);
  }

  /// 0 if the cap leaves too little, once so many evaluations are `spent`.
  std::uint64_t next_size(const IterationSummary& last, std::uint64_t spent) {
    // A run that is this far within the tolerance lacks only iterations that confirm it, and
    // these may be half as large.
    constexpr double ample_excess = 0.5;
    const std::uint64_t next = std::min({wanted_after(last), Sobol::max_points * row_size,
                                         cap_ > spent ? std::bit_floor(cap_ - spent) : 0});
    const bool only_confirms =
        !last.is_settled && !last.has_few_points && last.excess < ample_excess;
    return next < std::max(only_confirms ? last.size / 2 : last.size, row_size) ? 0 : next;
  }

 private:
  /// A smaller iteration would too easily miss a peak.
  static constexpr std::uint64_t usual_last_size = 1U << 18U;

  /// What the schedule may ask of the last iteration's size, so that the cap has room for others.
  [[nodiscard]] std::uint64_t largest_demand() const {
    constexpr std::uint64_t least_in_cap = 8;
    return std::bit_floor(cap_ / least_in_cap);
  }

  std::uint64_t wanted_after(const IterationSummary& last) {
    // Iterations stay small while each divides the variance by this, and the tolerance is far off.
    constexpr double good_progress = 2;
    constexpr double far_excess = 2;
    // A point that stands out from an estimate that seemed reliable is worth many more.
    constexpr std::uint64_t growth_after_outlier = 4;
    // Otherwise the size grows by the excess to the power 3/2, with a margin and up to a limit.
    constexpr double growth_margin = 1.5;
    constexpr double greatest_growth = 8;

    const std::uint64_t size = last.size;
    const double variance = last.relative_variance_of_root() * static_cast<double>(size);
    const bool improves = !is_even_ && last.of_root.magnitude != 0 &&
                          (last.root < last_root_ ||
                           (last.root == last_root_ && variance < last_variance_ / good_progress));
    last_root_ = last.root;
    last_variance_ = variance;
    if (last.has_few_points && has_been_reliable_) {
      least_last_size_ =
          std::max(least_last_size_, std::min(growth_after_outlier * size, largest_demand()));
    }
    has_been_reliable_ = has_been_reliable_ || !last.has_few_points;
    if (last.is_settled) return least_last_size_;
    if (last.has_few_points || last.excess < 1) return improves ? size : 2 * size;
    if (improves && last.excess > far_excess) return size;
    const double growth = growth_margin * last.excess * square_root(last.excess);
    return size *
           std::bit_ceil(static_cast<std::uint64_t>(std::min(growth, greatest_growth - 1)) + 1);
  }

  std::uint64_t cap_;
  std::uint64_t least_last_size_;
  std::uint32_t last_root_ = IterationSummary::roots;
  double last_variance_ = 0;
  double even_cost_ = 0;  // Of the first iteration.
  bool is_even_ = false;
  bool has_been_reliable_ = false;
};

}  // namespace clfold::detail
