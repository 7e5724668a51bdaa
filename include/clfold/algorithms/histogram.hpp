// Counts a mapped source into bins, or sums its weights there.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/algorithms/counts.hpp"
#include "clfold/algorithms/running/bins.hpp"
#include "clfold/jobs/histogram/coordinates.hpp"
#include "clfold/jobs/histogram/edges.hpp"
#include "clfold/jobs/sweep/map.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold {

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

  /// An accumulator for data that comes in chunks.
  [[nodiscard]] auto accumulator(const Bins& bins) const {
    return detail::Accumulator(*this, N, detail::BinsTotal<T, 1, false>(*this, bins));
  }

  template <detail::Axis... A>
    requires detail::AxisList<A...>
  [[nodiscard]] auto accumulator(const A&... axes) const {
    return detail::Accumulator(*this, N, detail::BinsTotal<T, sizeof...(A), false>(*this, axes...));
  }

  /// The same for `weighted`.
  template <detail::Axis... A>
    requires detail::AxisList<A...>
  [[nodiscard]] auto weighted_accumulator(const A&... axes) const {
    return detail::Accumulator(*this, N, detail::BinsTotal<T, sizeof...(A), true>(*this, axes...));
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
