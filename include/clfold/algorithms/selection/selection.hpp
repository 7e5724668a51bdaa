// Finds the elements at given places of the sorted order, without sorting or storing the source.
//
// A pass counts the elements in `RankSlots`, which narrows each place down to one slot. Passes go
// on until each such cell is one rank wide, or so few elements are left in them that the host can
// take those. For a generated source, a pilot first guesses where the places lie.
//
// All counts of a call share one program, and a pilot of samples shares that of the last pass.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "clfold/algorithms/selection/exact_total.hpp"
#include "clfold/algorithms/selection/pilot.hpp"
#include "clfold/algorithms/selection/ranked_source.hpp"
#include "clfold/algorithms/selection/slots.hpp"
#include "clfold/codegen/layout.hpp"
#include "clfold/core/quickselect.hpp"
#include "clfold/jobs/collect/job.hpp"
#include "clfold/jobs/filter/job.hpp"
#include "clfold/jobs/histogram/job.hpp"
#include "clfold/jobs/tally/cells.hpp"
#include "clfold/jobs/tally/job.hpp"

namespace clfold::detail {

/// `WithSums` gives each group from the first place on the sum of its elements. A sum keeps 64
/// bits, so any change to how those groups are cut can change the last bit of a tail mean.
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

  /// Fetches the ranks of the source's first so many elements.
  using Prefix = FunctionRef<std::vector<Rank>(std::uint64_t)>;

  /// `places` count from 0, and are within the source.
  Selection(const RankedSource<Rank>& source, std::vector<std::uint64_t> places)
      : source_(source), places_(std::move(places)), groups_{{{0, top, 0, source.size}, {}}} {
    std::sort(places_.begin(), places_.end());
    places_.erase(std::unique(places_.begin(), places_.end()), places_.end());
    for (std::size_t i = 1; i < places_.size(); ++i)
      runs_ += places_[i] != places_[i - 1] + 1 ? 1U : 0U;
  }

  /// Goes on until `is_enough()` after a count, or every place has one rank.
  void find(const FunctionRef<bool()>& is_enough) {
    const auto prefix = [&](std::uint64_t count) { return fetch_within({{0, top}}, count); };
    if (narrow(prefix, is_enough)) collect();
  }

  /// Only counts. Returns true if it stops because what is left is quicker to fetch.
  bool narrow(const Prefix& prefix, const FunctionRef<bool()>& is_enough) {
    if (source_.size <= few) return true;
    std::uint64_t expected = 0;
    std::vector<Cell> intervals = guess(prefix, expected);
    for (std::uint64_t earlier = ~std::uint64_t{0};;) {
      count({intervals, bins_for(intervals.size(), std::exchange(expected, 0)), runs_});
      intervals = cells();
      std::uint64_t open = 0;
      std::uint64_t widest = 0;
      for (const Cell& cell : intervals) {
        open += cell.low != cell.high ? cell.count : 0;
        widest = std::max(widest, cell.high - cell.low);
      }
      if (open == 0 || is_enough()) return false;
      const std::uint32_t bins = bins_for(intervals.size(), 0);
      if (widest < bins) continue;  // One more count settles all.
      // Where a count has not halved them, the elements are likely to be ties.
      const bool gains = open < std::exchange(earlier, open) / 2;
      if (open <= most_fetched && !(gains && is_worth_counting(open, intervals.size() * bins)))
        return true;
    }
  }

  /// In rising order. They hold the places and the top rank, and with sums all elements.
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

  [[nodiscard]] const Cell& cell_at(std::uint64_t place) const {
    return std::partition_point(
               groups_.begin(), groups_.end(),
               [&](const Group& group) { return group.cell.before + group.cell.count <= place; })
        ->cell;
  }

 private:
  /// So few elements are quicker to fetch than to count.
  static constexpr std::uint64_t few = 1U << 14U;

  /// Whether a count in so many `slots` takes less time than to fetch the `open` elements.
  [[nodiscard]] bool is_worth_counting(std::uint64_t open, std::uint64_t slots) const {
    // In the operations of a map, which has about 16 where it only reads an array.
    constexpr double cost_of_fetch = 256;
    constexpr double cost_of_slot = 512;
    const double speed = source_.is_on_gpu() ? 128 : 1;  // Of the count, beside the host's.
    return !WithSums && cost_of_fetch * static_cast<double>(open) >
                            cost_ / speed * static_cast<double>(source_.size) +
                                cost_of_slot * static_cast<double>(slots);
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
    const Partial bytes = source_.call.run(job);
    std::vector<Rank> ranks(bytes.size() / sizeof(Rank));
    if (!ranks.empty()) std::memcpy(ranks.data(), bytes.data(), bytes.size());
    return ranks;
  }

  /// The ranks in these cells, of the first `count` elements. A cell with the top rank is all
  /// ranks.
  [[nodiscard]] std::vector<Rank> fetch_within(const std::vector<Cell>& open,
                                               std::uint64_t count) const {
    FilterJob job(source_.type, count, source_.call.launch());
    const RankSlots<Rank> slots(open, 1, source_.size > few ? runs_ : 1);
    source_.record(job, [&](const Position& position) {
      const Value<Rank> rank = source_.rank_at(position);
      FilterJob::keep(slots.is_in_interval(rank) | (open[0].high == top), rank);
    });
    return fetch(job);
  }

  /// In one launch, where a filter takes two.
  [[nodiscard]] std::vector<Rank> fetch_all() const {
    if (source_.call.has_ranks()) return fetch_within({{0, top}}, source_.size);
    CollectJob job(type_of<Rank>, source_.size, source_.call.launch());
    source_.record(job, [&](const Position& position) { output(source_.rank_at(position)); });
    return fetch(job);
  }

  /// Intervals that are likely to hold the places, and how many elements they should have.
  std::vector<Cell> guess(const Prefix& prefix, std::uint64_t& expected) {
    constexpr std::uint64_t elements_per_sample = 1024;  // The pilot then costs next to nothing.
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
    // The first samples are as good as any, unless the map can tell them from others.
    const bool takes_prefix =
        !WithSums && source_.has_samples && !job.map.reads_sample_index && !job.map.foreign;
    std::vector<double> shares;
    shares.reserve(places_.size());
    for (const std::uint64_t place : places_)
      shares.push_back(static_cast<double>(place) / static_cast<double>(source_.size));
    const RankPilot<Rank> pilot(takes_prefix ? prefix(size) : fetch(job), shares);
    expected = pilot.covered * (source_.size / size);
    return pilot.intervals;
  }

  /// Makes groups of the slots that have elements.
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
    cost_ = job.map.cost;
    const Partial counts = source_.call.run(job);
    const std::uint32_t last = slots.size() - 1;
    auto place = places_.begin();
    for (std::uint32_t slot = 0; slot < last && place != places_.end(); ++slot) {
      const auto elements = count_at<std::uint64_t>(counts, slot);
      if (before + elements <= *place) {
        before += elements;
        continue;
      }
      note(slot, {.sum = {}, .count = elements});
      place = std::lower_bound(place, places_.end(), before);
    }
    const auto at_top = count_at<std::uint64_t>(counts, last);
    before = source_.size - at_top;
    note(last, {.sum = {}, .count = at_top});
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
    std::vector<Rank> ranks =
        source_.size <= few ? fetch_all() : fetch_within(joined(open), source_.size);
    std::vector<std::uint64_t> wanted;  // Among those: where each cell starts, and its places.
    std::uint64_t total = 0;
    for (const Cell& cell : open) {
      if (total != 0) wanted.push_back(total);
      for (const std::uint64_t place : places_in(cell))
        wanted.push_back(total + place - cell.before);
      total += cell.count;
    }
    if (ranks.size() != total) fail<DeviceError>({"the map gave other values in a second pass"});
    partition_at<Rank>(ranks, wanted);
    std::vector<Group> finer;
    std::span<Rank> left = ranks;
    auto next = open.begin();
    for (const Group& group : groups_) {
      if (next == open.end() || next->low != group.cell.low) {
        finer.push_back(group);
        continue;
      }
      divide(left.first(next->count), *next, finer);
      left = left.subspan(next++->count);
    }
    groups_ = std::move(finer);
  }

  /// Cells with no element between them become one. Then they are no more than the `runs_`.
  static std::vector<Cell> joined(const std::vector<Cell>& open) {
    std::vector<Cell> all;
    for (const Cell& cell : open) {
      if (all.empty() || all.back().before + all.back().count != cell.before) {
        all.push_back(cell);
      } else {
        all.back().high = cell.high;
        all.back().count += cell.count;
      }
    }
    return all;
  }

  [[nodiscard]] std::span<const std::uint64_t> places_in(const Cell& cell) const {
    const auto first = std::lower_bound(places_.begin(), places_.end(), cell.before);
    return {first, std::lower_bound(first, places_.end(), cell.before + cell.count)};
  }

  /// Makes a group at each place of a cell, whose `ranks` are partitioned there. With sums it has
  /// all ties, and each run between them is a group too.
  void divide(std::span<Rank> ranks, const Cell& cell, std::vector<Group>& groups) const {
    const auto add = [&](std::size_t from, std::size_t to) {
      if (from != to)
        groups.push_back(group_of(ranks.subspan(from, to - from), cell.before + from));
    };
    const std::span<const std::uint64_t> places = places_in(cell);
    std::size_t done = 0;
    for (auto place = places.begin(); place != places.end();) {
      const std::size_t at = *place++ - cell.before;
      if constexpr (WithSums) {
        const Rank own = ranks[at];
        while (place != places.end() && ranks[*place - cell.before] == own) ++place;
        const std::size_t next = place != places.end() ? *place - cell.before : ranks.size();
        const std::size_t first =
            done + move_to_front(ranks.subspan(done, at - done), [own](Rank x) { return x < own; });
        add(done, first);
        done = at + move_to_front(ranks.subspan(at, next - at), [own](Rank x) { return x == own; });
        add(first, done);
      } else {
        add(at, at + 1);
        done = at + 1;
      }
    }
    if (WithSums || cell.high == top) add(done, ranks.size());
  }

  [[nodiscard]] Group group_of(std::span<const Rank> ranks, std::uint64_t before) const {
    Group group{{top, 0, before, ranks.size()}, {}};
    for (const Rank rank : ranks) {
      group.cell.low = std::min<std::uint64_t>(group.cell.low, rank);
      group.cell.high = std::max<std::uint64_t>(group.cell.high, rank);
    }
    if constexpr (WithSums) {
      if (before + ranks.size() <= places_.front()) return group;
      ExactTotal sum;
      source_.with_ranking([&](const auto& ranking) {
        for (const Rank rank : ranks) sum.add_number(ranking.value(rank));
      });
      group.total = sum.total();
    }
    return group;
  }

  const RankedSource<Rank>& source_;
  std::vector<std::uint64_t> places_;
  std::vector<Group> groups_;
  std::size_t runs_ = 1;  // Of consecutive places. Each as a rule lies in one cell.
  double cost_ = 0;       // Of counting one element.
};

}  // namespace clfold::detail
