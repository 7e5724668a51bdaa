// Defines what `Histogram` does with a map that it has traced.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "clfold/algorithms/counts.hpp"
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

/// The partial of a `HistogramJob`.
template <class T>
Partial count_slots(Call& call, MappedSource& source, const Axes<T>& grid) {
  // A bin has a count in the partial, and a count and an edge in the result.
  constexpr std::uint64_t bin_bytes = 2 * sizeof(std::uint64_t) + sizeof(double);
  require_memory(source.results, bin_bytes * grid.size(), "histograms");
  HistogramJob job(type_of<T>, source.count, call.launch(), grid.size());
  record_job<T>(job.map, [&](const Position& position) { output(grid.slot(source.at(position))); });
  return call.run(job);
}

/// For each of a sweep's `results`.
template <class T>
std::vector<Counts> counts_from(const Partial& total, std::uint64_t results, const Axes<T>& grid) {
  const std::size_t bytes = total.size() / std::max<std::uint64_t>(results, 1);
  std::vector<Counts> all(results);
  for (std::size_t k = 0; k < all.size(); ++k) {
    all[k].bins.resize(grid.size() + 3);
    std::memcpy(all[k].bins.data(), total.data() + k * bytes, bytes);
    complete(all[k], grid);
  }
  return all;
}

/// Counts by a tally, which has room for more bins. The first tally has the weights and the counts,
/// and the second the squares.
template <class T>
class BinTally final : TallyOutput {
 public:
  BinTally(const Call& call, std::uint64_t count, const Axes<T>& grid, bool has_weights)
      : job(type_of<T>, count, call.launch()),
        grid_(grid),
        has_weights_(has_weights),
        keys_(grid.size() + 3) {
    require_memory(grid.size(), sizeof(std::uint64_t) + (has_weights ? 2 : 1) * sizeof(T), "bins");
    job.output = this;
    job.shape.add(keys_);
    if (has_weights) job.shape.add(keys_, true);
  }

  /// Weights follow the coordinates.
  void record(MappedSource& source) {
    record_job<T>(job.map, [&](const Position& position) {
      const std::vector<Typed> point = source.at(position);
      const Value<std::uint32_t> repeated = repeated_lanes();
      const Value<std::uint32_t> key = grid_.key(point);
      const Value<T> weight =
          has_weights_ ? Coordinate<T>(point, grid_.axes().size()).rounded : Value<T>(constant(0));
      record_add<T>(job.shape, 0, key | repeated, weight);
      if (has_weights_) record_add<T>(job.shape, 1, (key + keys_) | repeated, weight);
      output(Value<std::uint32_t>(constant(0)));
    });
  }

  WeightedCounts<T> finish(Partial total) {
    job.finish_sums(std::move(total));
    for (std::size_t tally = 0; tally < job.shape.ranges.size(); ++tally) arrays(tally);
    take_outside(result_.sums, result_.sum_below, result_.sum_above, result_.sum_nan);
    if (has_weights_) result_.squares.resize(grid_.size());
    complete(result_, grid_);
    return std::move(result_);
  }

  TallyJob job;

 private:
  Arrays arrays(std::size_t tally) override {
    std::vector<T>& sums = tally == 0 ? result_.sums : result_.squares;
    sums.resize(keys_);
    result_.bins.resize(keys_);
    return {sums.data(), tally == 0 ? result_.bins.data() : nullptr};
  }

  const Axes<T>& grid_;
  bool has_weights_;
  std::uint32_t keys_;
  WeightedCounts<T> result_;
};

template <class T>
WeightedCounts<T> tally_bins(Call& call, MappedSource& source, const Axes<T>& grid,
                             bool has_weights) {
  BinTally<T> tally(call, source.count, grid, has_weights);
  if (call.is_plain()) tally.job.runs_alone();
  tally.record(source);
  return tally.finish(call.run(tally.job));
}

template <class T>
std::vector<Counts> Histograms<T>::in_bins(Call& call, MappedSource& source,
                                           const GivenAxis& axis) {
  const Axes<T> grid({&axis, 1});
  return counts_from(count_slots(call, source, grid), source.results, grid);
}

template <class T>
Counts Histograms<T>::on_axes(Call& call, MappedSource& source, std::span<const GivenAxis> axes) {
  const Axes<T> grid(axes);
  if (grid.size() > Binning<T>::limit) return tally_bins(call, source, grid, false);
  return std::move(counts_from(count_slots(call, source, grid), 1, grid)[0]);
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
