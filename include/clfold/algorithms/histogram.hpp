// Counts a mapped source into bins, or sums its weights there.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/inputs/mapping.hpp"
#include "clfold/jobs/histogram/axes.hpp"
#include "clfold/jobs/histogram/coordinates.hpp"
#include "clfold/jobs/histogram/job.hpp"
#include "clfold/jobs/sweep/map.hpp"
#include "clfold/jobs/tally/job.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold {

/// The result of `Histogram`. With several axes, the last runs fastest, and an element that misses
/// counts as NaN if any coordinate is, and else as below if any is.
struct Counts {
  std::vector<std::uint64_t> bins;
  std::uint64_t below = 0;
  std::uint64_t above = 0;
  std::uint64_t nan = 0;
  /// One more than there are bins. Bin k holds `edges[k] <= x < edges[k + 1]`.
  std::vector<double> edges{};
  /// The same for each axis after the first.
  std::vector<std::vector<double>> further_edges{};
};

/// The result of `Histogram::weighted`. Each sum is exact, and rounded once.
template <Real T>
struct WeightedCounts : Counts {
  std::vector<T> sums{};     ///< Of the weights in each bin.
  std::vector<T> squares{};  ///< Of their squares.
  T sum_below = 0;
  T sum_above = 0;
  T sum_nan = 0;
};

namespace detail {

/// Moves the three entries after the bins to these places.
template <class X>
void take_outside(std::vector<X>& bins, X& below, X& above, X& nan) {
  for (X* extra : {&nan, &above, &below}) {
    *extra = bins.back();
    bins.pop_back();
  }
}

}  // namespace detail

/// Counts a mapped source into bins. Floating coordinates are converted to `T`, and integers are
/// not rounded. The counts are exact on every device.
template <Real T, int N = auto_width>
  requires Width<N>
class Histogram : public detail::Reducer {
 public:
  using Reducer::Reducer;

  template <Source S>
  Counts operator()(const S& source, const Bins& bins) const {
    return (*this)(source, detail::Identity{}, bins);
  }

  template <Source S, Map M>
    requires(!detail::Axis<M>)
  auto operator()(const S& source, M map, const Bins& bins) const {
    return run_call(*this, N, [&](detail::Call& call) { return in_bins(call, source, map, bins); });
  }

  /// With `Edges`, or with up to four axes. The map gives one coordinate for each.
  template <Source S, Map M, detail::Axis... A>
    requires(!detail::Axis<M> && detail::AxisList<A...> &&
             !(sizeof...(A) == 1 && (std::same_as<A, Bins> && ...)))
  Counts operator()(const S& source, M map, const A&... axes) const {
    return run_call(*this, N, [&](detail::Call& call) -> Counts {
      detail::refuse_pairs<S>();
      constexpr std::size_t rank = sizeof...(A);
      static_assert(detail::output_count<detail::OutputsOf<T, S, M>> == rank,
                    "clfold: a histogram's map returns one value for each axis");
      const Axes<S, M, rank> grid(axes...);
      if (grid.size() > detail::Binning<T>::limit) return tallied<false>(call, source, map, grid);
      return counted(call, source, map, grid);
    });
  }

  template <Source S, detail::Axis... A>
    requires(detail::AxisList<A...> && !(sizeof...(A) == 1 && (std::same_as<A, Bins> && ...)))
  Counts operator()(const S& source, const A&... axes) const {
    return (*this)(source, detail::Identity{}, axes...);
  }

  /// The map gives one coordinate for each axis, and then a weight.
  template <Source S, Map M, detail::Axis... A>
    requires(!detail::Axis<M> && detail::AxisList<A...>)
  WeightedCounts<T> weighted(const S& source, M map, const A&... axes) const {
    return run_call(*this, N, [&](detail::Call& call) {
      static_assert(detail::output_count<detail::OutputsOf<T, S, M>> == sizeof...(A) + 1,
                    "clfold: a weighted histogram's map returns one value for each axis, and then "
                    "the weight");
      detail::refuse_pairs<S>();
      return tallied<true>(call, source, map, Axes<S, M, sizeof...(A)>(axes...));
    });
  }

  template <Source S, detail::Axis... A>
    requires detail::AxisList<A...>
  WeightedCounts<T> weighted(const S& source, const A&... axes) const {
    return weighted(source, detail::Identity{}, axes...);
  }

  /// A vector of `count` results from one pass. `path` is a map that may return a struct, and
  /// result `k` has the bits of a call with the map `payoff(path(...), k)`.
  template <Source S, detail::Count I, Map Path, Map Payoff>
  auto sweep(const S& source, I count, Path path, Payoff payoff, const Bins& bins) const {
    return run_call(*this, N, [&](detail::Call& call) {
      detail::SweepMap map(count, std::move(path), std::move(payoff));
      return in_bins(call, source, map, bins);
    });
  }

 private:
  template <class S, class M, std::size_t Rank>
  using Axes = detail::Axes<T, detail::CoordinatesOf<T, S, M>, Rank>;

  struct Output final : detail::TallyOutput {
    explicit Output(std::size_t keys) : size(keys) {}
    Arrays arrays(std::size_t tally) override {
      std::vector<T>& sums = tally == 0 ? result.sums : result.squares;
      sums.resize(size);
      result.bins.resize(size);
      return {sums.data(), tally == 0 ? result.bins.data() : nullptr};
    }
    std::size_t size;
    WeightedCounts<T> result;
  };

  static void complete(Counts& counts, const auto& grid) {
    detail::take_outside(counts.bins, counts.below, counts.above, counts.nan);
    auto edges = grid.edges();
    counts.edges = std::move(edges[0]);
    for (std::size_t i = 1; i < edges.size(); ++i)
      counts.further_edges.push_back(std::move(edges[i]));
  }

  template <class S, class M>
  auto in_bins(detail::Call& call, const S& source, M& map, const Bins& bins) const {
    detail::refuse_pairs<S>();
    static_assert(std::is_same_v<detail::OutputsOf<T, S, M>, Value<T>>,
                  "clfold: a histogram's map returns one value");
    return counted(call, source, map, Axes<S, M, 1>(bins));
  }

  template <class S, class M, class Grid>
  auto counted(detail::Call& call, const S& source, M& map, const Grid& grid) const {
    using namespace detail;
    const auto elements = as_source(source);
    HistogramJob job(type_of<T>, elements.size(), call.launch(), grid.size());
    record_job<T>(job.map, [&](const Position& position) {
      output(grid.slot(trace_coordinates<T>(elements, map, position)));
    });
    return results_of(map, call.run(job), [&](const Partial& total) {
      Counts counts{.bins = std::vector<std::uint64_t>(grid.size() + 3)};
      std::memcpy(counts.bins.data(), total.data(), total.size());
      complete(counts, grid);
      return counts;
    });
  }

  /// The first tally has the weights and the counts, and the second the squares.
  template <bool Weighted, class S, class M, class Grid>
  WeightedCounts<T> tallied(detail::Call& call, const S& source, M& map, const Grid& grid) const {
    using namespace detail;
    const auto elements = as_source(source);
    TallyJob job(type_of<T>, elements.size(), call.launch());
    Output results(grid.size() + 3);
    job.output = &results;
    job.shape.add(results.size);
    if (Weighted) job.shape.add(results.size, true);
    if (call.is_plain()) job.runs_alone();
    record_job<T>(job.map, [&](const Position& position) {
      const Value<std::uint32_t> repeated = repeated_lanes();
      const auto point = trace_coordinates<T>(elements, map, position);
      const Value<std::uint32_t> key = grid.key(point);
      const auto& last = std::get<std::tuple_size_v<decltype(point)> - 1>(point);
      const Value<T> weight = Weighted ? cast<T>(last) : Value<T>(constant(0));
      record_add<T>(job.shape, 0, key | repeated, weight);
      if (Weighted) record_add<T>(job.shape, 1, (key + (grid.size() + 3)) | repeated, weight);
      output(Value<std::uint32_t>(constant(0)));
    });
    job.finish_sums(call.run(job));
    for (std::size_t tally = 0; tally < job.shape.ranges.size(); ++tally) results.arrays(tally);
    WeightedCounts<T>& result = results.result;
    take_outside(result.sums, result.sum_below, result.sum_above, result.sum_nan);
    if (Weighted) result.squares.resize(grid.size());
    complete(result, grid);
    return std::move(result);
  }
};

}  // namespace clfold
