// The panels of one adaptive integral, and the choice of those to split. All on the host.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "clfold/algorithms/integrate/leads.hpp"

namespace clfold::detail {

/// Products pass through `rounded`, so that no compiler flag changes a decision.
template <class T>
class Panels {
 public:
  /// `spent` evaluations count against the cap already.
  Panels(const std::vector<Chart<T>>& charts, std::vector<Panel<T>> first, std::uint64_t spent,
         std::uint64_t cap)
      : charts_(&charts), panels_(std::move(first)), evaluations_(spent), cap_(cap) {}

  [[nodiscard]] const std::vector<Chart<T>>& charts() const { return *charts_; }
  /// By chart, and in each from t = 0 up.
  [[nodiscard]] const std::vector<Panel<T>>& all() const { return panels_; }
  [[nodiscard]] const Integral<T>& result() const { return result_; }
  /// The integral of |f|.
  [[nodiscard]] double magnitude() const { return magnitude_; }
  /// Whether the nodes have seen nothing, or at some point too little to go by.
  [[nodiscard]] bool was_blind() const { return was_blind_; }

  /// Has `fill(panel)` evaluate each pending panel. Returns whether there is another round.
  template <class Fill>
  bool advance(const Fill& fill, const Tolerance& tolerance) {
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      if (!panels_[i].pending) continue;
      const PanelEstimate<double> parent = panels_[i].estimate;
      accept(panels_[i], fill);
      if (panels_[i].low != 0 || parent.magnitude == 0) continue;
      accept(panels_[i + 1], fill);
      examine_limit(panels_[i], panels_[i + 1], parent);
    }
    return plan(assess(), tolerance);
  }

 private:
  struct Totals {
    double value = 0;
    double error = 0;
    double noise = 0;
    double gain = 0;
    double worst = 0;
    double heaviest = 0;  // No node adds more to the magnitude.
    std::size_t open = 0;
  };

  /// What overflow has cut off.
  struct Losses {
    double sum = 0;
    bool spoils = false;                // A NaN lies beside values that matter.
    std::vector<std::size_t> doubtful;  // Panels in which the integrand may yet die away first.
  };

  bool plan(const Totals& totals, const Tolerance& tolerance) {
    const double allowed = allowed_error(tolerance, totals.value);
    const Losses losses = assess_losses(std::min(std::max(allowed, totals.error), magnitude_) / 8);
    const double error = totals.error + (losses.doubtful.empty() ? losses.sum : 0);
    const double value = losses.spoils ? std::numeric_limits<double>::quiet_NaN() : totals.value;
    result_ = judged<T>(totals.value, error, evaluations_, tolerance);
    if (result_.shortfall == Shortfall::not_finite) {
      result_ = judged<T>(value, error, evaluations_, tolerance);
      return false;
    }

    const double fixed = error - totals.gain;
    // A tolerance that is out of reach is not chased.
    const double target = allowed > fixed ? allowed - fixed : fixed;
    // An absolute tolerance lets through an error as large as the value. Where that comes from a
    // few nodes, they may have touched no more than the flank of something large.
    const bool blind =
        result_.converged && totals.error > magnitude_ / 4 && magnitude_ < 6 * totals.heaviest;
    const bool improves =
        result_.converged ? blind && totals.gain > magnitude_ / 8 : totals.gain > target;
    was_blind_ = was_blind_ || blind || magnitude_ == 0;
    if (affords(2) && improves) {
      // Under a cap, the worst panels must come first.
      const double share = blind ? 0 : target / static_cast<double>(totals.open);
      split_from(std::min(std::max(share, totals.worst / 64), totals.worst));
      return true;
    }
    const std::vector<std::size_t> leads = losses.doubtful.empty() ? find_leads() : losses.doubtful;
    if (affords(2) && !leads.empty()) {
      followed_ += losses.doubtful.empty() ? leads.size() : 0;
      for (Panel<T>& panel : panels_) panel.gain = 0;
      for (const std::size_t i : leads) panels_[i].gain = 1;
      split_from(1);
      return true;
    }

    result_ = judged<T>(value, totals.error + losses.sum, evaluations_, tolerance);
    if (result_.converged && !blind && leads.empty()) return false;
    fall_short(result_,
               improves || !leads.empty() ? Shortfall::evaluations : obstacle(totals, losses));
    return false;
  }

  /// What makes up most of an error that no splitting would remove.
  static Shortfall obstacle(const Totals& totals, const Losses& losses) {
    if (losses.sum > totals.error) return Shortfall::overflow;
    return totals.error - totals.gain > 2 * totals.noise ? Shortfall::singularity
                                                         : Shortfall::rounding;
  }

  [[nodiscard]] bool affords(std::uint64_t panels) const {
    return panels * Kronrod::points <= cap_ - evaluations_;
  }

  template <class Fill>
  void accept(Panel<T>& panel, const Fill& fill) {
    const Landmarks<double> parent = panel.landmarks;
    fill(panel);
    evaluations_ += Kronrod::points;
    panel.frozen = !panel.can_split((*charts_)[panel.chart]);
    // The halves of a panel share no node with it, so they can lose a narrow peak that it had hit.
    panel.missed = panel.low <= parent.crest_at && parent.crest_at <= panel.high &&
                   panel.landmarks.crest < parent.crest / 16;
    if (panel.missed) {
      panel.landmarks.crest = parent.crest;
      panel.landmarks.crest_at = parent.crest_at;
    }
  }

  /// At a singular limit, each halving uncovers a fixed share of what the nodes had missed. The
  /// rest is a geometric series.
  void examine_limit(Panel<T>& panel, const Panel<T>& sibling,
                     const PanelEstimate<double>& parent) const {
    const double ratio = std::min(panel.estimate.magnitude / parent.magnitude, 0.999);
    panel.steady = ratio > 0.95 ? panel.steady + 1 : 0;
    if (!(ratio > 0.55)) return;
    const double uncovered =
        std::fabs(panel.estimate.value + sibling.estimate.value - parent.value);
    panel.unseen = rounded(uncovered * (2 * ratio / (1 - ratio)));
    const bool out_of_digits = !(*charts_)[panel.chart].has_digits(panel.nearest());
    // Chased further, a divergent integrand would overflow inside, drop to 0, and seem to converge.
    const bool diverges = panel.steady >= (sizeof(T) == 4 ? 10 : 64);
    panel.frozen =
        panel.frozen || diverges || (out_of_digits && uncovered > parent.magnitude / 1024);
  }

  /// Sets each panel's gain.
  Totals assess() {
    const Neighbours<T> neighbours(panels_);
    Totals totals;
    double lost = 0;
    magnitude_ = 0;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      Panel<T>& panel = panels_[i];
      const PanelEstimate<double>& own = panel.estimate;
      const double hidden = rounded(neighbours.jumps(i) * (Kronrod::margin * panel.width()));
      const double error = std::max(own.error + hidden, panel.unseen);
      panel.gain = !panel.frozen && error > own.noise ? error : 0;
      totals.error += error + own.noise;
      totals.noise += own.noise;
      totals.gain += panel.gain;
      totals.worst = std::max(totals.worst, panel.gain);
      totals.open += panel.gain > 0 ? 1 : 0;
      totals.heaviest = std::max(totals.heaviest,
                                 panel.landmarks.crest * panel.width() * (Kronrod::weights[0] / 2));
      magnitude_ += own.magnitude;
      const double sum = totals.value + own.value;
      const double taken = sum - totals.value;
      lost += (totals.value - (sum - taken)) + (own.value - taken);
      totals.value = sum;
    }
    if (std::isfinite(lost)) totals.value += lost;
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
      // Close enough to a root, any integrand would seem to have died away.
      const bool nan = neighbours.borders_nan(i);
      const Chart<T>& chart = (*charts_)[panel.chart];
      const double x = chart.x_at(panel.high);
      const bool is_sharp =
          panel.frozen || (nan && std::fabs(chart.x_at(panel.low) - x) < std::fabs(x) / 256);
      if (!is_sharp) losses.doubtful.push_back(i);
      losses.spoils = losses.spoils || nan;
    }
    return losses;
  }

  [[nodiscard]] std::vector<std::size_t> find_leads() const {
    // So many that come to nothing are the sparse rounding errors of a function that is 0.
    if (!result_.converged || followed_ > 512) return {};
    const Neighbours<T> neighbours(panels_);
    std::vector<std::size_t> leads;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      if (neighbours.is_lead(i)) leads.push_back(i);
    }
    return leads;
  }

  void split_from(double threshold) {
    std::vector<Panel<T>> next;
    next.reserve(panels_.size() + 8);
    std::uint64_t halves = 0;
    for (const Panel<T>& panel : panels_) {
      if (panel.gain < threshold || panel.gain == 0 || !affords(halves + 2)) {
        next.push_back(panel);
        continue;
      }
      const double middle = (panel.low + panel.high) / 2;
      next.push_back({.chart = panel.chart,
                      .low = panel.low,
                      .high = middle,
                      .steady = panel.steady,
                      .estimate = panel.estimate,
                      .landmarks = panel.landmarks});
      next.push_back(
          {.chart = panel.chart, .low = middle, .high = panel.high, .landmarks = panel.landmarks});
      halves += 2;
    }
    panels_.swap(next);
  }

  const std::vector<Chart<T>>* charts_;
  std::vector<Panel<T>> panels_;
  std::uint64_t evaluations_;
  std::uint64_t cap_;
  Integral<T> result_;
  double magnitude_ = 0;
  std::size_t followed_ = 0;
  bool was_blind_ = false;
};

}  // namespace clfold::detail
