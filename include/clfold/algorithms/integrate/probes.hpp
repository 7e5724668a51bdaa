// Where to look for what an integral's panels have missed, and how to read what is found. A probe
// is an ordinary panel that is not part of the sum, so it needs no program of its own.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "clfold/algorithms/integrate/charts.hpp"

namespace clfold::detail {

/// The stretch of a chart from t = `start`, a power of two, down to 0.
template <class T>
struct Ray {
  std::size_t chart = 0;
  double start = 1;
  bool is_limit = true;  // Otherwise it ends at a 0 that the panels have run across.
  double magnitude = 0;  // What the panels have found on it, or more.
  double before = 0;     // What they have found just before its start.

  /// Whether `probe` has seen more than the panels did, which claim the given `error`.
  [[nodiscard]] bool is_surprised_by(const Panel<T>& probe, double error) const {
    const PanelEstimate<double>& seen = probe.estimate;
    if (seen.error > std::max(seen.noise, error)) return true;
    // Panels underrate a steep fall that enters from before the start, but nothing hides in it.
    const bool is_fall = probe.landmarks.crest_at > start * 0.998 && seen.magnitude < before;
    return seen.magnitude > 2 * magnitude && !is_fall;
  }
};

/// Where `panel` of `from` lies in `to`. It has no width if they do not meet.
template <class T>
Panel<T> carried(const Panel<T>& panel, const Chart<T>& from, const Chart<T>& to,
                 std::size_t chart) {
  if (from.origin == to.origin && from.scale == to.scale && from.is_tail == to.is_tail) {
    return {chart, panel.low, panel.high};
  }
  const double a = to.t_at(from.x_at(panel.low));
  const double b = to.t_at(from.x_at(panel.high));
  return {chart, std::min(a, b), std::max(a, b)};
}

/// The part of `chart` that `panels` have left to a single one of them.
template <class T>
Ray<T> ray_of(std::size_t index, const Chart<T>& chart, const std::vector<Panel<T>>& panels,
              const std::vector<Chart<T>>& charts) {
  Ray<T> ray{index, 0.5};
  double reach = 1;
  for (const Panel<T>& panel : panels) {
    const Chart<T>& own = charts[panel.chart];
    const Panel<T> place = carried(panel, own, chart, index);
    if (place.low != 0 || place.high == 0) continue;
    ray.is_limit = panel.low == 0 && own.x_at(0) == chart.x_at(0);
    // Beside a 0 that is no limit, the nodes are as sparse as the panel is wide.
    const double span = std::fabs(own.x_at(panel.high) - own.x_at(panel.low));
    reach = ray.is_limit ? place.high : std::sqrt(span / 8 / std::fabs(chart.scale));
  }
  while (ray.start > reach && chart.reaches(ray.start)) ray.start /= 2;
  for (const Panel<T>& panel : panels) {
    const Panel<T> place = carried(panel, charts[panel.chart], chart, index);
    if (place.low < ray.start && place.width() > 0) ray.magnitude += panel.estimate.magnitude;
    if (place.low == ray.start) ray.before += panel.estimate.magnitude;
  }
  return ray;
}

/// At most `budget` probes. Nested ones span four decades of x each. What they leave goes to a
/// closer look at the near part of each tail.
template <class T>
std::vector<Panel<T>> glance(const std::vector<Chart<T>>& charts, const std::vector<Ray<T>>& rays,
                             std::uint64_t budget) {
  std::size_t tails = 0;
  for (const Chart<T>& chart : charts) tails += chart.is_tail ? 1 : 0;
  std::vector<Panel<T>> probes;
  const auto add = [&](const Panel<T>& probe) {
    const Chart<T>& chart = charts[probe.chart];
    if (probes.size() < budget && probe.can_split(chart) && chart.has_digits(probe.high / 8)) {
      probes.push_back(probe);
    }
  };
  for (int depth = 0; depth < (tails != 0 ? 3 : 4); ++depth) {
    for (const Ray<T>& ray : rays) {
      if (depth == 2 && charts[ray.chart].is_tail) continue;
      add({ray.chart, 0, std::ldexp(ray.start, -7 * (ray.is_limit ? depth + 1 : depth))});
    }
  }
  for (int step = 0; step < 16; ++step) {
    for (const Ray<T>& ray : rays) {
      const double quarter = std::ldexp(ray.start, -2 - step / 2);
      const double low = quarter * (3 - step % 2);
      if (charts[ray.chart].is_tail) add({ray.chart, low, low + rounded(quarter)});
    }
  }
  return probes;
}

/// Enough probes to an octave of t that a normal curve which lies a thousand widths from the end
/// of a ray is above the underflow threshold at some node.
template <class T>
inline constexpr int survey_density = sizeof(T) == 4 ? 8 : 4;

/// Integrands seldom have a feature that is nearer than this to a limit, or to 0.
template <class T>
double least_common_distance(const Chart<T>& chart) {
  return std::min<double>(std::fabs(chart.scale), 1) * 0x1p-40;
}

/// Whether `t` is on a scale that integrands commonly have, or at most the factor `beyond` past it.
template <class T>
bool is_common_scale(const Chart<T>& chart, double t, double beyond = 1) {
  if (!chart.is_tail) return chart.distance(t) * beyond > least_common_distance(chart);
  return chart.distance(t) / beyond < std::max<double>(std::fabs(chart.scale), 0x1p20) * 0x1p24;
}

/// Appends probes that cover the ray from its start: `density` to an octave of t over the scales
/// that integrands commonly have, and wide ones beyond.
template <class T>
void survey(const Chart<T>& chart, const Ray<T>& ray, int density, std::vector<Panel<T>>& probes) {
  const double remote = sizeof(T) == 4 ? 0x1p56 : 0x1p160;
  double high = ray.start;
  while (is_common_scale(chart, high, remote) && chart.reaches(high / 4096) &&
         chart.has_digits(high)) {
    const bool is_common = is_common_scale(chart, high);
    const double low = high / (is_common ? 2 : 16);
    const int count = is_common ? density : 1;
    const double step = rounded((high - low) / count);
    for (int i = 0; i < count; ++i, high -= step) probes.push_back({ray.chart, high - step, high});
  }
}

/// Whether a survey shows the rounding errors of a formula that cancels near a limit. They are
/// rough over many scales, where a real feature is resolved on its own scale.
template <class T>
bool is_noise(std::span<const Panel<T>> probes, int density) {
  int rough = 0;
  for (std::size_t i = 1; i < probes.size(); ++i) {
    const PanelEstimate<double>& own = probes[i].estimate;
    const double last = probes[i - 1].estimate.magnitude;
    const bool is_level = own.magnitude < 8 * last && last < 8 * own.magnitude;
    rough += is_level && own.error > std::max(own.noise, own.magnitude * 0x1p-20) ? 1 : 0;
  }
  return rough > 3 * density;
}

/// Appends the places of one ray's survey at which the integral needs panels: each hump of the
/// mass per octave, and each probe whose error exceeds `small`. A fall from the first probe is a
/// hump only if the ray is `whole`.
template <class T>
void mark(std::span<const Panel<T>> probes, bool whole, double small,
          std::vector<Panel<T>>& marks) {
  const auto mass = [](const Panel<T>& probe) {
    return probe.landmarks.crest * probe.landmarks.crest_at;
  };
  const auto add = [&](const Panel<T>& probe) {
    const double at = probe.landmarks.crest_at;
    const bool is_wide = probe.high > 2 * probe.low;
    marks.push_back(is_wide ? Panel<T>{probe.chart, at * 0.875, std::min(at * 1.125, 1.0)} : probe);
  };
  const Panel<T>* top = nullptr;
  double bottom = whole ? 0 : unbounded<double>;
  int rough = 0;  // Beyond a few, they are an oscillation, which the panels will find unaided.
  for (const Panel<T>& probe : probes) {
    if (!probe.is_finite()) continue;
    if (probe.estimate.error > std::max(small, probe.estimate.noise) &&
        probe.high <= 2 * probe.low && ++rough <= 16) {
      add(probe);
    }
    if (top == nullptr) {
      if (mass(probe) > 4 * bottom) top = &probe;
      bottom = std::min(bottom, mass(probe));
    } else if (mass(probe) > mass(*top)) {
      top = &probe;
    } else if (mass(probe) < mass(*top) / 4) {
      add(*top);
      top = nullptr;
      bottom = mass(probe);
    }
  }
}

/// Halves `panel` until its parts are no wider than the marks that they touch, and appends them.
template <class T>
void refine(const Panel<T>& panel, const Chart<T>& chart, const std::vector<Panel<T>>& marks,
            std::vector<Panel<T>>& parts) {
  const auto is_too_wide = [&](const Panel<T>& part) {
    return std::any_of(marks.begin(), marks.end(), [&](const Panel<T>& mark) {
      return mark.chart == part.chart && mark.low < part.high && part.low < mark.high &&
             part.width() > 1.5 * mark.width();
    });
  };
  halve_while(is_too_wide, panel, chart, parts);
}

}  // namespace clfold::detail
