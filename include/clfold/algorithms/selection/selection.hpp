// Finds the elements at given places of the sorted order, without sorting or storing the source.
//
// A pass counts the elements in `RankSlots`, which narrows each place down to one slot. Passes go
// on until each such cell is one rank wide, or so few elements are left in them that the host can
// take those. For a generated source, a pilot first guesses where the places lie.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "clfold/algorithms/selection/exact_total.hpp"
#include "clfold/algorithms/selection/ranked_source.hpp"
#include "clfold/algorithms/selection/slots.hpp"
#include "clfold/codegen/layout.hpp"
#include "clfold/jobs/collect/job.hpp"
#include "clfold/jobs/filter/job.hpp"
#include "clfold/jobs/histogram/job.hpp"
#include "clfold/jobs/tally/cells.hpp"
#include "clfold/jobs/tally/job.hpp"

namespace clfold::detail {

/// Puts into each of these rising places what a sort would.
template <class Rank>
void partition_at(std::span<Rank> ranks, std::span<const std::uint64_t> places,
                  std::uint64_t first = 0) {
  if (places.empty()) return;
  const std::size_t middle = places.size() / 2;
  const std::size_t at = places[middle] - first;
  std::nth_element(ranks.begin(), ranks.begin() + static_cast<std::ptrdiff_t>(at), ranks.end());
  partition_at(ranks.first(at), places.first(middle), first);
  partition_at(ranks.subspan(at + 1), places.subspan(middle + 1), first + at + 1);
}

/// `WithSums` gives each group the exact sum of its elements.
template <class Rank, bool WithSums = false>
class Selection {
 public:
  using Cell = typename RankSlots<Rank>::Cell;
  static constexpr Rank top = ~Rank{0};

  /// Consecutive ranks that have elements.
  struct Group {
    Cell cell;
    KeyTotal total;  // Only where sums are asked for.
  };

  /// `places` count from 0, and are within the source.
  Selection(const RankedSource<Rank>& source, std::vector<std::uint64_t> places)
      : source_(source), places_(std::move(places)) {
    std::sort(places_.begin(), places_.end());
    places_.erase(std::unique(places_.begin(), places_.end()), places_.end());
  }

  /// Goes on until `is_enough()` after a count, or every place has one rank.
  void narrow(const FunctionRef<bool()>& is_enough) {
    groups_ = {{{0, top, 0, source_.size}, {}}};
    std::uint64_t expected = 0;
    std::vector<Cell> intervals = source_.size > few ? guess(expected) : std::vector<Cell>();
    while (!intervals.empty()) {
      count({intervals, bins_for(intervals.size(), std::exchange(expected, 0))});
      intervals = cells();
      std::uint64_t open = 0;
      std::uint64_t widest = 0;
      for (const Cell& cell : intervals) {
        open += cell.low != cell.high ? cell.count : 0;
        widest = std::max(widest, cell.high - cell.low);
      }
      if (open == 0 || is_enough()) return;
      // A further count needs no other program.
      if (widest >= bins_for(intervals.size(), 0) && open <= many) break;
    }
    collect();
  }

  /// In rising order, and with all elements.
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

  [[nodiscard]] const Cell& cell_at(std::uint64_t place) const {
    return std::partition_point(
               groups_.begin(), groups_.end(),
               [&](const Group& group) { return group.cell.before + group.cell.count <= place; })
        ->cell;
  }

 private:
  /// So few elements are quicker to fetch and sort than to count.
  static constexpr std::uint64_t few = 1U << 14U;
  /// The host sorts no more than these, where a further count could spare it.
  static constexpr std::uint64_t many = 1U << 20U;

  /// For each interval. The `expected` elements should leave well under `many` in a slot.
  static std::uint32_t bins_for(std::uint64_t intervals, std::uint64_t expected) {
    constexpr std::uint64_t local_slots = 8192;      // They fit a GPU's local memory,
    constexpr std::uint64_t few_intervals = 32;      // and are enough for so many.
    constexpr std::uint64_t most_slots = 1U << 21U;  // The host reads each of them.
    const std::uint64_t usual =
        intervals <= few_intervals ? std::min<std::uint64_t>(local_slots / intervals, 2048) : 1024;
    const std::uint64_t bins =
        std::min(std::max(usual, expected / (many / 8)), most_slots / intervals);
    return static_cast<std::uint32_t>(std::bit_floor(std::max<std::uint64_t>(bins, 2)));
  }

  [[nodiscard]] std::vector<Cell> cells() const {
    std::vector<Cell> all;
    for (const std::uint64_t place : places_) {
      const Cell& cell = cell_at(place);
      if (all.empty() || all.back().low != cell.low) all.push_back(cell);
    }
    return all;
  }

  [[nodiscard]] std::vector<Rank> fetch(const Job& job) const {
    return field_of<Rank>(source_.call.run(job), sizeof(Rank), 0);
  }

  /// Intervals that miss a place once in 10^5 calls, and how many elements they should have.
  std::vector<Cell> guess(std::uint64_t& expected) {
    constexpr std::uint64_t elements_per_sample = 1024;  // The pilot then costs next to nothing.
    constexpr double deviations = 4.5;  // Of a binomial count, for that chance of a miss.
    constexpr double tail_margin = 12;  // Near the ends, the count is far from normal.
    const std::uint64_t size = std::bit_floor(
        std::clamp<std::uint64_t>(source_.size / elements_per_sample, 1U << 10U, 1U << 18U));
    CollectJob job(type_of<Rank>, size, source_.call.launch());
    // An odd stride meets every residue of the powers of two, by which Sobol points go.
    const std::uint64_t stride = (source_.size / size - 1) | 1U;
    job.map.element_stride = stride;
    source_.record(job, [&](const Position& position) {
      output(source_.rank_at(Position::in_lanes(position.index() * stride)));
    });
    if (widest_load(job.map) != 0) return {{0, top}};  // Passes over stored data are cheap.
    std::vector<Rank> ranks = fetch(job);
    std::vector<std::uint64_t> ends;  // Of each interval, as places in the pilot that count from 1.
    for (const std::uint64_t place : places_) {
      const double share = static_cast<double>(place) / static_cast<double>(source_.size);
      const double middle = share * static_cast<double>(size);
      const double reach = deviations * std::sqrt(middle * (1 - share)) + tail_margin;
      const auto low = static_cast<std::uint64_t>(std::max(middle - reach, 0.0));
      const auto high = std::min(static_cast<std::uint64_t>(middle + reach), size + 1);
      if (ends.empty() || low > ends.back()) ends.insert(ends.end(), {low, high});
      ends.back() = std::max(ends.back(), high);
    }
    ranks.insert(ranks.end(), {0, top});
    partition_at<Rank>(ranks, ends);
    std::vector<Cell> intervals;
    for (std::size_t i = 0; i < ends.size(); i += 2) {
      expected += (ends[i + 1] - ends[i]) * (source_.size / size);
      if (intervals.empty() || ranks[ends[i]] > intervals.back().high)
        intervals.push_back({ranks[ends[i]]});
      intervals.back().high = ranks[ends[i + 1]];
    }
    return intervals;
  }

  /// Makes a group of each slot that has elements.
  void count(const RankSlots<Rank>& slots) {
    groups_.clear();
    std::uint64_t before = 0;
    const auto note = [&](std::uint32_t slot, const KeyTotal& total) {
      if (total.count == 0) return;
      const Cell ranks = slots.ranks_of(slot);
      groups_.push_back({{ranks.low, ranks.high, before, total.count}, total});
      before += total.count;
    };
    if constexpr (WithSums) return tally(slots, note);
    HistogramJob job(source_.type, source_.size, source_.call.launch(), slots.size());
    source_.record(job, [&](const Position& position) {
      output(Value<std::uint32_t>(slots.slot(source_.rank_at(position)) + constant(1)));
    });
    const Partial counts = source_.call.run(job);
    for (std::uint32_t slot = 0; slot < slots.size(); ++slot)
      note(slot, {.sum = {}, .count = count_at<std::uint64_t>(counts, slot)});
  }

  /// Gives `note` each slot with the exact sum of its elements.
  template <class Note>
  void tally(const RankSlots<Rank>& slots, const Note& note) {
    const Type type =
        source_.with_ranking([]<class T>(Ranking<T> /*ranking*/) { return type_of<T>; });
    TallyJob job(type, source_.size, source_.call.launch());
    job.shape.add(slots.size());
    source_.record(job, [&](const Position& position) {
      const Value<std::uint32_t> repeated = repeated_lanes();
      source_.with_ranking([&]<class T>(const Ranking<T>& ranking) {
        const Value<T> x = source_.template value_at<T>(position);
        record_add<T>(job.shape, 0, slots.slot(ranking(x)) | repeated, x);
      });
      output(Value<std::uint32_t>(constant(0)));
    });
    Partial bytes = source_.call.run(job);
    const Cells sums(job.shape, bytes);
    sums.sort_spills();
    for (std::uint32_t slot = 0; slot < slots.size(); ++slot) note(slot, sums.total(0, slot));
  }

  /// Fetches the elements of the cells that are still open, and divides those cells further.
  void collect() {
    std::vector<Cell> open = cells();
    std::erase_if(open, [](const Cell& cell) { return cell.low == cell.high; });
    FilterJob job(source_.type, source_.size, source_.call.launch());
    const RankSlots<Rank> slots(open, 1);
    source_.record(job, [&](const Position& position) {
      const Value<Rank> rank = source_.rank_at(position);
      FilterJob::keep(slots.is_in_interval(rank) | (open[0].high == top), rank);
    });
    std::vector<Rank> ranks = fetch(job);
    std::sort(ranks.begin(), ranks.end());
    std::vector<Group> finer;
    auto next = ranks.begin();
    for (const Group& group : groups_) {
      if (next == ranks.end() || *next > group.cell.high) finer.push_back(group);
      const auto end = std::upper_bound(next, ranks.end(), group.cell.high);
      if (end != next && std::cmp_not_equal(end - next, group.cell.count)) {
        fail<DeviceError>({"the map gave other values in a second pass"});
      }
      if (end != next) divide({next, end}, group.cell.before, finer);
      next = end;
    }
    groups_ = std::move(finer);
  }

  /// Makes a group of the ranks at each place, and one of each run between those.
  void divide(std::span<const Rank> sorted, std::uint64_t before,
              std::vector<Group>& groups) const {
    const auto add = [&](auto from, auto to) {
      if (from == to) return;
      ExactTotal sum;
      if constexpr (WithSums) {
        source_.with_ranking([&](const auto& ranking) {
          for (auto at = from; at != to; ++at) sum.add_number(ranking.value(*at));
        });
      }
      groups.push_back({{*from, to[-1], before + static_cast<std::uint64_t>(from - sorted.begin()),
                         static_cast<std::uint64_t>(to - from)},
                        sum.total()});
    };
    auto done = sorted.begin();
    for (auto place = std::lower_bound(places_.begin(), places_.end(), before);
         place != places_.end() && *place - before < sorted.size(); ++place) {
      const auto [first, last] = std::equal_range(done, sorted.end(), sorted[*place - before]);
      add(done, first);
      add(first, last);
      done = last;
    }
    add(done, sorted.end());
  }

  const RankedSource<Rank>& source_;
  std::vector<std::uint64_t> places_;
  std::vector<Group> groups_;
};

}  // namespace clfold::detail
