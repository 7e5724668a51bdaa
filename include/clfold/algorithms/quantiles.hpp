// Exact quantiles, their confidence intervals, and the means beyond them.
#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include "clfold/algorithms/offsets.hpp"
#include "clfold/algorithms/selection/selectable.hpp"
#include "clfold/core/memory.hpp"
#include "clfold/op/estimate.hpp"

namespace clfold {

/// A quantile of samples, and an interval for that of their distribution.
template <Real T>
struct QuantileInterval {
  T value;
  T low;  ///< Infinite where the samples are too few to bound it.
  T high;
};

namespace detail {

/// For the elements that have ranks of this type. Defined in selection/quantiles.hpp.
template <class Rank>
struct OrderStatistics {
  using Levels = std::vector<double>;

  static std::vector<double> quantiles(Call& call, MappedSource& source, const Levels& levels);
  static std::vector<double> tail_means(Call& call, MappedSource& source, const Levels& levels);
  static std::vector<QuantileInterval<double>> intervals(Call& call, MappedSource& source,
                                                         const Levels& levels, double confidence);
};

/// Is given the quantiles of a line, on any thread.
using TakeQuantiles = FunctionRef<void(std::uint64_t line, const std::vector<double>& found)>;

/// The lines are columns if one `crosses` the rows. Defined in selection/line_quantiles.hpp.
template <class Rank>
void quantiles_of_lines(Call& call, MappedSource& source, const Partition& lines, bool crosses,
                        const std::vector<double>& levels, const TakeQuantiles& take);

/// For a source of values and weights. Defined in selection/weighted_quantiles.hpp.
template <Real T>
struct WeightedStatistics {
  using Levels = std::vector<double>;

  static std::vector<T> quantiles(Call& call, MappedSource& source, const Levels& levels,
                                  std::optional<double> total_weight);
  static std::vector<Estimate<T>> tail_means(Call& call, MappedSource& source, const Levels& levels,
                                             std::optional<double> total_weight);
};

}  // namespace detail

/// Finds quantiles of a mapped source, converted to `T`, as NumPy defines them by default. They are
/// `double` for an integer `T`. Any NaN makes all of them NaN. Calls are thread-safe.
template <Scalar T, int N = auto_width>
  requires Width<N>
class Quantiles : public detail::Reducer {
  using Result = std::conditional_t<Real<T>, T, double>;
  using Levels = std::vector<double>;
  using Lines = std::vector<std::vector<Result>>;
  using Find = detail::OrderStatistics<detail::RankOf<T>>;

 public:
  using Reducer::Reducer;

  template <Source S, Map M>
  std::vector<Result> operator()(const S& source, M map, const Levels& levels) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return narrowed(Find::quantiles(call, detail::selectable<T>(call, source, map), levels));
    });
  }

  /// The expected shortfall: for each level, the mean of the greatest `1 - level` of the elements.
  /// The one at the boundary counts in part.
  template <Source S, Map M>
  std::vector<Result> tail_means(const S& source, M map, const Levels& levels) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return narrowed(Find::tail_means(call, detail::selectable<T>(call, source, map), levels));
    });
  }

  /// For independent samples. Each interval runs between two of them, and holds the true quantile
  /// with a probability of at least `confidence`.
  template <Source S, Map M>
  std::vector<QuantileInterval<Result>> intervals(const S& source, M map, const Levels& levels,
                                                  double confidence = 0.95) const {
    return run_call(*this, N, [&](detail::Call& call) {
      std::vector<QuantileInterval<Result>> all;
      for (const auto& [value, low, high] :
           Find::intervals(call, detail::selectable<T>(call, source, map), levels, confidence))
        all.push_back(
            {static_cast<Result>(value), static_cast<Result>(low), static_cast<Result>(high)});
      return all;
    });
  }

  /// Takes the source as a matrix stored row by row, and gives each row's quantiles, which have the
  /// bits of a call on that row alone.
  template <Source S, detail::Count I, Map M>
  Lines rows(const S& source, I columns, M map, const Levels& levels) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return each_line(call, detail::selectable<T>(call, source, map),
                       detail::matrix_of(source, columns), false, levels);
    });
  }

  /// The same for each column.
  template <Source S, detail::Count I, Map M>
  Lines columns(const S& source, I columns, M map, const Levels& levels) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return each_line(call, detail::selectable<T>(call, source, map),
                       detail::matrix_of(source, columns).transposed(), true, levels);
    });
  }

  /// The same for the elements from each offset to before the next. No segment may be empty.
  template <Source S, detail::Offsets R, Map M>
  Lines segments(const S& source, const R& offsets, M map, const Levels& levels) const {
    return run_call(*this, N, [&](detail::Call& call) {
      detail::MappedSource& mapped = detail::selectable<T>(call, source, map);
      return each_line(call, mapped, detail::partition_by(offsets, mapped.count, true, true), false,
                       levels);
    });
  }

  /// The map gives `{value, weight}`. For each level, the least value that has this share of the
  /// weight at or below it: NumPy's `inverted_cdf`. For importance sampling, `total_weight` stands
  /// for the sum of the weights, and shares are then measured from the top.
  template <Source S, Map M>
    requires Real<T>
  std::vector<T> weighted(const S& source, M map, const Levels& levels,
                          std::optional<double> total_weight = {}) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return detail::WeightedStatistics<T>::quantiles(
          call, detail::with_weights<T>(call, source, map), levels, total_weight);
    });
  }

  /// For each level, the weighted mean of the greatest `1 - level` of the weight, and its standard
  /// error for independent samples.
  template <Source S, Map M>
    requires Real<T>
  std::vector<Estimate<Result>> weighted_tail_means(const S& source, M map, const Levels& levels,
                                                    std::optional<double> total_weight = {}) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return detail::WeightedStatistics<T>::tail_means(
          call, detail::with_weights<T>(call, source, map), levels, total_weight);
    });
  }

  template <Source S>
  std::vector<Result> operator()(const S& source, const Levels& levels) const {
    return (*this)(source, detail::Identity{}, levels);
  }
  template <Source S>
  std::vector<Result> tail_means(const S& source, const Levels& levels) const {
    return tail_means(source, detail::Identity{}, levels);
  }
  template <Source S>
  std::vector<QuantileInterval<Result>> intervals(const S& source, const Levels& levels,
                                                  double confidence = 0.95) const {
    return intervals(source, detail::Identity{}, levels, confidence);
  }
  template <Source S, detail::Count I>
  Lines rows(const S& source, I columns, const Levels& levels) const {
    return rows(source, columns, detail::Identity{}, levels);
  }
  template <Source S, detail::Count I>
  Lines columns(const S& source, I columns, const Levels& levels) const {
    return this->columns(source, columns, detail::Identity{}, levels);
  }
  template <Source S, detail::Offsets R>
  Lines segments(const S& source, const R& offsets, const Levels& levels) const {
    return segments(source, offsets, detail::Identity{}, levels);
  }
  template <Source S>
    requires Real<T>
  std::vector<T> weighted(const S& source, const Levels& levels,
                          std::optional<double> total_weight = {}) const {
    return weighted(source, detail::Identity{}, levels, total_weight);
  }
  template <Source S>
    requires Real<T>
  std::vector<Estimate<Result>> weighted_tail_means(const S& source, const Levels& levels,
                                                    std::optional<double> total_weight = {}) const {
    return weighted_tail_means(source, detail::Identity{}, levels, total_weight);
  }

 private:
  static std::vector<Result> narrowed(const std::vector<double>& found) {
    return std::vector<Result>(found.begin(), found.end());
  }

  static Lines each_line(detail::Call& call, detail::MappedSource& source,
                         const detail::Partition& lines, bool crosses, const Levels& levels) {
    detail::require_memory(lines.lines, sizeof(Levels) + levels.size() * sizeof(double), "results");
    Lines all(lines.lines);
    if (all.empty()) return all;
    detail::quantiles_of_lines<detail::RankOf<T>>(
        call, source, lines, crosses, levels,
        [&](std::uint64_t line, const std::vector<double>& found) { all[line] = narrowed(found); });
    return all;
  }
};

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/selection/line_quantiles.hpp"
#include "clfold/algorithms/selection/quantiles.hpp"
#include "clfold/algorithms/selection/weighted_quantiles.hpp"
#endif
