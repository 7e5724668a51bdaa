// The panels of one adaptive integral, and the choice of those to split. All on the host.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "clfold/algorithms/integral_kronrod.hpp"

namespace clfold::detail {

/// Takes t in (0, 1] to `origin + scale * t^2`, or for a tail to `origin + scale / t^2`. Every
/// limit is thus at t = 0, where numbers are dense, and an inverse square root there becomes
/// smooth.
template <class T>
struct Chart {
  T origin;
  T scale;
  bool is_tail;
};

/// Charts that cover the span, in pairs that meet at t = 1.
template <class T>
std::vector<Chart<T>> charts_of(const Span<T>& span) {
  if (std::isfinite(span.low) && std::isfinite(span.high)) {
    return {{span.low, span.half_width(), false}, {span.high, -span.half_width(), false}};
  }
  const T origin = span.finite_limit();
  if (std::isfinite(origin)) return {{origin, span.inward(), false}, {origin, span.inward(), true}};
  return {{0, -1, false}, {0, -1, true}, {0, 1, false}, {0, 1, true}};
}

struct Panel {
  std::size_t chart = 0;
  double low = 0;
  double high = 1;
  bool pending = true;  // Not evaluated yet.
  bool frozen = false;
  int steady = 0;  // At a limit: the halvings in a row that have hardly made it smaller.
  PanelEstimate<double> estimate{};  // While pending, that of its parent.
  double unseen = 0;                 // What a singularity at the limit hides from the nodes.
  double gain = 0;                   // The error that splitting could remove.
};

/// Products pass through `rounded`, so that no compiler flag changes a decision.
template <class T>
class Panels {
 public:
  /// `spent` evaluations count against the cap already. It leaves at least one panel per chart.
  Panels(const std::vector<Chart<T>>& charts, std::uint64_t spent, std::uint64_t cap)
      : charts_(&charts), evaluations_(spent), cap_(cap) {
    // About equally wide in x.
    constexpr std::array edges{0.0, 0.5, 0.75, 0.875, 1.0};
    const bool roomy = cap - spent >= 4 * charts.size() * Kronrod::points;
    const std::size_t step = roomy ? 1 : 4;
    for (std::size_t chart = 0; chart < charts.size(); ++chart) {
      for (std::size_t i = 0; i < 4; i += step)
        panels_.push_back({chart, edges[i], edges[i + step]});
    }
  }

  /// By chart, and in each from t = 0 up.
  [[nodiscard]] const std::vector<Panel>& all() const { return panels_; }
  [[nodiscard]] const Integral<T>& result() const { return result_; }

  /// Takes `next()` for each pending panel, and plans the next round. The integral is finished, and
  /// its panels are released, when there is none.
  template <class Next>
  void advance(const Next& next, const Tolerance& tolerance) {
    if (panels_.empty()) return;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      if (panels_[i].pending) {
        const PanelEstimate<double> parent = panels_[i].estimate;
        accept(panels_[i], next());
        if (panels_[i].low != 0 || parent.magnitude == 0) continue;
        accept(panels_[i + 1], next());
        examine_limit(panels_[i], panels_[i + 1], parent);
      }
    }
    const Totals totals = assess();
    result_ = judged<T>(totals.value, totals.error, evaluations_, tolerance);
    const double fixed = totals.error - totals.gain;
    const double room = allowed_error(tolerance, totals.value) - fixed;
    // A tolerance that is out of reach is not chased.
    const double target = room > 0 ? room : fixed;
    const bool goes_on =
        !result_.converged && std::isfinite(result_.error) && totals.gain > target && affords(2);
    if (!goes_on) {
      panels_ = std::vector<Panel>();
      return;
    }
    // Under a cap, the worst panels must come first.
    split_from(smaller(larger(target / static_cast<double>(totals.open), totals.worst / 64),
                       totals.worst));
  }

 private:
  struct Totals {
    double value = 0;
    double error = 0;
    double gain = 0;
    double worst = 0;
    std::size_t open = 0;
  };

  [[nodiscard]] bool affords(std::uint64_t panels) const {
    return panels * Kronrod::points <= cap_ - evaluations_;
  }

  void accept(Panel& panel, const PanelEstimate<double>& estimate) {
    panel.estimate = estimate;
    panel.pending = false;
    evaluations_ += Kronrod::points;
    const Chart<T>& chart = (*charts_)[panel.chart];
    const double square = nearest_square(panel);
    const double scale = std::fabs(chart.scale);
    constexpr double least = 4 * static_cast<double>((std::numeric_limits<T>::min)());
    panel.frozen = panel.high - panel.low < 128 * epsilon<T> * panel.high || square < least ||
                   (chart.is_tail ? square / scale : square * scale) < least;
  }

  /// The least t^2 that the panel's halves would sample.
  static double nearest_square(const Panel& panel) {
    const double t = panel.low != 0 ? panel.low : panel.high * (Kronrod::margin / 2);
    return t * t;
  }

  /// At a singular limit, each halving uncovers a fixed share of what the nodes had missed. The
  /// rest is a geometric series.
  void examine_limit(Panel& panel, const Panel& sibling,
                     const PanelEstimate<double>& parent) const {
    const double ratio = smaller(panel.estimate.magnitude / parent.magnitude, 0.999);
    panel.steady = ratio > 0.95 ? panel.steady + 1 : 0;
    if (!(ratio > 0.55)) return;
    const double uncovered =
        std::fabs(panel.estimate.value + sibling.estimate.value - parent.value);
    panel.unseen = rounded(uncovered * (2 * ratio / (1 - ratio)));
    // Beside a limit other than 0, x runs out of digits, and the integrand would seem to level off.
    const Chart<T>& chart = (*charts_)[panel.chart];
    const bool out_of_digits = !chart.is_tail && nearest_square(panel) * std::fabs(chart.scale) <
                                                     8 * epsilon<T> * std::fabs(chart.origin);
    // Chased further, a divergent integrand would overflow inside, drop to 0, and seem to converge.
    const bool diverges = panel.steady >= (sizeof(T) == 4 ? 10 : 64);
    panel.frozen =
        panel.frozen || diverges || (out_of_digits && uncovered > parent.magnitude / 1024);
  }

  /// Sets each panel's gain.
  Totals assess() {
    std::array<double, 4> seams{};
    for (const Panel& panel : panels_) seams[panel.chart] = panel.estimate.right;
    Totals totals;
    double lost = 0;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      Panel& panel = panels_[i];
      const PanelEstimate<double>& own = panel.estimate;
      const double before = panel.low == 0 ? own.left : panels_[i - 1].estimate.right;
      const double after = panel.high == 1 ? seams[panel.chart ^ 1U] : panels_[i + 1].estimate.left;
      const double jumps = std::fabs(own.left - before) + std::fabs(own.right - after);
      const double hidden = rounded(jumps * (Kronrod::margin * (panel.high - panel.low)));
      const double error = larger(own.error + hidden, panel.unseen);
      panel.gain = !panel.frozen && error > own.noise ? error : 0;
      totals.error += error + own.noise;
      totals.gain += panel.gain;
      totals.worst = larger(totals.worst, panel.gain);
      totals.open += panel.gain > 0 ? 1 : 0;
      const double sum = totals.value + own.value;
      const double taken = sum - totals.value;
      lost += (totals.value - (sum - taken)) + (own.value - taken);
      totals.value = sum;
    }
    if (std::isfinite(lost)) totals.value += lost;
    return totals;
  }

  void split_from(double threshold) {
    std::vector<Panel> next;
    next.reserve(panels_.size() + 8);
    std::uint64_t halves = 0;
    for (const Panel& panel : panels_) {
      if (panel.gain < threshold || panel.gain == 0 || !affords(halves + 2)) {
        next.push_back(panel);
        continue;
      }
      const double middle = (panel.low + panel.high) / 2;
      next.push_back({.chart = panel.chart,
                      .low = panel.low,
                      .high = middle,
                      .steady = panel.steady,
                      .estimate = panel.estimate});
      next.push_back({.chart = panel.chart, .low = middle, .high = panel.high});
      halves += 2;
    }
    panels_.swap(next);
  }

  const std::vector<Chart<T>>* charts_;
  std::vector<Panel> panels_;
  std::uint64_t evaluations_;
  std::uint64_t cap_;
  Integral<T> result_;
};

}  // namespace clfold::detail
