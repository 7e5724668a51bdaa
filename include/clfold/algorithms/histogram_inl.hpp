// Defines what `Histogram` does with a map that it has traced.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "clfold/algorithms/histogram.hpp"
#include "clfold/core/memory.hpp"
#include "clfold/jobs/histogram/axes.hpp"
#include "clfold/jobs/histogram/job.hpp"
#include "clfold/jobs/tally/job.hpp"

namespace clfold::detail {

/// Moves the three entries after the bins to these places.
template <class X>
void take_outside(std::vector<X>& bins, X& below, X& above, X& nan) {
  for (X* extra : {&nan, &above, &below}) {
    *extra = bins.back();
    bins.pop_back();
  }
}

/// For counts that have only their `bins`, with those three entries.
template <class T>
void complete(Counts& counts, const Axes<T>& grid) {
  take_outside(counts.bins, counts.below, counts.above, counts.nan);
  counts.edges = grid.axes()[0].edges();
  for (std::size_t i = 1; i < grid.axes().size(); ++i)
    counts.further_edges.push_back(grid.axes()[i].edges());
}

/// For each result of a sweep.
template <class T>
std::vector<Counts> count_bins(Call& call, MappedSource& source, const Axes<T>& grid) {
  // A bin has a count in the partial, and a count and an edge in the result.
  constexpr std::uint64_t bin_bytes = 2 * sizeof(std::uint64_t) + sizeof(double);
  require_memory(source.results, bin_bytes * grid.size(), "histograms");
  HistogramJob job(type_of<T>, source.count, call.launch(), grid.size());
  record_job<T>(job.map, [&](const Position& position) { output(grid.slot(source.at(position))); });
  const Partial total = call.run(job);
  const std::size_t bytes = total.size() / job.results();
  std::vector<Counts> all(source.results);
  for (std::size_t k = 0; k < all.size(); ++k) {
    all[k].bins.resize(grid.size() + 3);
    std::memcpy(all[k].bins.data(), total.data() + k * bytes, bytes);
    complete(all[k], grid);
  }
  return all;
}

/// The first tally has the weights and the counts, and the second the squares.
template <class T>
struct WeightedOutput final : TallyOutput {
  explicit WeightedOutput(std::uint32_t count) : keys(count) {}

  Arrays arrays(std::size_t tally) override {
    std::vector<T>& sums = tally == 0 ? result.sums : result.squares;
    sums.resize(keys);
    result.bins.resize(keys);
    return {sums.data(), tally == 0 ? result.bins.data() : nullptr};
  }

  std::uint32_t keys;
  WeightedCounts<T> result;
};

/// By a tally, which has room for more bins. Weights follow the coordinates.
template <class T>
WeightedCounts<T> tally_bins(Call& call, MappedSource& source, const Axes<T>& grid,
                             bool has_weights) {
  require_memory(grid.size(), sizeof(std::uint64_t) + (has_weights ? 2 : 1) * sizeof(T), "bins");
  TallyJob job(type_of<T>, source.count, call.launch());
  WeightedOutput<T> results(grid.size() + 3);
  job.output = &results;
  job.shape.add(results.keys);
  if (has_weights) job.shape.add(results.keys, true);
  if (call.is_plain()) job.runs_alone();
  record_job<T>(job.map, [&](const Position& position) {
    const std::vector<Typed> point = source.at(position);
    const Value<std::uint32_t> repeated = repeated_lanes();
    const Value<std::uint32_t> key = grid.key(point);
    const Value<T> weight =
        has_weights ? Coordinate<T>(point, grid.axes().size()).rounded : Value<T>(constant(0));
    record_add<T>(job.shape, 0, key | repeated, weight);
    if (has_weights) record_add<T>(job.shape, 1, (key + results.keys) | repeated, weight);
    output(Value<std::uint32_t>(constant(0)));
  });
  job.finish_sums(call.run(job));
  for (std::size_t tally = 0; tally < job.shape.ranges.size(); ++tally) results.arrays(tally);
  WeightedCounts<T>& result = results.result;
  take_outside(result.sums, result.sum_below, result.sum_above, result.sum_nan);
  if (has_weights) result.squares.resize(grid.size());
  complete(result, grid);
  return std::move(result);
}

template <class T>
std::vector<Counts> Histograms<T>::in_bins(Call& call, MappedSource& source,
                                           const GivenAxis& axis) {
  return count_bins(call, source, Axes<T>({&axis, 1}));
}

template <class T>
Counts Histograms<T>::on_axes(Call& call, MappedSource& source, std::span<const GivenAxis> axes) {
  const Axes<T> grid(axes);
  if (grid.size() > Binning<T>::limit) return tally_bins(call, source, grid, false);
  return std::move(count_bins(call, source, grid)[0]);
}

template <class T>
WeightedCounts<T> Histograms<T>::weighted(Call& call, MappedSource& source,
                                          std::span<const GivenAxis> axes) {
  return tally_bins(call, source, Axes<T>(axes), true);
}

#ifdef CLFOLD_COMPILING
template struct Histograms<float>;
template struct Histograms<double>;
#endif

}  // namespace clfold::detail
