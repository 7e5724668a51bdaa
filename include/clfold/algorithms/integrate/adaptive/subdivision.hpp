// The panels of one adaptive integral, and the choice of those to split. All on the host.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "clfold/algorithms/integrate/adaptive/neighbours.hpp"

namespace clfold::detail {

/// Products pass through `rounded`, so that no compiler flag changes a decision.
template <class T>
class Subdivision {
 public:
  /// `spent` evaluations count against the cap already.
  Subdivision(const std::vector<Substitution<T>>& substitutions, std::vector<Panel<T>> first,
              std::uint64_t spent, std::uint64_t cap)
      : substitutions_(&substitutions), panels_(std::move(first)), evaluations_(spent), cap_(cap) {}

  [[nodiscard]] const std::vector<Substitution<T>>& substitutions() const {
    return *substitutions_;
  }
  /// By substitution, and in each from t = 0 up.
  [[nodiscard]] const std::vector<Panel<T>>& all() const { return panels_; }
  [[nodiscard]] const Integral<T>& result() const { return result_; }
  /// The integral of |f|.
  [[nodiscard]] double magnitude() const { return magnitude_; }
  /// Whether the nodes have seen nothing, or at some point too little to go by.
  [[nodiscard]] bool was_undersampled() const { return was_undersampled_; }

  /// Has `fill(panel)` evaluate each pending panel. Returns whether there is another round.
  template <class Fill>
  bool advance(const Fill& fill, const Tolerance& tolerance) {
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      if (!panels_[i].pending) continue;
      const PanelEstimate<double> parent = panels_[i].estimate;
      accept(panels_[i], fill);
      if (panels_[i].low != 0 || parent.magnitude == 0) continue;
      accept(panels_[i + 1], fill);
      extrapolate_at_limit(panels_[i], panels_[i + 1], parent);
    }
    return plan(assess(), tolerance);
  }

 private:
  struct Totals {
    double value = 0;
    double error = 0;
    double roundoff = 0;
    double reducible = 0;
    double worst = 0;      // The greatest reducible error of a panel.
    double heaviest = 0;   // No node adds more to the magnitude.
    std::size_t open = 0;  // The panels that have a reducible error.
  };

  /// What overflow has cut off.
  struct Losses {
    double sum = 0;
    bool has_bad_nan = false;           // Beside values that matter.
    std::vector<std::size_t> doubtful;  // Panels where the integrand may yet die away first.
  };

  /// An absolute tolerance lets through an error as large as the value. Where that comes from a few
  /// nodes, they may have touched no more than the flank of something large.
  [[nodiscard]] bool rests_on_few_nodes(const Totals& totals) const {
    constexpr double large_relative_error = 0.25;
    constexpr double few_nodes = 6;
    return totals.error > magnitude_ * large_relative_error &&
           magnitude_ < few_nodes * totals.heaviest;
  }

  bool plan(const Totals& totals, const Tolerance& tolerance) {
    // What overflow takes from a panel is ignored below this share of the error.
    constexpr double negligible_share = 1.0 / 8;
    // An undersampled integral goes on while this share of its magnitude is reducible error.
    constexpr double reducible_share = 1.0 / 8;
    // Under a cap, the worst panels must come first, so those that are this much better wait.
    constexpr double greatest_error_ratio = 64;

    const double allowed = allowed_error(tolerance, totals.value);
    const Losses losses =
        assess_losses(std::min(std::max(allowed, totals.error), magnitude_) * negligible_share);
    const double error = totals.error + (losses.doubtful.empty() ? losses.sum : 0);
    const double value =
        losses.has_bad_nan ? std::numeric_limits<double>::quiet_NaN() : totals.value;
    result_ = make_integral<T>(totals.value, error, evaluations_, tolerance);
    if (result_.shortfall == Shortfall::not_finite) {
      result_ = make_integral<T>(value, error, evaluations_, tolerance);
      return false;
    }

    const double fixed = error - totals.reducible;
    // A tolerance that is out of reach is not chased.
    const double target = allowed > fixed ? allowed - fixed : fixed;
    const bool is_undersampled = result_.converged && rests_on_few_nodes(totals);
    const bool improves = result_.converged
                              ? is_undersampled && totals.reducible > magnitude_ * reducible_share
                              : totals.reducible > target;
    was_undersampled_ = was_undersampled_ || is_undersampled || magnitude_ == 0;
    if (affords(2) && improves) {
      const double share = is_undersampled ? 0 : target / static_cast<double>(totals.open);
      split_from(std::clamp(share, totals.worst / greatest_error_ratio, totals.worst));
      return true;
    }
    const std::vector<std::size_t> suspects =
        losses.doubtful.empty() ? possible_peaks() : losses.doubtful;
    if (affords(2) && !suspects.empty()) {
      peaks_tried_ += losses.doubtful.empty() ? suspects.size() : 0;
      for (Panel<T>& panel : panels_) panel.reducible = 0;
      for (const std::size_t i : suspects) panels_[i].reducible = 1;
      split_from(1);
      return true;
    }

    result_ = make_integral<T>(value, totals.error + losses.sum, evaluations_, tolerance);
    if (result_.converged && !is_undersampled && suspects.empty()) return false;
    fall_short(result_,
               improves || !suspects.empty() ? Shortfall::evaluations : obstacle(totals, losses));
    return false;
  }

  /// What makes up most of an error that no splitting would remove.
  static Shortfall obstacle(const Totals& totals, const Losses& losses) {
    if (losses.sum > totals.error) return Shortfall::overflow;
    const double irreducible = totals.error - totals.reducible;
    return irreducible > 2 * totals.roundoff ? Shortfall::singularity : Shortfall::rounding;
  }

  [[nodiscard]] bool affords(std::uint64_t panels) const {
    return panels * Kronrod::points <= cap_ - evaluations_;
  }

  template <class Fill>
  void accept(Panel<T>& panel, const Fill& fill) {
    const NodeExtremes<double> parent = panel.extremes;
    fill(panel);
    evaluations_ += Kronrod::points;
    panel.is_final = !panel.can_split((*substitutions_)[panel.substitution]);
    // The halves of a panel share no node with it, so they can lose a narrow peak that it had hit.
    panel.has_missed_peak = panel.low <= parent.peak_at && parent.peak_at <= panel.high &&
                            panel.extremes.peak < parent.peak / peak_prominence;
    if (panel.has_missed_peak) {
      panel.extremes.peak = parent.peak;
      panel.extremes.peak_at = parent.peak_at;
    }
  }

  /// At a singular limit, each halving uncovers a fixed share of what the nodes had missed. The
  /// rest is a geometric series.
  void extrapolate_at_limit(Panel<T>& panel, const Panel<T>& sibling,
                            const PanelEstimate<double>& parent) const {
    // Of the magnitude to the parent's. A halving leaves at most half of a bounded integrand,
    constexpr double singular_ratio = 0.55;
    // and nearly all of a divergent one.
    constexpr double slow_ratio = 0.95;
    constexpr double greatest_ratio = 0.999;  // Keeps the series finite.
    constexpr double series_margin = 2;
    // Chased further, a divergent integrand would overflow inside, drop to 0, and seem to converge.
    constexpr int most_slow_halvings = sizeof(T) == 4 ? 10 : 64;
    // Where x has run out of digits, a halving that uncovers more than this share is the last.
    constexpr double settled_share = 1.0 / 1024;

    const double ratio = std::min(panel.estimate.magnitude / parent.magnitude, greatest_ratio);
    panel.slow_halvings = ratio > slow_ratio ? panel.slow_halvings + 1 : 0;
    if (!(ratio > singular_ratio)) return;
    const double uncovered =
        std::fabs(panel.estimate.value + sibling.estimate.value - parent.value);
    panel.extrapolated = rounded(uncovered * (series_margin * ratio / (1 - ratio)));
    const bool out_of_digits = !(*substitutions_)[panel.substitution].has_digits(panel.nearest());
    const bool diverges = panel.slow_halvings >= most_slow_halvings;
    panel.is_final = panel.is_final || diverges ||
                     (out_of_digits && uncovered > parent.magnitude * settled_share);
  }

  /// Sets each panel's reducible error.
  Totals assess() {
    const Neighbours<T> neighbours(panels_);
    Totals totals;
    double compensation = 0;  // What rounding has taken from the sum of the values.
    magnitude_ = 0;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      Panel<T>& panel = panels_[i];
      const PanelEstimate<double>& own = panel.estimate;
      const double hidden = rounded(neighbours.jumps(i) * (Kronrod::margin * panel.width()));
      const double error = std::max(own.error + hidden, panel.extrapolated);
      panel.reducible = !panel.is_final && error > own.roundoff ? error : 0;
      totals.error += error + own.roundoff;
      totals.roundoff += own.roundoff;
      totals.reducible += panel.reducible;
      totals.worst = std::max(totals.worst, panel.reducible);
      totals.open += panel.reducible > 0 ? 1 : 0;
      totals.heaviest = std::max(totals.heaviest,
                                 panel.extremes.peak * panel.width() * (Kronrod::weights[0] / 2));
      magnitude_ += own.magnitude;
      const double sum = totals.value + own.value;
      const double taken = sum - totals.value;
      compensation += (totals.value - (sum - taken)) + (own.value - taken);
      totals.value = sum;
    }
    if (std::isfinite(compensation)) totals.value += compensation;
    return totals;
  }

  [[nodiscard]] Losses assess_losses(double negligible) const {
    const Neighbours<T> neighbours(panels_);
    Losses losses;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      const Panel<T>& panel = panels_[i];
      const double lost = neighbours.lost(i);
      losses.sum += lost;
      if (!(lost > negligible)) continue;
      // Close enough to a root, any integrand would seem to have died away. So a NaN is located
      // only to this share of x.
      constexpr double nan_resolution = 1.0 / 256;
      const bool nan = neighbours.borders_nan(i);
      const Substitution<T>& substitution = (*substitutions_)[panel.substitution];
      const double x = substitution.x_at(panel.high);
      const bool is_sharp = panel.is_final || (nan && std::fabs(substitution.x_at(panel.low) - x) <
                                                          std::fabs(x) * nan_resolution);
      if (!is_sharp) losses.doubtful.push_back(i);
      losses.has_bad_nan = losses.has_bad_nan || nan;
    }
    return losses;
  }

  [[nodiscard]] std::vector<std::size_t> possible_peaks() const {
    // So many that come to nothing are the sparse rounding errors of a function that is 0.
    constexpr std::size_t most_tried = 512;
    if (!result_.converged || peaks_tried_ > most_tried) return {};
    const Neighbours<T> neighbours(panels_);
    std::vector<std::size_t> suspects;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      if (neighbours.may_hide_peak(i)) suspects.push_back(i);
    }
    return suspects;
  }

  void split_from(double threshold) {
    std::vector<Panel<T>> next;
    next.reserve(panels_.size() + 8);
    std::uint64_t halves = 0;
    for (const Panel<T>& panel : panels_) {
      if (panel.reducible < threshold || panel.reducible == 0 || !affords(halves + 2)) {
        next.push_back(panel);
        continue;
      }
      const double middle = (panel.low + panel.high) / 2;
      next.push_back({.substitution = panel.substitution,
                      .low = panel.low,
                      .high = middle,
                      .slow_halvings = panel.slow_halvings,
                      .estimate = panel.estimate,
                      .extremes = panel.extremes});
      next.push_back({.substitution = panel.substitution,
                      .low = middle,
                      .high = panel.high,
                      .extremes = panel.extremes});
      halves += 2;
    }
    panels_.swap(next);
  }

  const std::vector<Substitution<T>>* substitutions_;
  std::vector<Panel<T>> panels_;
  std::uint64_t evaluations_;
  std::uint64_t cap_;
  Integral<T> result_;
  double magnitude_ = 0;
  std::size_t peaks_tried_ = 0;
  bool was_undersampled_ = false;
};

}  // namespace clfold::detail
