// Finds the elements at given places of the sorted order, without sorting or storing the source.
//
// A pass counts the elements in `RankSlots`, which narrows each place down to one slot. Passes go
// on until each such cell is one rank wide, or so few elements are left in them that the host can
// take those. For a generated source, a pilot first guesses where the places lie.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "clfold/algorithms/selection/order_statistics.hpp"
#include "clfold/algorithms/selection/ranking.hpp"
#include "clfold/algorithms/selection/slots.hpp"
#include "clfold/algorithms/writer.hpp"
#include "clfold/jobs/collect/job.hpp"
#include "clfold/jobs/filter/job.hpp"
#include "clfold/jobs/histogram/job.hpp"
#include "clfold/jobs/tally/cells.hpp"
#include "clfold/jobs/tally/job.hpp"

namespace clfold::detail {

/// A mapped source, and the passes of one call over it.
template <class T>
class Passes {
 public:
  template <class S, class M>
  Passes(Call& call, const S& source, M& map)
      : size(as_source(source).size()),
        call_(call),
        element_([elements = as_source(source),
                  once = TracedOnce(map)](const Position& position) mutable {
          return trace_element<T>(elements, once, position);
        }) {
    static_assert(std::is_same_v<OutputsOf<T, S, M>, Value<T>>,
                  "clfold: the map of a quantile or a top k returns one value");
    refuse_pairs<S>();
    refuse_checkpoint(call.options(), "a quantile or a top k");
  }

  template <class Job, class... More>
  [[nodiscard]] Job job(std::uint64_t count, More... more) const {
    return Job(type_of<T>, count, call_.launch(), more...);
  }

  /// Records `use(element, position)`, for every `stride`th element.
  template <class Use>
  void record(Job& job, const Use& use, std::uint64_t stride = 1) const {
    const WithoutChecks but_the_map;
    job.map.element_stride = stride;
    record_job<T>(job.map, [&](const Position& own) {
      const Position position = stride != 1 ? Position::in_lanes(own.index() * stride) : own;
      use([&] { return element_(position); }, position);
    });
  }

  Partial run(const Job& job) { return call_.run(job); }

  [[nodiscard]] bool has_ranks() const { return call_.has_ranks(); }

  const std::uint64_t size;

 private:
  Call& call_;
  std::function<Value<T>(const Position&)> element_;
};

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

inline void sort_uniquely(std::vector<std::uint64_t>& places) {
  std::sort(places.begin(), places.end());
  places.erase(std::unique(places.begin(), places.end()), places.end());
}

template <class T>
class Selection {
 public:
  using Rank = typename Ranking<T>::Rank;
  static constexpr Rank top = Ranking<T>::top;

  /// Consecutive ranks that have elements.
  struct Group {
    RankCell cell;
    KeyTotal total;  // Only where sums are asked for.
  };

  /// `places` count from 0, and are within the source.
  Selection(Passes<T>& passes, Ranking<T> ranking, std::vector<std::uint64_t> places)
      : passes_(passes), ranking_(ranking), places_(std::move(places)) {
    sort_uniquely(places_);
  }

  bool with_sums = false;
  bool merges_zeros = false;  // -0 counts as +0.

  /// Goes on until `is_enough()` after a count, or every place has one rank.
  template <class Enough>
  void narrow(const Enough& is_enough) {
    groups_ = {{{0, top, 0, passes_.size}, {}}};
    std::uint64_t expected = 0;
    std::vector<RankCell> intervals =
        passes_.size > few ? guess(expected) : std::vector<RankCell>();
    while (!intervals.empty()) {
      count({intervals, bins_for(intervals.size(), std::exchange(expected, 0))});
      intervals = cells();
      std::uint64_t open = 0;
      std::uint64_t widest = 0;
      for (const RankCell& cell : intervals) {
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

  [[nodiscard]] const RankCell& cell_at(std::uint64_t place) const {
    return std::partition_point(
               groups_.begin(), groups_.end(),
               [&](const Group& group) { return group.cell.before + group.cell.count <= place; })
        ->cell;
  }

 private:
  static constexpr std::uint64_t few = 1U << 14U;
  static constexpr std::uint64_t many = 1U << 20U;

  [[nodiscard]] Value<T> tidied(const Value<T>& x) const {
    if constexpr (Real<T>) {
      if (merges_zeros) return select(x == constant(0), constant(0), x);
    }
    return x;
  }

  /// The slots of a few intervals fit a GPU's local memory.
  static std::uint32_t bins_for(std::uint64_t intervals, std::uint64_t expected) {
    const std::uint64_t usual =
        intervals <= 32 ? std::min<std::uint64_t>(8192 / intervals, 2048) : 1024;
    return static_cast<std::uint32_t>(std::bit_floor(std::max<std::uint64_t>(
        std::min(std::max(usual, expected / (many / 8)), (1U << 21U) / intervals), 2)));
  }

  [[nodiscard]] std::vector<RankCell> cells() const {
    std::vector<RankCell> all;
    for (const std::uint64_t place : places_) {
      const RankCell& cell = cell_at(place);
      if (all.empty() || all.back().low != cell.low) all.push_back(cell);
    }
    return all;
  }

  [[nodiscard]] std::vector<Rank> ranks_of(const Partial& values) const {
    std::vector<Rank> ranks;
    for (const T x : field_of<T>(values, sizeof(T), 0)) ranks.push_back(ranking_.of(x));
    return ranks;
  }

  /// Intervals that miss a place once in 10^5 calls, and how many elements they should have.
  std::vector<RankCell> guess(std::uint64_t& expected) {
    const std::uint64_t size = std::bit_floor(
        std::min<std::uint64_t>(std::max<std::uint64_t>(passes_.size / 1024, 1024), 1U << 18U));
    auto job = passes_.template job<CollectJob>(size);
    // An odd stride meets every residue of the powers of two, by which Sobol points go.
    passes_.record(
        job, [&](const auto& element, const Position& /*at*/) { output(tidied(element())); },
        (passes_.size / size - 1) | 1U);
    if (widest_load(job.map) != 0) return {{0, top}};  // Passes over stored data are cheap.
    std::vector<Rank> ranks = ranks_of(passes_.run(job));
    std::vector<std::uint64_t> ends;  // Of each interval, as places in the pilot that count from 1.
    for (const std::uint64_t place : places_) {
      const double share = static_cast<double>(place) / static_cast<double>(passes_.size);
      const double middle = share * static_cast<double>(size);
      const double reach = 4.5 * std::sqrt(middle * (1 - share)) + 12;
      const auto low = static_cast<std::uint64_t>(std::max(middle - reach, 0.0));
      const auto high = std::min(static_cast<std::uint64_t>(middle + reach), size + 1);
      if (ends.empty() || low > ends.back()) ends.insert(ends.end(), {low, high});
      ends.back() = std::max(ends.back(), high);
    }
    ranks.insert(ranks.end(), {0, top});
    partition_at<Rank>(ranks, ends);
    std::vector<RankCell> intervals;
    for (std::size_t i = 0; i < ends.size(); i += 2) {
      expected += (ends[i + 1] - ends[i]) * (passes_.size / size);
      if (intervals.empty() || ranks[ends[i]] > intervals.back().high)
        intervals.push_back({ranks[ends[i]]});
      intervals.back().high = ranks[ends[i + 1]];
    }
    return intervals;
  }

  void count(const RankSlots<Rank>& slots) {
    const auto note = [&](const auto& total_of) {
      groups_.clear();
      std::uint64_t before = 0;
      for (std::uint32_t slot = 0; slot < slots.size(); ++slot) {
        const KeyTotal total = total_of(slot);
        if (total.count == 0) continue;
        const RankCell ranks = slots.ranks_of(slot);
        groups_.push_back({{ranks.low, ranks.high, before, total.count}, total});
        before += total.count;
      }
    };
    if (!with_sums) {
      auto job = passes_.template job<HistogramJob>(passes_.size, slots.size());
      passes_.record(job, [&](const auto& element, const Position& /*at*/) {
        output(Value<std::uint32_t>(slots.slot(ranking_(tidied(element()))) + constant(1)));
      });
      const Partial counts = passes_.run(job);
      note([&](std::uint32_t slot) {
        return KeyTotal{.sum = {}, .count = count_at<std::uint64_t>(counts, slot)};
      });
      return;
    }
    auto job = passes_.template job<TallyJob>(passes_.size);
    job.shape.add(slots.size());
    passes_.record(job, [&](const auto& element, const Position& /*at*/) {
      const Value<std::uint32_t> repeated = repeated_lanes();
      const Value<T> x = tidied(element());
      record_add<T>(job.shape, 0, slots.slot(ranking_(x)) | repeated, x);
      output(Value<std::uint32_t>(constant(0)));
    });
    Partial bytes = passes_.run(job);
    const Cells sums(job.shape, bytes);
    sums.sort_spills();
    note([&](std::uint32_t slot) { return sums.total(0, slot); });
  }

  /// Fetches the elements of the cells that are still open, and divides those cells further.
  void collect() {
    std::vector<RankCell> open = cells();
    std::erase_if(open, [](const RankCell& cell) { return cell.low == cell.high; });
    auto job = passes_.template job<FilterJob>(passes_.size);
    const RankSlots<Rank> slots(open, 1);
    passes_.record(job, [&](const auto& element, const Position& /*at*/) {
      const Value<T> x = tidied(element());
      FilterJob::keep(slots.is_in_interval(ranking_(x)) | (open[0].high == top), x);
    });
    std::vector<Rank> ranks = ranks_of(passes_.run(job));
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
      for (auto at = from; with_sums && at != to; ++at) sum.add_number(ranking_.value(*at));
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

  Passes<T>& passes_;
  Ranking<T> ranking_;
  std::vector<std::uint64_t> places_;
  std::vector<Group> groups_;
};

}  // namespace clfold::detail
