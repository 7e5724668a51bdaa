// Defines how a chunk is added to a running histogram.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/algorithms/histogram_inl.hpp"
#include "clfold/algorithms/running/bins.hpp"
#include "clfold/jobs/transform/job.hpp"

namespace clfold::detail {

/// Either may have no bytes.
inline void add_counts(Partial& counts, Partial more) {
  if (counts.empty()) counts.swap(more);
  for (std::size_t key = 0; key < more.size() / sizeof(std::uint64_t); ++key)
    set_count(counts, key,
              count_at<std::uint64_t>(counts, key) + count_at<std::uint64_t>(more, key));
}

template <class T>
struct RunningBins<T>::Grid {
  std::vector<Type> types;
  Axes<T> axes;
};

template <class T>
std::shared_ptr<const typename RunningBins<T>::Grid> RunningBins<T>::grid_for(
    const std::vector<Type>& types) const {
  if (axes_.empty()) fail<InvalidArgument>({"this accumulator has been moved from"});
  if (grid_ && grid_->types == types) return grid_;
  std::vector<GivenAxis> given;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    // Integers are counted between exact edges, and other numbers between rounded ones.
    if (has_counted_ && is_real(types[i]) != is_real(grid_->types[i])) {
      fail<InvalidArgument>({"coordinate ", i, " is an integer in some chunks and not in others"});
    }
    const auto& [bins, edges] = axes_[i];
    given.push_back(edges ? GivenAxis(*edges, types[i]) : GivenAxis(bins, types[i]));
  }
  return std::make_shared<const Grid>(Grid{types, Axes<T>(given)});
}

template <class T>
RunningBins<T>::RunningBins(const Reducer& reducer, std::vector<KeptAxis> axes, bool has_weights)
    : axes_(std::move(axes)), has_weights_(has_weights), cells_(reducer, type_of<T>) {
  try {
    grid_ = grid_for(std::vector(axes_.size(), type_of<T>));
  } catch (const InvalidArgument&) {  // Bins that `T` cannot tell apart may still serve integers.
    grid_ = grid_for(std::vector(axes_.size(), Type::i64));
  }
}

template <class T>
typename RunningBins<T>::Change RunningBins<T>::compute(Call& call, MappedSource& chunk,
                                                        const std::vector<Typed>& coordinates,
                                                        bool is_last) const {
  if (chunk.count == 0) return {};
  std::vector<Type> types(axes_.size());
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = coordinates[i].type;
  Change change{grid_for(types)};
  const Axes<T>& grid = change.grid->axes;
  constexpr std::uint64_t cached_bins = 4096;  // Clearing and adding fewer takes no time.
  constexpr std::uint32_t bins_per_cell = 3;   // That are joined in the time of one of a tally.
  const Staging& staging = cells_.staging();
  const std::uint64_t capacity =
      staging.capacity_for(grid.size() / bins_per_cell, sizeof(std::uint32_t));
  if (has_weights_ || grid.size() > Binning<T>::limit) {
    BinTally<T> tally(call, chunk.count, grid, has_weights_);
    tally.job.output = nullptr;
    tally.record(chunk);
    change.cells = cells_.compute(call, tally.job);
  } else if (grid.size() > cached_bins && chunk.count <= capacity / 2 && !is_last &&
             !call.has_ranks()) {
    TransformJob job(type_of<T>, chunk.count, call.launch(), staging.device());
    record_job<T>(job.map,
                  [&](const Position& position) { output(grid.slot(chunk.at(position))); });
    const bool fits = staged_.size() + chunk.count <= capacity;
    if (!fits) count_staged(call, change.counts);
    change.staged = staging.append(call, job, fits ? staged_ : change.staged, capacity);
  } else {
    change.counts = count_slots(call, chunk, grid);
    change.staged = staged_;
  }
  return change;
}

template <class T>
void RunningBins<T>::count_staged(const Call& call, Partial& counts) const {
  if (staged_.size() == 0) return;
  HistogramJob job(type_of<T>, staged_.size(), call.launch(), grid_->axes.size());
  record_job<T>(job.map, [&](const Position& /*position*/) {
    output(load<std::uint32_t>(staged_.values(Type::u32, 0, job.count)));
  });
  add_counts(counts, cells_.staging().run(job));
}

template <class T>
void RunningBins<T>::commit(Change change) {
  if (!change.grid) return;
  if (change.cells) cells_.commit(std::move(*change.cells));
  add_counts(counts_, std::move(change.counts));
  staged_ = std::move(change.staged);
  grid_ = std::move(change.grid);
  has_counted_ = true;
  has_counted_reals_ = is_real(grid_->types[0]);
}

template <class T>
WeightedCounts<T> RunningBins<T>::result(const Call& call) const {
  const std::shared_ptr<const Grid> grid = grid_ ? grid_ : grid_for({});
  if (!has_weights_ && grid->axes.size() <= Binning<T>::limit) {
    Partial counts = counts_;
    count_staged(call, counts);
    return {std::move(counts_from(counts, 1, grid->axes)[0])};
  }
  BinTally<T> tally(call, 0, grid->axes, has_weights_);
  return tally.finish(cells_.total(tally.job));
}

#ifdef CLFOLD_COMPILING
template class RunningBins<float>;
template class RunningBins<double>;
#endif

}  // namespace clfold::detail
