// Checks an integral that has converged against far denser probes over its whole range. They are no
// part of the sum, so a result that they agree with keeps its bits. All on the host.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "clfold/algorithms/integrate/adaptive/probes.hpp"

namespace clfold::detail {

/// Which calls can afford the check. Nothing here depends on the device or on time.
struct CrossCheckLimits {
  /// The pieces times the members of a family. More would fill the lanes with work of their own,
  /// and then the probes are no longer nearly free.
  static constexpr std::uint64_t integrals = 16;
  /// For one point of each of those, and for each output: some dozens of calls of `exp`. A check
  /// then takes about a millisecond of a vector unit.
  static constexpr double operations = 2000;
  /// Whoever sets a lower cap wants few evaluations, and the panels may need them all.
  static constexpr std::uint64_t least_cap = 8192;
};

/// Whether `corrected` shows that `first` is wrong. A value that is not finite does not: a formula
/// may fail at points that the integral does not need.
template <class T>
bool contradicts(const Integral<T>& corrected, const Integral<T>& first,
                 const Tolerance& tolerance) {
  const double margin =
      corrected.converged ? first.error + corrected.error : allowed_error(tolerance, first.value);
  return std::isfinite(corrected.value) && std::fabs(corrected.value - first.value) > margin;
}

template <class T>
class CrossCheck {
 public:
  CrossCheck() = default;

  /// Cuts `panels` into probes, of which at most `budget` are pending. If that is too few for any
  /// density, there are none.
  CrossCheck(const std::vector<Substitution<T>>& substitutions, const std::vector<Panel<T>>& panels,
             bool crosses_zero, std::uint64_t budget)
      : substitutions_(&substitutions), crosses_zero_(crosses_zero) {
    for (; density_ > 0; density_ /= 2) {
      for (const Panel<T>& panel : panels) {
        const auto is_too_wide = [&](const Panel<T>& part) { return is_sparse(part); };
        halve_while(is_too_wide, panel, substitutions[panel.substitution], probes_);
      }
      if (pending() <= budget) return;
      probes_.clear();
    }
  }

  /// By substitution, and in each from t = 0 up. A panel that was narrow enough is its own probe.
  [[nodiscard]] const std::vector<Panel<T>>& probes() const { return probes_; }
  [[nodiscard]] std::uint64_t pending() const { return count_pending(probes_); }

  /// Has `fill(probe)` evaluate each pending probe, and plans at most `budget` more. `error` is
  /// what the integral claims.
  template <class Fill>
  void advance(const Fill& fill, double error, std::uint64_t budget) {
    for (Panel<T>& probe : probes_) {
      if (probe.pending) fill(probe);
    }
    if (rounds_ == 0) drop_noisy_substitutions();
    for (const Panel<T>& probe : probes_) {
      if (probe.is_finite() && probe.estimate.error > std::max(probe.estimate.roundoff, error))
        unresolved_.push_back(probe);
    }
    if (rounds_++ < refinements) split_possible_peaks(budget);
  }

  /// The probes that speak against the `panels` and their `error`, once none is pending.
  [[nodiscard]] std::vector<Panel<T>> disagreements(const std::vector<Panel<T>>& panels,
                                                    double error) const {
    std::vector<Panel<T>> marks = unresolved_;
    auto first = probes_.begin();
    for (const Panel<T>& panel : panels) {
      const auto end = std::find_if(first, probes_.end(), [&](const Panel<T>& probe) {
        return probe.substitution != panel.substitution || probe.high > panel.high;
      });
      if (first != end) compare(panel, {first, end}, error, marks);
      first = end;
    }
    return marks;
  }

 private:
  /// Probes to an octave of t. On a floor, a normal peak shows only as far out as it tops the
  /// floor's rounding: 6 widths in float and 9 in double. So a node comes that near to one that
  /// lies a thousand widths from a limit.
  static constexpr int full_density = sizeof(T) == 4 ? 16 : 8;
  /// A probe that may hide a peak is cut into so many parts, which takes a node from a peak's far
  /// flank to its top.
  static constexpr int parts_of_peak = 8;
  /// That is done so often. The second time is for a far narrower peak, which a node has touched by
  /// luck.
  static constexpr int refinements = 2;
  /// The errors of a smooth integrand change by less from one probe to the next but one.
  static constexpr double prominence = 16;
  /// A feature that the probes resolve is spread over fewer of them than this.
  static constexpr double most_probes_of_feature = 64;

  /// Whether the nodes of `part` are too far apart for their distance from a limit, or from 0.
  [[nodiscard]] bool is_sparse(const Panel<T>& part) const {
    const Substitution<T>& substitution = (*substitutions_)[part.substitution];
    if (!is_common_scale(substitution, part.high) || !substitution.has_digits(part.high))
      return false;
    if (part.width() * density_ > part.low) return true;
    if (!crosses_zero_) return false;
    const double a = substitution.x_at(part.low);
    const double b = substitution.x_at(part.high);
    const double nearest = (a < 0) != (b < 0) ? 0 : std::min(std::fabs(a), std::fabs(b));
    // An octave of t is two of x.
    return std::fabs(a - b) * density_ > 2 * nearest &&
           std::max(std::fabs(a), std::fabs(b)) > least_common_distance(substitution);
  }

  /// Where a formula cancels, denser nodes see only more of its rounding errors.
  void drop_noisy_substitutions() {
    for (std::size_t substitution = 0; substitution < substitutions_->size(); ++substitution) {
      const auto start_of = [&](std::size_t number) {
        return std::partition_point(probes_.begin(), probes_.end(), [&](const Panel<T>& probe) {
          return probe.substitution < number;
        });
      };
      const auto first = start_of(substitution);
      const auto end = start_of(substitution + 1);
      if (is_roundoff<T>({first, end}, density_)) probes_.erase(first, end);
    }
  }

  /// Whether a probe is rough among smooth ones. However slightly, that may be the flank of a peak.
  [[nodiscard]] bool may_hide_peak(std::size_t i) const {
    const Panel<T>& probe = probes_[i];
    if (probe.low == 0 || !(probe.estimate.error > probe.estimate.roundoff)) return false;
    // The next probe may have touched the same peak.
    const auto stands_above = [&](std::size_t other) {
      return other >= probes_.size() || probes_[other].substitution != probe.substitution ||
             probe.estimate.error > prominence * probes_[other].estimate.error;
    };
    return stands_above(i - 2) && stands_above(i + 2);
  }

  void split_possible_peaks(std::uint64_t budget) {
    std::vector<Panel<T>> next;
    next.reserve(probes_.size());
    for (std::size_t i = 0; i < probes_.size(); ++i) {
      const Panel<T>& probe = probes_[i];
      const bool splits = budget >= parts_of_peak && may_hide_peak(i);
      if (splits) budget -= parts_of_peak;
      const auto is_too_wide = [&](const Panel<T>& part) {
        return splits && part.width() * parts_of_peak > probe.width();
      };
      halve_while(is_too_wide, probe, (*substitutions_)[probe.substitution], next);
    }
    probes_ = std::move(next);
  }

  /// If the `parts` of a panel do not add up to it, marks those that could hold the difference.
  static void compare(const Panel<T>& panel, std::span<const Panel<T>> parts, double error,
                      std::vector<Panel<T>>& marks) {
    double sum = 0;
    double margin = error;
    for (const Panel<T>& part : parts) {
      sum += part.is_finite() ? part.estimate.value : 0;
      margin += part.is_finite() ? part.estimate.error + part.estimate.roundoff
                                 : rounded(panel.extremes.peak * part.width());
    }
    const double difference = std::fabs(sum - panel.estimate.value);
    if (!(difference > margin)) return;
    for (const Panel<T>& part : parts) {
      if (part.is_finite() && part.estimate.magnitude * most_probes_of_feature > difference)
        marks.push_back(part);
    }
  }

  const std::vector<Substitution<T>>* substitutions_ = nullptr;
  bool crosses_zero_ = false;
  int density_ = full_density;
  int rounds_ = 0;
  std::vector<Panel<T>> probes_;
  std::vector<Panel<T>> unresolved_;  // Of all rounds, since a finer one may lose a lucky hit.
};

}  // namespace clfold::detail
