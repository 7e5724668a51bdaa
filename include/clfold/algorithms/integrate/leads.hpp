// Signs among an integral's panels that its error estimate does not tell the whole story.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "clfold/algorithms/integrate/charts.hpp"

namespace clfold::detail {

/// Each panel's neighbours. The panels are by chart, and in each from t = 0 up.
template <class T>
class Neighbours {
 public:
  explicit Neighbours(const std::vector<Panel<T>>& panels) : panels_(panels) {
    for (const Panel<T>& panel : panels) last_[panel.chart] = &panel;
  }

  /// Towards t = 0. At a limit, the panel itself.
  [[nodiscard]] const Panel<T>& before(std::size_t i) const {
    return panels_[panels_[i].low == 0 ? i : i - 1];
  }
  [[nodiscard]] const Panel<T>& after(std::size_t i) const {
    return panels_[i].high == 1 ? *last_[panels_[i].chart ^ 1U] : panels_[i + 1];
  }

  /// How far the integrand differs between the panel's edges and those that they touch.
  [[nodiscard]] double jumps(std::size_t i) const {
    const Panel<T>& panel = panels_[i];
    const PanelEstimate<double>& own = panel.estimate;
    const double left = panel.low == 0 ? own.left : before(i).estimate.right;
    const double right = panel.high == 1 ? after(i).estimate.right : after(i).estimate.left;
    return std::fabs(own.left - left) + std::fabs(own.right - right);
  }

  /// Whether the panel has touched something that stands far above its surroundings, and has not
  /// resolved it. However small that is, it may be the flank of a peak.
  [[nodiscard]] bool is_lead(std::size_t i) const {
    const Panel<T>& panel = panels_[i];
    const Landmarks<double>& own = panel.landmarks;
    if (panel.frozen) return false;
    if (panel.missed) return true;
    const bool tops_before = panel.low == 0 ? own.crest_at > panel.high / 128
                                            : own.crest > 16 * before(i).landmarks.crest;
    return tops_before && own.crest > 16 * after(i).landmarks.crest &&
           panel.estimate.error > panel.estimate.magnitude / 4;
  }

  /// A bound on what the integrand would have added beyond a place where overflow cuts it off. It
  /// holds for tails as slow as 1 / (x log(x)^2).
  [[nodiscard]] double lost(std::size_t i) const {
    const Panel<T>& panel = panels_[i];
    double brink = panel.landmarks.brink;
    if (panel.landmarks.loss == 0) {  // The cut may lie just outside.
      const auto beside = [](const Panel<T>& other, double edge) {
        const bool is_cut = other.estimate.magnitude == 0 && other.landmarks.loss != 0;
        return is_cut ? std::fabs(edge) * other.landmarks.loss : 0;
      };
      brink = std::max(beside(before(i), panel.estimate.left * panel.low),
                       beside(after(i), panel.estimate.right * panel.high));
    }
    return rounded(brink * (std::numeric_limits<T>::max_exponent / 4.0));
  }

  [[nodiscard]] bool borders_nan(std::size_t i) const {
    const double own = panels_[i].landmarks.loss;
    return (own != 0 ? own : std::max(before(i).landmarks.loss, after(i).landmarks.loss)) >=
           Loss<T>::to_nan;
  }

 private:
  const std::vector<Panel<T>>& panels_;
  std::array<const Panel<T>*, most_charts> last_{};
};

}  // namespace clfold::detail
