// What a panel's neighbours show that its own error estimate cannot: jumps, peaks and overflow.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "clfold/algorithms/integrate/adaptive/panel.hpp"

namespace clfold::detail {

/// A value stands out if it is this many times what the nodes around it have seen.
inline constexpr double peak_prominence = 16;

/// Each panel's neighbours. The panels are by substitution, and in each from t = 0 up.
template <class T>
class Neighbours {
 public:
  explicit Neighbours(const std::vector<Panel<T>>& panels) : panels_(panels) {
    for (const Panel<T>& panel : panels) last_[panel.substitution] = &panel;
  }

  /// Towards t = 0. At a limit, the panel itself.
  [[nodiscard]] const Panel<T>& before(std::size_t i) const {
    return panels_[panels_[i].low == 0 ? i : i - 1];
  }
  [[nodiscard]] const Panel<T>& after(std::size_t i) const {
    return panels_[i].high == 1 ? *last_[panels_[i].substitution ^ 1U] : panels_[i + 1];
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
  [[nodiscard]] bool may_hide_peak(std::size_t i) const {
    constexpr double least_relative_error = 0.25;  // Of a panel that counts as unresolved.
    // At a limit there is no neighbour. A greatest value within this share of the panel from the
    // limit is taken for a singularity.
    constexpr double at_limit = 1.0 / 128;
    const Panel<T>& panel = panels_[i];
    const NodeExtremes<double>& own = panel.extremes;
    if (panel.is_final) return false;
    if (panel.has_missed_peak) return true;
    const bool tops_before = panel.low == 0 ? own.peak_at > panel.high * at_limit
                                            : own.peak > peak_prominence * before(i).extremes.peak;
    return tops_before && own.peak > peak_prominence * after(i).extremes.peak &&
           panel.estimate.error > panel.estimate.magnitude * least_relative_error;
  }

  /// A bound on what the integrand would have added beyond a place where overflow cuts it off. It
  /// holds for tails as slow as 1 / (x log(x)^2).
  [[nodiscard]] double lost(std::size_t i) const {
    // Beyond x, such a tail holds x log(x) times its value there, and the type bounds log(x).
    constexpr double tail_factor = std::numeric_limits<T>::max_exponent / 4.0;
    const Panel<T>& panel = panels_[i];
    double at_cutoff = panel.extremes.at_cutoff;
    if (panel.extremes.overflow == 0) {  // The cut may lie just outside.
      const auto beside = [](const Panel<T>& other, double edge) {
        const bool is_cut = other.estimate.magnitude == 0 && other.extremes.overflow != 0;
        return is_cut ? std::fabs(edge) * other.extremes.overflow : 0;
      };
      at_cutoff = std::max(beside(before(i), panel.estimate.left * panel.low),
                           beside(after(i), panel.estimate.right * panel.high));
    }
    return rounded(at_cutoff * tail_factor);
  }

  [[nodiscard]] bool borders_nan(std::size_t i) const {
    const double own = panels_[i].extremes.overflow;
    return (own != 0 ? own : std::max(before(i).extremes.overflow, after(i).extremes.overflow)) >=
           OverflowWeight<T>::to_nan;
  }

 private:
  const std::vector<Panel<T>>& panels_;
  std::array<const Panel<T>*, most_substitutions> last_{};
};

}  // namespace clfold::detail
