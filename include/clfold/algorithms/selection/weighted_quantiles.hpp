// Defines weighted quantiles and tail means by the places that a `WeightedSelection` finds.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "clfold/algorithms/quantiles.hpp"
#include "clfold/algorithms/selection/weighted_tails.hpp"

namespace clfold::detail {

/// For each level, its entry in `results(source, selection)`, or `of_nan` if a value is NaN.
template <Real T, class Result, class Results>
std::vector<Result> for_weighted_levels(Call& call, MappedSource& mapped,
                                        const std::vector<double>& levels,
                                        std::optional<double> total_weight, const Result& of_nan,
                                        const Results& results) {
  const WeightedSource<T> source(call, mapped, levels);
  if (total_weight && !(*total_weight > 0 && std::isfinite(*total_weight))) {
    fail<InvalidArgument>(
        {"the total weight must be positive and finite, not ", decimal(*total_weight)});
  }
  call.agree_on(total_weight.value_or(0));
  std::vector<Result> all(levels.size(), of_nan);
  if (levels.empty()) return all;
  std::vector<double> rising = levels;
  std::sort(rising.begin(), rising.end());
  const WeightedSelection<T> found(source, rising, total_weight);
  if (found.has_nan) return all;
  const std::vector<Result> in_order = results(source, found);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto place = std::lower_bound(rising.begin(), rising.end(), levels[i]) - rising.begin();
    all[i] = in_order[static_cast<std::size_t>(place)];
  }
  return all;
}

template <Real T>
std::vector<T> WeightedStatistics<T>::quantiles(Call& call, MappedSource& source,
                                                const Levels& levels,
                                                std::optional<double> total_weight) {
  return for_weighted_levels<T>(
      call, source, levels, total_weight, std::numeric_limits<T>::quiet_NaN(),
      [](const WeightedSource<T>& /*source*/, const WeightedSelection<T>& found) {
        std::vector<T> values;
        values.reserve(found.places.size());
        for (const WeightedPlace& place : found.places)
          values.push_back(Ranking<T>{}.value(place.low));
        return values;
      });
}

template <Real T>
std::vector<Estimate<T>> WeightedStatistics<T>::tail_means(Call& call, MappedSource& source,
                                                           const Levels& levels,
                                                           std::optional<double> total_weight) {
  constexpr T nan = std::numeric_limits<T>::quiet_NaN();
  return for_weighted_levels<T>(
      call, source, levels, total_weight,
      Estimate<T>{nan, nan, source.count, StoppedBy::not_finite},
      [&](const WeightedSource<T>& weighted, const WeightedSelection<T>& found) {
        return WeightedTails<T>(weighted, found, total_weight.has_value()).means;
      });
}

#ifdef CLFOLD_COMPILING
template struct WeightedStatistics<float>;
template struct WeightedStatistics<double>;
#endif

}  // namespace clfold::detail
