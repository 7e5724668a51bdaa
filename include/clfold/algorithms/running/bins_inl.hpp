// Defines how a chunk is added to a running histogram.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/algorithms/histogram_inl.hpp"
#include "clfold/algorithms/running/bins.hpp"
#include "clfold/jobs/collect/job.hpp"

namespace clfold::detail {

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
RunningBins<T>::RunningBins(std::vector<KeptAxis> axes, bool has_weights)
    : axes_(std::move(axes)), has_weights_(has_weights) {
  try {
    grid_ = grid_for(std::vector(axes_.size(), type_of<T>));
  } catch (const InvalidArgument&) {  // Bins that `T` cannot tell apart may still serve integers.
    grid_ = grid_for(std::vector(axes_.size(), Type::i64));
  }
}

template <class T>
typename RunningBins<T>::Change RunningBins<T>::compute(
    Call& call, MappedSource& chunk, const std::vector<Typed>& coordinates) const {
  if (chunk.count == 0) return {};
  std::vector<Type> types(axes_.size());
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = coordinates[i].type;
  Change change{grid_for(types)};
  const Axes<T>& grid = change.grid->axes;
  constexpr std::uint64_t cached_bins = 4096;  // Clearing and adding fewer takes no time.
  constexpr std::uint64_t bin_cost =
      4;  // Of that for each of more, in the time to count an element.
  if (has_weights_ || grid.size() > Binning<T>::limit) {
    BinTally<T> tally(call, chunk.count, grid, has_weights_);
    tally.job.output = nullptr;
    tally.record(chunk);
    change.cells = cells_.compute(call, tally.job);
  } else if (grid.size() > cached_bins && chunk.count < bin_cost * grid.size()) {
    CollectJob job(Type::u32, chunk.count, call.launch());
    record_job<T>(job.map, [&](const Position& position) { output(grid.key(chunk.at(position))); });
    change.keys = call.run(job);
  } else {
    change.counts = count_slots(call, chunk, grid);
  }
  return change;
}

template <class T>
void RunningBins<T>::commit(Change change) {
  if (!change.grid) return;
  if (change.cells) {
    cells_.commit(std::move(*change.cells));
  } else {
    counts_.resize((change.grid->axes.size() + std::size_t{3}) * sizeof(std::uint64_t));
  }
  const auto add = [&](std::size_t key, std::uint64_t count) {
    set_count(counts_, key, count_at<std::uint64_t>(counts_, key) + count);
  };
  for (std::size_t i = 0; i < change.keys.size() / sizeof(std::uint32_t); ++i)
    add(count_at<std::uint32_t>(change.keys, i), 1);
  for (std::size_t key = 0; key < change.counts.size() / sizeof(std::uint64_t); ++key)
    add(key, count_at<std::uint64_t>(change.counts, key));
  grid_ = std::move(change.grid);
  has_counted_ = true;
  has_counted_reals_ = is_real(grid_->types[0]);
}

template <class T>
WeightedCounts<T> RunningBins<T>::result(const Call& call) const {
  const std::shared_ptr<const Grid> grid = grid_ ? grid_ : grid_for({});
  if (!has_weights_ && grid->axes.size() <= Binning<T>::limit)
    return {std::move(counts_from(counts_, 1, grid->axes)[0])};
  BinTally<T> tally(call, 0, grid->axes, has_weights_);
  return tally.finish(cells_.total(tally.job));
}

#ifdef CLFOLD_COMPILING
template class RunningBins<float>;
template class RunningBins<double>;
#endif

}  // namespace clfold::detail
