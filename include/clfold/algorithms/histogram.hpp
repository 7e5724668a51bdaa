// Counts a mapped source into bins, or sums its weights there.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/jobs/histogram/coordinates.hpp"
#include "clfold/jobs/histogram/edges.hpp"
#include "clfold/jobs/sweep/map.hpp"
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

/// For sources whose map is a `CoordinateMap`. Defined in histogram_inl.hpp.
template <class T>
struct Histograms {
  /// For each result of a sweep.
  static std::vector<Counts> in_bins(Call& call, MappedSource& source, const GivenAxis& axis);
  static Counts on_axes(Call& call, MappedSource& source, std::span<const GivenAxis> axes);
  static WeightedCounts<T> weighted(Call& call, MappedSource& source,
                                    std::span<const GivenAxis> axes);
};

}  // namespace detail

/// Counts a mapped source into bins. Floating coordinates are converted to `T`, and integers are
/// not rounded. The counts are exact on every device.
template <Real T, int N = auto_width>
  requires Width<N>
class Histogram : public detail::Reducer {
 public:
  using Reducer::Reducer;

  template <Source S, Map M>
    requires(!detail::Axis<M>)
  Counts operator()(const S& source, M map, const Bins& bins) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return std::move(in_bins(call, source, map, bins)[0]);
    });
  }

  template <Source S>
  Counts operator()(const S& source, const Bins& bins) const {
    return (*this)(source, detail::Identity{}, bins);
  }

  /// With `Edges`, or with up to four axes. The map gives one coordinate for each.
  template <Source S, Map M, detail::Axis... A>
    requires(!detail::Axis<M> && detail::AxisList<A...> &&
             !(sizeof...(A) == 1 && (std::same_as<A, Bins> && ...)))
  Counts operator()(const S& source, M map, const A&... axes) const {
    static_assert(detail::output_count<detail::OutputsOf<T, S, M>> == sizeof...(A),
                  "clfold: a histogram's map returns one value for each axis");
    return run_call(*this, N, [&](detail::Call& call) {
      detail::CoordinateMap<M> coordinates{{}, &map};
      return Run::on_axes(call, call.trace<T>(source, coordinates), given<S, M>(axes...));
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
    static_assert(detail::output_count<detail::OutputsOf<T, S, M>> == sizeof...(A) + 1,
                  "clfold: a weighted histogram's map returns one value for each axis, and then "
                  "the weight");
    return run_call(*this, N, [&](detail::Call& call) {
      detail::CoordinateMap<M> coordinates{{}, &map};
      return Run::weighted(call, call.trace<T>(source, coordinates), given<S, M>(axes...));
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
  std::vector<Counts> sweep(const S& source, I count, Path path, Payoff payoff,
                            const Bins& bins) const {
    return run_call(*this, N, [&](detail::Call& call) {
      detail::SweepMap map(count, std::move(path), std::move(payoff));
      return in_bins(call, source, map, bins);
    });
  }

 private:
  using Run = detail::Histograms<T>;

  template <class S, class M, class... A>
  static std::array<detail::GivenAxis, sizeof...(A)> given(const A&... axes) {
    using namespace detail;
    refuse_pairs<S>();
    const std::vector<Typed> coordinates = leaves_of(CoordinatesOf<T, S, M>());
    auto next = coordinates.begin();
    return {GivenAxis(axes, next++->type)...};
  }

  template <class S, class M>
  static std::vector<Counts> in_bins(detail::Call& call, const S& source, M& map,
                                     const Bins& bins) {
    static_assert(std::is_same_v<detail::OutputsOf<T, S, M>, Value<T>>,
                  "clfold: a histogram's map returns one value");
    detail::CoordinateMap<M> coordinates{{}, &map};
    detail::MappedSource& mapped = call.trace<T>(source, coordinates);
    if constexpr (detail::is_sweep<M>) mapped.results = map.count();
    return Run::in_bins(call, mapped, given<S, M>(bins)[0]);
  }
};

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/histogram_inl.hpp"
#endif
