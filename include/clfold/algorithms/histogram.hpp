// Counts a mapped source into equal bins.
#pragma once

#include <cstdint>
#include <cstring>
#include <tuple>
#include <utility>
#include <vector>

#include "clfold/inputs/mapping.hpp"
#include "clfold/jobs/histogram/binning.hpp"
#include "clfold/jobs/histogram/job.hpp"
#include "clfold/jobs/sweep/map.hpp"
#include "clfold/schedule/target.hpp"

namespace clfold {

/// `count` equal bins from `low` to `high`. Each holds its lower edge; the last holds `high` too.
struct Bins {
  std::int64_t count = 0;
  double low = 0;
  double high = 1;
};

/// The result of `Histogram`.
struct Counts {
  std::vector<std::uint64_t> bins;
  std::uint64_t below = 0;
  std::uint64_t above = 0;
  std::uint64_t nan = 0;
  /// One more than there are bins. Bin k holds `edges[k] <= x < edges[k + 1]`.
  std::vector<double> edges{};

  /// A structured binding takes the first four members.
  template <std::size_t I>
  [[nodiscard]] auto& get() & {
    return std::get<I>(std::tie(bins, below, above, nan));
  }
  template <std::size_t I>
  [[nodiscard]] const auto& get() const& {
    return std::get<I>(std::tie(bins, below, above, nan));
  }
  template <std::size_t I>
  [[nodiscard]] auto&& get() && {
    return std::move(get<I>());
  }
};

/// Counts a mapped source, converted to `T`, into bins. The counts are exact on every device.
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
  auto operator()(const S& source, M map, const Bins& bins) const try {
    static_assert(std::is_same_v<detail::OutputsOf<T, S, M>, Value<T>>,
                  "clfold: a histogram's map returns one value");
    const auto binning = detail::Binning<T>::of(bins.count, bins.low, bins.high);
    const auto elements = detail::as_source(source);
    detail::HistogramJob job(detail::type_of<T>, N, elements.size(), options().launch,
                             static_cast<std::uint32_t>(bins.count));
    detail::record_map<T>(
        job.map, elements, map,
        [&](const Value<T>& x, const detail::Position& /*position*/) { return binning->slot(x); });
    return detail::results_of(
        map, detail::execute(target(), options(), job), [&](const detail::Partial& total) {
          Counts counts;
          counts.bins.resize(static_cast<std::size_t>(bins.count) + 3);
          std::memcpy(counts.bins.data(), total.data(), total.size());
          counts.edges.assign(binning->edges().begin(), binning->edges().end());
          for (std::uint64_t* extra : {&counts.nan, &counts.above, &counts.below}) {
            *extra = counts.bins.back();
            counts.bins.pop_back();
          }
          return counts;
        });
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// A vector of `count` results from one pass. `path` is a map that may return a struct, and
  /// result `k` has the bits of a call with the map `payoff(path(...), k)`.
  template <Source S, detail::Count I, Map Path, Map Payoff>
  auto sweep(const S& source, I count, Path path, Payoff payoff, const Bins& bins) const try {
    return (*this)(source, detail::SweepMap(count, std::move(path), std::move(payoff)), bins);
  } catch (...) {
    rethrow_on_all_ranks();
  }
};

}  // namespace clfold

template <>
struct std::tuple_size<clfold::Counts> : std::integral_constant<std::size_t, 4> {};

template <std::size_t I>
struct std::tuple_element<I, clfold::Counts> {
  using type = std::conditional_t<I == 0, std::vector<std::uint64_t>, std::uint64_t>;
};
