// Defines quantiles, tail means and intervals by the elements that a `Selection` finds.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "clfold/algorithms/quantiles.hpp"
#include "clfold/algorithms/selection/arithmetic.hpp"
#include "clfold/algorithms/selection/selection.hpp"

namespace clfold::detail {

/// The elements at some places of a source's sorted order.
template <class Rank, bool WithSums = false>
class SortedElements {
 public:
  static constexpr double nan = std::numeric_limits<double>::quiet_NaN();

  SortedElements(const RankedSource<Rank>& source, std::vector<std::uint64_t> places)
      : source_(source), found_(source, std::move(places)) {
    found_.find([&] { return has_nan(); });
  }

  /// The places are then not found.
  [[nodiscard]] bool has_nan() const {
    return is_real(source_.type) && found_.groups().back().cell.high == RankedSource<Rank>::top;
  }

  [[nodiscard]] double at(std::uint64_t place) const {
    return source_.with_ranking(
        [&](const auto& ranking) { return static_cast<double>(ranking.value(rank_at(place))); });
  }

  [[nodiscard]] double quantile(double level) const {
    if (has_nan()) return nan;
    const QuantilePlace around(source_.size, level);
    return source_.with_ranking([&](const auto& ranking) {
      return between(ranking.value(rank_at(around.low)), ranking.value(rank_at(around.high)),
                     around.fraction);
    });
  }

  /// Needs the sums, and the places of the `boundaries` of the levels' tails.
  [[nodiscard]] std::vector<double> tail_means(const std::vector<double>& levels,
                                               const std::vector<std::uint64_t>& boundaries) const {
    std::vector<double> means(levels.size(), nan);
    if (has_nan()) return means;
    std::vector<std::uint64_t> order(levels.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](std::uint64_t a, std::uint64_t b) { return boundaries[a] > boundaries[b]; });
    ExactTotal above;  // The elements that are greater than the boundary's.
    auto group = found_.groups().rbegin();
    for (const std::uint64_t i : order) {
      const Tail tail(source_.size, levels[i]);
      for (; group->cell.before > tail.boundary; ++group) above.add(group->total);
      ExactTotal sum = above;
      source_.with_ranking([&](const auto& ranking) {
        sum.add_multiple(tail.size - static_cast<double>(above.count()),
                         ranking.value(rank_at(tail.boundary)));
      });
      const double least = at(tail.boundary);
      const double mean = sum.divided_by(tail.size);
      means[i] = above.count() == 0 || mean < least ? least : mean;
    }
    return means;
  }

 private:
  [[nodiscard]] std::uint64_t rank_at(std::uint64_t place) const {
    return found_.cell_at(place).low;
  }

  const RankedSource<Rank>& source_;
  Selection<Rank, WithSums> found_;
};

template <class Rank>
std::vector<double> OrderStatistics<Rank>::quantiles(Call& call, MappedSource& source,
                                                     const Levels& levels) {
  const auto ranked = checked_for_quantiles<Rank>(call, source, levels);
  if (levels.empty()) return {};
  const SortedElements<Rank> sorted(ranked, quantile_places(ranked.size, levels));
  std::vector<double> all = levels;
  for (double& level : all) level = sorted.quantile(level);
  return all;
}

template <class Rank>
std::vector<double> OrderStatistics<Rank>::tail_means(Call& call, MappedSource& source,
                                                      const Levels& levels) {
  const auto ranked = checked_for_quantiles<Rank>(call, source, levels);
  if (levels.empty()) return {};
  std::vector<std::uint64_t> boundaries;
  boundaries.reserve(levels.size());
  for (const double level : levels) boundaries.push_back(Tail(ranked.size, level).boundary);
  return SortedElements<Rank, true>(ranked, boundaries).tail_means(levels, boundaries);
}

template <class Rank>
std::vector<QuantileInterval<double>> OrderStatistics<Rank>::intervals(Call& call,
                                                                       MappedSource& source,
                                                                       const Levels& levels,
                                                                       double confidence) {
  const auto ranked = checked_for_quantiles<Rank>(call, source, levels);
  call.agree_on(confidence);
  if (!(confidence > 0 && confidence < 1))
    fail<InvalidArgument>({"the confidence must lie between 0 and 1, not ", decimal(confidence)});
  if (levels.empty()) return {};
  std::vector<std::pair<std::uint64_t, std::uint64_t>> counts;
  std::vector<std::uint64_t> places = quantile_places(ranked.size, levels);
  for (const double level : levels) {
    const auto [least, most] =
        counts.emplace_back(likely_counts(ranked.size, level, (1 - confidence) / 2));
    places.push_back(std::max<std::uint64_t>(least, 1) - 1);
    places.push_back(std::min(most, ranked.size - 1));
  }
  const SortedElements<Rank> sorted(ranked, std::move(places));
  constexpr double nan = SortedElements<Rank>::nan;
  std::vector<QuantileInterval<double>> all(levels.size(), {nan, nan, nan});
  for (std::size_t i = 0; i < all.size() && !sorted.has_nan(); ++i) {
    const auto [least, most] = counts[i];
    all[i] = {sorted.quantile(levels[i]), least == 0 ? -HUGE_VAL : sorted.at(least - 1),
              most == ranked.size ? HUGE_VAL : sorted.at(most)};
  }
  return all;
}

#ifdef CLFOLD_COMPILING
template struct OrderStatistics<std::uint32_t>;
template struct OrderStatistics<std::uint64_t>;
#endif

}  // namespace clfold::detail
