// Finds the elements of the highest ranks.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/algorithms/selection/lines.hpp"
#include "clfold/algorithms/selection/selection.hpp"
#include "clfold/algorithms/top_k.hpp"
#include "clfold/jobs/order/least/job.hpp"

namespace clfold::detail {

/// The best `k` of the first 32nd of a source leave about 32 `k` better ones in all of it, which
/// one filter finds. If there are far more, as in rising data, a `Selection` finds the threshold.
template <class Rank>
class BestElements {
 public:
  BestElements(const RankedSource<Rank>& source, std::uint64_t k)
      : source_(source), k_(std::min(k, source.size)) {}

  std::vector<RankedIndex<Rank>> find() && {
    // The ranks of a cluster hold a spread array's first elements unevenly.
    const bool tries_prefixes = k_ <= greatest_small_k && !source_.call.has_ranks();
    if (k_ != 0 && !(tries_prefixes && grow_to(source_.size))) select();
    return std::move(best_);
  }

 private:
  static constexpr Rank top = ~Rank{0};
  static constexpr std::uint64_t growth = 32;
  /// Beyond it, to sort `growth` times `k` elements takes the host longer than a further pass.
  static constexpr std::uint64_t greatest_small_k = 4096;
  /// The host takes so many elements in the time of a launch, so fewer are not worth a pass.
  static constexpr std::uint64_t one_launch = 2048;

  /// Up to these, a GPU's groups are quickest if each keeps its own best, in one launch.
  static constexpr std::uint64_t held_k = 128;
  static constexpr std::uint64_t held_count = 1U << 23U;

  bool hold_best(std::uint64_t count) {
    const Partition row = Partition::of_matrix(count, count);
    LeastJob job(source_.type, source_.call.launch(), row, k_);
    record_ranks(job, source_, true);
    const Partial found = source_.call.run(job);
    best_.resize(k_);
    take_sorted(&found[LeastJob::header_bytes], best_);
    return true;
  }

  /// Finds the best of the first `count`, or returns false.
  bool grow_to(std::uint64_t count) {
    if (source_.is_on_gpu() && k_ <= held_k && count <= held_count) return hold_best(count);
    if (count <= std::max(4 * k_, one_launch)) return add(count, 0, top, count);
    if (!grow_to(std::max(count / growth, k_))) return false;
    const Rank threshold = ~best_.back().first;
    if (threshold == top) return true;
    std::erase_if(best_, [&](const RankedIndex<Rank>& one) { return ~one.first > threshold; });
    // Elements in a random order hardly ever leave more than this.
    const std::uint64_t plausible = 4 * growth * k_ + 8 * one_launch;
    return add(count, threshold + 1, top, plausible);
  }

  void select() {
    const std::uint64_t size = source_.size;
    best_.clear();
    if (k_ > size / 2) {
      add(size, 0, top, size);
      return;
    }
    const std::uint64_t place = size - k_;
    Selection<Rank> selection(source_, {place});
    const auto is_enough = [&] {
      return size - selection.cell_at(place).before <= 2 * k_ + growth * one_launch;
    };
    const auto prefix = [&](std::uint64_t count) { return fetch(count, 0, top, count).ranks; };
    const bool are_few = selection.narrow(prefix, is_enough);
    const auto threshold = static_cast<Rank>(selection.cell_at(place).low);
    if (are_few || is_enough()) {
      add(size, threshold, top, size);
      return;
    }
    // Of very many equal elements, only the first are wanted.
    add(size, threshold, threshold, k_);
    if (threshold != top) add(size, threshold + 1, top, k_);
  }

  struct Elements {
    std::vector<std::uint64_t> indices;
    std::vector<Rank> ranks;
  };

  /// Of the first `count` elements, those whose ranks are from `low` to `high`. It stops at one
  /// more than `most`.
  [[nodiscard]] Elements fetch(std::uint64_t count, Rank low, Rank high, std::uint64_t most) const {
    FilterJob job(source_.type, count, source_.call.launch());
    job.most = most + 1;
    source_.record(job, [&](const Position& position) {
      const Value<Rank> rank = source_.rank_at(position);
      FilterJob::keep(rank - low <= static_cast<Rank>(high - low),
                      std::pair{position.index(), rank});
    });
    const Partial records = source_.call.run(job);
    return {field_of<std::uint64_t>(records, job.record_bytes(), 0),
            field_of<Rank>(records, job.record_bytes(), sizeof(std::uint64_t))};
  }

  /// Takes in the best of what `fetch` gives. Returns whether it gave all that there are.
  bool add(std::uint64_t count, Rank low, Rank high, std::uint64_t most) {
    const auto [indices, ranks] = fetch(count, low, high, most);
    // Bare ranks are far quicker to compare than pairs, so they first rule out most elements.
    Rank least = 0;
    if (ranks.size() > k_) {
      std::vector<Rank> copy = ranks;
      const std::array<std::uint64_t, 1> place{ranks.size() - k_};
      partition_at<Rank>(copy, place);
      least = copy[place[0]];
    }
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      if (ranks[i] >= least) best_.emplace_back(~ranks[i], indices[i]);
    }
    const auto end =
        best_.begin() + static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(k_, best_.size()));
    std::nth_element(best_.begin(), end, best_.end());
    best_.erase(end, best_.end());
    std::sort(best_.begin(), best_.end());
    return ranks.size() <= most;
  }

  const RankedSource<Rank>& source_;
  std::uint64_t k_;
  std::vector<RankedIndex<Rank>> best_;
};

template <class Rank>
std::vector<RankedIndex<Rank>> find_best(Call& call, MappedSource& source, Rank flip,
                                         std::uint64_t k) {
  const RankedSource<Rank> ranked(call, source, flip, false);
  return BestElements<Rank>(ranked, k).find();
}

#ifdef CLFOLD_COMPILING
template std::vector<RankedIndex<std::uint32_t>> find_best(Call&, MappedSource&, std::uint32_t,
                                                           std::uint64_t);
template std::vector<RankedIndex<std::uint64_t>> find_best(Call&, MappedSource&, std::uint64_t,
                                                           std::uint64_t);
#endif

}  // namespace clfold::detail
