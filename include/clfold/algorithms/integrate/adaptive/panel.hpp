// The changes of variable of an adaptive integral, and the panels, or subintervals, into which it
// cuts them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "clfold/algorithms/integrate/adaptive/kronrod.hpp"

namespace clfold::detail {

/// Takes t in (0, 1] to `origin + scale * t^2`, or for a tail to `origin + scale / t^2`. Every
/// limit is thus at t = 0, where numbers are dense, and an inverse square root there becomes
/// smooth.
template <class T>
struct Substitution {
  T origin;
  T scale;
  bool is_tail;

  /// From the origin.
  [[nodiscard]] double distance(double t) const {
    const double size = std::fabs(scale);
    if (!is_tail) return rounded(size * (t * t));
    return t == 0 ? unbounded<double> : size / (t * t);
  }
  [[nodiscard]] double x_at(double t) const { return origin + std::copysign(distance(t), scale); }

  /// An `x` outside the substitution takes the nearer end.
  [[nodiscard]] double t_at(double x) const {
    const double ratio = (x - origin) / scale;
    return square_root(is_tail ? 1 / std::max(ratio, 1.0) : std::clamp(ratio, 0.0, 1.0));
  }

  /// Whether `T` can hold the square of `t` and its distance.
  [[nodiscard]] bool reaches(double t) const {
    constexpr double headroom = 4;  // Above the least normal number.
    constexpr double least = headroom * static_cast<double>(std::numeric_limits<T>::min());
    const double square = t * t;
    const double size = std::fabs(scale);
    return square >= least && (is_tail ? square / size : square * size) >= least;
  }

  /// Beside a limit other than 0, x runs out of digits, and the integrand would seem to level off.
  [[nodiscard]] bool has_digits(double t) const {
    constexpr int least_ulps = 8;
    return is_tail || distance(t) >= least_ulps * epsilon<T> * std::fabs(origin);
  }
};

/// Substitutions that cover the interval, in pairs that meet at t = 1.
template <class T>
std::vector<Substitution<T>> substitutions_for(const Interval<T>& interval) {
  if (interval.is_finite()) {
    return {{interval.low, interval.half_width(), false},
            {interval.high, -interval.half_width(), false}};
  }
  const T origin = interval.finite_limit();
  if (std::isfinite(origin))
    return {{origin, interval.inward(), false}, {origin, interval.inward(), true}};
  return {{0, -1, false}, {0, -1, true}, {0, 1, false}, {0, 1, true}};
}

/// The same with 0 as a further limit, so that every scale near it can be reached.
template <class T>
std::vector<Substitution<T>> substitutions_around_zero(const Interval<T>& interval) {
  if (!interval.surrounds_zero()) return substitutions_for(interval);
  std::vector<Substitution<T>> substitutions = substitutions_for(Interval<T>(interval.low, 0));
  for (const Substitution<T>& substitution : substitutions_for(Interval<T>(0, interval.high)))
    substitutions.push_back(substitution);
  return substitutions;
}

inline constexpr std::size_t most_substitutions = 4;

/// What single nodes of a panel have seen.
template <class V>
struct NodeExtremes {
  V peak;       // The greatest magnitude of the integrand in t,
  V peak_at;    // and its t.
  V overflow;   // The greatest `OverflowWeight` of a node.
  V at_cutoff;  // The greatest |integrand * t| beside such a node, times its weight.
};

/// How much it weighs that an overflow inside the integrand has taken a node's value, which then
/// counts as 0.
template <class T>
struct OverflowWeight {
  static constexpr T to_zero = 1;
  /// Only an integrand that has died away entirely excuses a NaN.
  static constexpr T to_nan = 1 / epsilon<T>;
  /// Where the cause cannot be seen, it must have underflowed, as it has before inf times 0.
  static constexpr T to_unexplained_nan = static_cast<T>(sizeof(T) == 4 ? 0x1p96 : 0x1p900);
};

/// A subinterval of t in one substitution.
template <class T>
struct Panel {
  std::size_t substitution = 0;
  double low = 0;
  double high = 1;
  bool pending = true;           // Not evaluated yet.
  bool is_final = false;         // Not to be split.
  bool has_missed_peak = false;  // Its peak is an ancestor's, which its own nodes have not found.
  int slow_halvings = 0;  // At a limit: the halvings in a row that have hardly made it smaller.
  PanelEstimate<double> estimate{};  // While pending, that of its parent.
  NodeExtremes<double> extremes{};   // Likewise.
  double extrapolated = 0;  // The error that a singularity at the limit hides from the nodes.
  double reducible = 0;     // The error that splitting could remove.

  [[nodiscard]] double width() const { return high - low; }
  [[nodiscard]] bool is_finite() const { return std::isfinite(estimate.magnitude); }

  /// The least t that its halves would sample.
  [[nodiscard]] double nearest() const { return low != 0 ? low : high * (Kronrod::margin / 2); }

  [[nodiscard]] bool can_split(const Substitution<T>& in) const {
    constexpr int least_ulps = 128;  // Of t, in which its halves must place their nodes.
    return width() >= least_ulps * epsilon<T> * high && in.reaches(nearest());
  }
};

template <class T>
std::uint64_t count_pending(const std::vector<Panel<T>>& panels) {
  std::uint64_t count = 0;
  for (const Panel<T>& panel : panels) count += panel.pending ? 1 : 0;
  return count;
}

/// Halves `panel` until no part `is_too_wide`, and appends the parts. Those that are new are
/// pending.
template <class T, class Test>
void halve_while(const Test& is_too_wide, const Panel<T>& panel,
                 const Substitution<T>& substitution, std::vector<Panel<T>>& parts) {
  if (!is_too_wide(panel) || !panel.can_split(substitution)) {
    parts.push_back(panel);
    return;
  }
  const double middle = (panel.low + panel.high) / 2;
  halve_while(is_too_wide, Panel<T>{panel.substitution, panel.low, middle}, substitution, parts);
  halve_while(is_too_wide, Panel<T>{panel.substitution, middle, panel.high}, substitution, parts);
}

/// Four panels to a substitution, or one where no more than `most` evaluations are left. They are
/// halved until they take `least`.
template <class T>
std::vector<Panel<T>> first_panels(std::size_t substitutions, std::uint64_t least,
                                   std::uint64_t most) {
  constexpr std::array edges{0.0, 0.5, 0.75, 0.875, 1.0};  // About equally wide in x.
  constexpr std::size_t each = edges.size() - 1;
  const std::size_t step = most >= each * substitutions * Kronrod::points ? 1 : each;
  std::vector<Panel<T>> panels;
  for (std::size_t substitution = 0; substitution < substitutions; ++substitution) {
    for (std::size_t i = 0; i < each; i += step)
      panels.push_back({substitution, edges[i], edges[i + step]});
  }
  const std::uint64_t wanted = std::min(divide_up(least, Kronrod::points), most / Kronrod::points);
  while (panels.size() < wanted) {
    std::vector<Panel<T>> finer;
    std::uint64_t count = panels.size();
    for (Panel<T> panel : panels) {
      if (count++ < wanted) {
        finer.push_back({panel.substitution, panel.low, (panel.low + panel.high) / 2});
        panel.low = finer.back().high;
      }
      finer.push_back(panel);
    }
    panels.swap(finer);
  }
  return panels;
}

/// The last panels of an integral, for others to start from.
template <class T>
struct Mesh {
  bool is_around_zero = false;  // Which substitutions it is in.
  std::vector<Panel<T>> panels;

  /// New panels that have its edges, and those of `others` too unless that would make over `most`.
  [[nodiscard]] std::vector<Panel<T>> with(const std::vector<Panel<T>>& others,
                                           std::uint64_t most) const {
    std::vector<Panel<T>> all;
    auto other = panels.size() + others.size() <= most ? others.begin() : others.end();
    for (const Panel<T>& own : panels) {
      all.push_back({own.substitution, own.low, own.high});
      for (; other != others.end() && other->substitution == own.substitution &&
             other->high <= own.high;
           ++other) {
        if (other->high == own.high) continue;
        all.back().high = other->high;
        all.push_back({own.substitution, other->high, own.high});
      }
    }
    return all;
  }
};

}  // namespace clfold::detail
