// Where to look for what an integral's panels have missed, and how to read what is found.
// A probe is an ordinary panel that is not part of the sum, so it needs no program of its own.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "clfold/algorithms/integrate/adaptive/panel.hpp"

namespace clfold::detail {

/// The part of a substitution from t = `start`, a power of two, down to 0.
template <class T>
struct EndRegion {
  std::size_t substitution = 0;
  double start = 1;
  bool is_limit = true;  // Otherwise it ends at a 0 that the panels have run across.
  double magnitude = 0;  // What the panels have found on it, or more.
  double before = 0;     // What they have found just before its start.

  /// Whether `probe` has seen more than the panels did, which claim the given `error`.
  [[nodiscard]] bool is_contradicted_by(const Panel<T>& probe, double error) const {
    const PanelEstimate<double>& seen = probe.estimate;
    if (seen.error > std::max(seen.roundoff, error)) return true;
    // Panels underrate a steep fall that enters from before the start, but nothing hides in it. It
    // is greatest at the node that is nearest to the start, and no other node lies above this
    // share.
    constexpr double at_start = 0.998;
    const bool is_fall = probe.extremes.peak_at > start * at_start && seen.magnitude < before;
    constexpr double tolerated_ratio = 2;  // Of the two magnitudes, which are both rough.
    return seen.magnitude > tolerated_ratio * magnitude && !is_fall;
  }
};

/// Where `panel` of `from` lies in `to`. It has no width if they do not meet.
template <class T>
Panel<T> mapped(const Panel<T>& panel, const Substitution<T>& from, const Substitution<T>& to,
                std::size_t substitution) {
  if (from.origin == to.origin && from.scale == to.scale && from.is_tail == to.is_tail) {
    return {substitution, panel.low, panel.high};
  }
  const double a = to.t_at(from.x_at(panel.low));
  const double b = to.t_at(from.x_at(panel.high));
  return {substitution, std::min(a, b), std::max(a, b)};
}

/// The part of `substitution` that `panels` have left to a single one of them.
template <class T>
EndRegion<T> end_region_of(std::size_t index, const Substitution<T>& substitution,
                           const std::vector<Panel<T>>& panels,
                           const std::vector<Substitution<T>>& substitutions) {
  EndRegion<T> region{index, 0.5};
  double reach = 1;
  for (const Panel<T>& panel : panels) {
    const Substitution<T>& own = substitutions[panel.substitution];
    const Panel<T> place = mapped(panel, own, substitution, index);
    if (place.low != 0 || place.high == 0) continue;
    region.is_limit = panel.low == 0 && own.x_at(0) == substitution.x_at(0);
    // Beside a 0 that is no limit, the nodes are as sparse as the panel is wide.
    constexpr double gaps = 8;  // The width of the panel, over that of the region in x.
    const double width = std::fabs(own.x_at(panel.high) - own.x_at(panel.low));
    reach =
        region.is_limit ? place.high : square_root(width / gaps / std::fabs(substitution.scale));
  }
  while (region.start > reach && substitution.reaches(region.start)) region.start /= 2;
  for (const Panel<T>& panel : panels) {
    const Panel<T> place = mapped(panel, substitutions[panel.substitution], substitution, index);
    if (place.low < region.start && place.width() > 0) region.magnitude += panel.estimate.magnitude;
    if (place.low == region.start) region.before += panel.estimate.magnitude;
  }
  return region;
}

/// At most `budget` probes. Nested ones cover four decades of x each. What they leave goes to a
/// closer look at the near part of each tail.
template <class T>
std::vector<Panel<T>> coarse_probes(const std::vector<Substitution<T>>& substitutions,
                                    const std::vector<EndRegion<T>>& regions,
                                    std::uint64_t budget) {
  constexpr int octaves_per_depth = 7;  // Of t, which make those four decades.
  // Nested probes go so deep. Finite parts leave some of the budget to any tails.
  constexpr int finite_depths = 4;
  constexpr int depths_beside_tails = 3;
  constexpr int tail_depths = 2;
  constexpr int near_tail_probes = 16;      // Two to an octave of t.
  constexpr double digits_until = 1.0 / 8;  // Down to this share of a probe, x must have digits.

  const bool has_tails = std::any_of(substitutions.begin(), substitutions.end(),
                                     [](const Substitution<T>& one) { return one.is_tail; });
  std::vector<Panel<T>> probes;
  const auto add = [&](const Panel<T>& probe) {
    const Substitution<T>& substitution = substitutions[probe.substitution];
    if (probes.size() < budget && probe.can_split(substitution) &&
        substitution.has_digits(probe.high * digits_until)) {
      probes.push_back(probe);
    }
  };
  for (int depth = 0; depth < (has_tails ? depths_beside_tails : finite_depths); ++depth) {
    for (const EndRegion<T>& region : regions) {
      if (depth >= tail_depths && substitutions[region.substitution].is_tail) continue;
      add({region.substitution, 0,
           std::ldexp(region.start, -octaves_per_depth * (region.is_limit ? depth + 1 : depth))});
    }
  }
  for (int step = 0; step < near_tail_probes; ++step) {
    for (const EndRegion<T>& region : regions) {
      const double quarter = std::ldexp(region.start, -2 - step / 2);
      const double low = quarter * (3 - step % 2);
      if (substitutions[region.substitution].is_tail)
        add({region.substitution, low, low + rounded(quarter)});
    }
  }
  return probes;
}

/// Enough probes to an octave of t that a normal curve which lies a thousand widths from the end
/// of a region is above the underflow threshold at some node.
template <class T>
inline constexpr int probe_density = sizeof(T) == 4 ? 8 : 4;

template <class T>
double least_common_distance(const Substitution<T>& substitution) {
  return std::min<double>(std::fabs(substitution.scale), 1) * least_common_scale;
}

/// Whether `t` is on a scale that integrands commonly have, or at most the factor `beyond` past it.
template <class T>
bool is_common_scale(const Substitution<T>& substitution, double t, double beyond = 1) {
  // Along a tail they reach this far beyond its own scale, or beyond a million if that is more.
  constexpr double tail_reach = 0x1p24;
  constexpr double least_tail_scale = 0x1p20;
  if (!substitution.is_tail)
    return substitution.distance(t) * beyond > least_common_distance(substitution);
  return substitution.distance(t) / beyond <
         std::max<double>(std::fabs(substitution.scale), least_tail_scale) * tail_reach;
}

/// Whether it covers more than an octave of t.
template <class T>
bool is_wide(const Panel<T>& probe) {
  return probe.high > 2 * probe.low;
}

/// Appends probes that cover the region from its start: `density` to an octave of t over the scales
/// that integrands commonly have, and wide ones beyond.
template <class T>
void add_dense_probes(const Substitution<T>& substitution, const EndRegion<T>& region, int density,
                      std::vector<Panel<T>>& probes) {
  constexpr double remote = sizeof(T) == 4 ? 0x1p56 : 0x1p160;  // How far beyond, as a factor of x.
  constexpr double wide_ratio = 16;                             // Of the two ends of a wide probe.
  constexpr double headroom = 4096;  // The type must hold a t that is this much smaller.
  double high = region.start;
  while (is_common_scale(substitution, high, remote) && substitution.reaches(high / headroom) &&
         substitution.has_digits(high)) {
    const bool is_common = is_common_scale(substitution, high);
    const double low = high / (is_common ? 2 : wide_ratio);
    const int count = is_common ? density : 1;
    const double step = rounded((high - low) / count);
    for (int i = 0; i < count; ++i, high -= step)
      probes.push_back({region.substitution, high - step, high});
  }
}

/// Whether dense probes show the rounding errors of a formula that cancels near a limit. They are
/// rough over many scales, where a real feature is resolved on its own scale.
template <class T>
bool is_roundoff(std::span<const Panel<T>> probes, int density) {
  constexpr double level_ratio = 8;  // Only neighbours that differ by less are counted.
  constexpr double rough_relative_error = 0x1p-20;
  constexpr int most_rough_octaves = 3;
  int rough = 0;
  for (std::size_t i = 1; i < probes.size(); ++i) {
    const PanelEstimate<double>& own = probes[i].estimate;
    const double last = probes[i - 1].estimate.magnitude;
    const bool is_level = own.magnitude < level_ratio * last && last < level_ratio * own.magnitude;
    if (is_level && own.error > std::max(own.roundoff, own.magnitude * rough_relative_error))
      ++rough;
  }
  return rough > most_rough_octaves * density;
}

/// Appends the places among one region's dense probes at which the integral needs panels: each hump
/// of the mass per octave, and each probe whose error exceeds `small`. A fall from the first probe
/// is a hump only if the region is `whole`.
template <class T>
void mark(std::span<const Panel<T>> probes, bool whole, double small,
          std::vector<Panel<T>>& marks) {
  constexpr double hump_ratio = 4;       // Of its top to the mass on either side.
  constexpr double around_peak = 0.125;  // The share of t to mark each way, in a wide probe.
  constexpr int most_rough = 16;  // More are an oscillation, which the panels will find unaided.
  const auto mass = [](const Panel<T>& probe) {
    return probe.extremes.peak * probe.extremes.peak_at;
  };
  const auto add = [&](const Panel<T>& probe) {
    const double at = probe.extremes.peak_at;
    marks.push_back(is_wide(probe) ? Panel<T>{probe.substitution, at * (1 - around_peak),
                                              std::min(at * (1 + around_peak), 1.0)}
                                   : probe);
  };
  const Panel<T>* top = nullptr;
  double bottom = whole ? 0 : unbounded<double>;
  int rough = 0;
  for (const Panel<T>& probe : probes) {
    if (!probe.is_finite()) continue;
    if (probe.estimate.error > std::max(small, probe.estimate.roundoff) && !is_wide(probe) &&
        ++rough <= most_rough) {
      add(probe);
    }
    if (top == nullptr) {
      if (mass(probe) > hump_ratio * bottom) top = &probe;
      bottom = std::min(bottom, mass(probe));
    } else if (mass(probe) > mass(*top)) {
      top = &probe;
    } else if (mass(probe) < mass(*top) / hump_ratio) {
      add(*top);
      top = nullptr;
      bottom = mass(probe);
    }
  }
}

/// Halves `panel` until its parts are no wider than the marks that they touch, and appends them.
template <class T>
void refine(const Panel<T>& panel, const Substitution<T>& substitution,
            const std::vector<Panel<T>>& marks, std::vector<Panel<T>>& parts) {
  constexpr double slack = 1.5;  // By which a part may be wider.
  const auto is_too_wide = [&](const Panel<T>& part) {
    return std::any_of(marks.begin(), marks.end(), [&](const Panel<T>& mark) {
      return mark.substitution == part.substitution && mark.low < part.high &&
             part.low < mark.high && part.width() > slack * mark.width();
    });
  };
  halve_while(is_too_wide, panel, substitution, parts);
}

}  // namespace clfold::detail
