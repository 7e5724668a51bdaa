// The arithmetic of quantiles on the host.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/algorithms/selection/exact_total.hpp"
#include "clfold/core/fma.hpp"

namespace clfold::detail {

/// The point at `t` of the way from `a` up to `b`. It is rounded once, so it never falls as `t`
/// rises.
template <class T>
double between(T a, T b, double t) {
  const auto low = static_cast<double>(a);
  const auto high = static_cast<double>(b);
  if (t == 0 || a == b) return low;
  if (std::isinf(low) || std::isinf(high)) return with_quiet_nan(low + high);
  ExactTotal point;
  point.add_number(a);
  point.add_multiple(-t, a);
  point.add_multiple(t, b);
  return point.total().nearest<double>();
}

/// The places of the two elements around a quantile, and how far between them it lies.
struct QuantilePlace {
  QuantilePlace(std::uint64_t count, double level) {
    const double place = fused_multiply_add(static_cast<double>(count - 1), level, 0.0);
    low = std::min(static_cast<std::uint64_t>(place), count - 1);
    fraction = place - std::floor(place);
    high = low + (fraction != 0 ? 1 : 0);
  }

  std::uint64_t low;
  std::uint64_t high;
  double fraction;
};

inline std::vector<std::uint64_t> quantile_places(std::uint64_t count,
                                                  const std::vector<double>& levels) {
  std::vector<std::uint64_t> places;
  for (const double level : levels) {
    const QuantilePlace around(count, level);
    places.push_back(around.low);
    places.push_back(around.high);
  }
  return places;
}

/// The greatest elements, from a level on.
struct Tail {
  Tail(std::uint64_t count, double level) {
    const auto all = static_cast<double>(count);
    // 0.57 of 100 means 57, although the product is a little less.
    const double below = std::rint(all * level);
    size = std::max(below / all == level ? all - below : fused_multiply_add(-all, level, all), 1.0);
    boundary = count - std::min(static_cast<std::uint64_t>(std::ceil(size)), count);
  }

  double size;             // In elements. A share of less than one has the mean of that one.
  std::uint64_t boundary;  // The place of the least of them, which may count in part.
};

/// Of `count` independent samples, a binomial number lies below the true quantile. Gives the
/// numbers that it falls short of, and exceeds, each with a probability of at most `miss`.
inline std::pair<std::uint64_t, std::uint64_t> likely_counts(std::uint64_t count, double level,
                                                             double miss) {
  constexpr double negligible = 1e-30;  // Far below the least `miss` that a double can ask for.
  const auto size = static_cast<double>(count);
  const auto mode = std::min(static_cast<std::uint64_t>((size + 1) * level), count);
  // The probabilities over that of the mode, outwards from it, while `visit` returns true.
  const auto walk = [&](bool rises, const auto& visit) {
    std::uint64_t k = mode;
    for (double weight = 1; k != (rises ? count : 0); k = rises ? k + 1 : k - 1) {
      const auto at = static_cast<double>(k);
      weight *= rises ? (size - at) / (at + 1) * (level / (1 - level))
                      : at / (size - at + 1) * ((1 - level) / level);
      if (weight < negligible || !visit(weight)) break;
    }
    return k;
  };
  std::array<double, 2> sides{};
  for (const bool rises : {false, true}) {
    walk(rises, [&](double weight) { return (sides[rises ? 1 : 0] += weight) > 0; });
  }
  const auto end_of = [&](bool rises) {
    double beyond = sides[rises ? 1 : 0];
    return walk(rises, [&](double weight) {
      return std::exchange(beyond, beyond - weight) > miss * (sides[0] + sides[1] + 1);
    });
  };
  return {end_of(false), end_of(true)};
}

}  // namespace clfold::detail
