// Finds where the running weight of the sorted order reaches given shares, without sorting it.
//
// A pass weighs `RankSlots`, which narrows each level down to one slot, until each is one rank wide
// or the host can take what is left. All weights are added and compared exactly, so the cuts have
// no say in the result.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "clfold/algorithms/selection/pilot.hpp"
#include "clfold/algorithms/selection/weight_walk.hpp"
#include "clfold/algorithms/selection/weighted_source.hpp"
#include "clfold/jobs/order/quickselect.hpp"

namespace clfold::detail {

template <Real T>
class WeightedSelection {
 public:
  /// `levels` rise, and there is at least one.
  WeightedSelection(const WeightedSource<T>& source, const std::vector<double>& levels,
                    std::optional<double> total_weight)
      : source_(source), levels_(levels), total_weight_(total_weight) {
    const std::uint64_t size = source.ranked.size;
    if (size <= few) {
      std::vector<Element> all = source.fetch({{0, top}}, size, 1);
      has_nan =
          std::any_of(all.begin(), all.end(), [](const Element& one) { return one.rank == top; });
      places = places_among(all, 1);
      return;
    }
    for (std::vector<Cell> cells = guess();;) {
      const Slots slots(cells, bins_for(cells.size(), 0), levels.size());
      TallySums sums = source.weigh(slots);
      ExactTotal sum;
      for (std::uint32_t slot = 0; slot < slots.size(); ++slot)
        sums.cells().for_each_term(0, slot, [&](const Term& term) { sum.add(term); });
      has_nan = sums.cells().count(slots.size() - 1) != 0;
      cells = walk(slots, sums.cells(), sum, {}, {});
      std::vector<Cell> open = cells;
      std::erase_if(open, [](const Cell& cell) { return cell.low == cell.high; });
      if (has_nan || open.empty()) return;
      if (!is_worth_fetching(open)) continue;
      std::vector<Element> fetched = source.fetch(open, size, levels.size());
      std::sort(fetched.begin(), fetched.end());
      walk(slots, sums.cells(), sum, open, fetched);
      return;
    }
  }

  std::vector<WeightedPlace> places;  // Each is one rank wide, unless the source has a NaN.
  bool has_nan = false;
  int unit = 0;      // The exponent of the power of two that weights are measured in.
  double total = 0;  // The total weight, which is near 1 in that unit.

 private:
  using Rank = RankOf<T>;
  using Slots = RankSlots<Rank>;
  using Cell = typename Slots::Cell;
  using Element = typename WeightedSource<T>::Element;
  static constexpr Rank top = Slots::top;

  /// So few elements are quicker to fetch than to weigh.
  static constexpr std::uint64_t few = 1U << 13U;

  [[nodiscard]] bool is_worth_fetching(const std::vector<Cell>& open) const {
    const Call& call = source_.ranked.call;
    // A pass takes about so many elements in the time that the host sorts one. Ranks must agree.
    const std::uint64_t pace = call.device().is_gpu() && !call.has_ranks() ? 8192 : 256;
    std::uint64_t elements = 0;
    for (const Cell& cell : open) elements += cell.count;
    const std::uint64_t slots = open.size() * bins_for(open.size(), 0);
    return elements <= std::min(source_.ranked.size / pace + slots, most_fetched);
  }

  /// A miss costs only a pass. Those over stored data are cheap, and its start tells little.
  std::vector<Cell> guess() {
    constexpr std::uint64_t elements_per_sample = 1024;  // The pilot then costs next to nothing.
    constexpr double uneven_weights = 2;                 // They make a pilot worth less.
    const std::uint64_t size = source_.ranked.size;
    if (!source_.ranked.has_samples) return {{0, top}};
    const std::uint64_t count =
        std::clamp<std::uint64_t>(size / elements_per_sample, 1024, 1U << 14U);
    std::vector<Element> first = source_.fetch({{0, top}}, count, levels_.size());
    if (first.empty()) return {{0, top}};
    std::sort(first.begin(), first.end());
    std::vector<Rank> ranks;
    ranks.reserve(first.size());
    for (const Element& element : first) ranks.push_back(element.rank);
    std::vector<double> shares;
    for (const WeightedPlace& place :
         places_among(first, static_cast<double>(size) / static_cast<double>(count))) {
      const auto before = std::lower_bound(ranks.begin(), ranks.end(), place.low) - ranks.begin();
      shares.push_back(static_cast<double>(before) / static_cast<double>(ranks.size()));
    }
    return RankPilot<Rank>(std::move(ranks), shares, uneven_weights).intervals;
  }

  /// `sum` is the weight of one in every `thinning` elements.
  WeightWalk start_walk(ExactTotal sum, double thinning) {
    if (sum.total().sum.bits == 0)
      fail<InvalidArgument>({"a weighted quantile needs a positive weight, but all are 0"});
    ExactTotal all = sum;
    if (total_weight_) {
      all = {};
      all.add_multiple(1 / thinning, *total_weight_);
    }
    unit = all.total().sum.exponent + 64;
    total = all.nearest(-unit);
    return {levels_, sum, all, unit};
  }

  /// Orders the elements only around the levels. After so many `splits` it sorts, so that no order
  /// takes long.
  static void walk_through(std::span<Element> elements, WeightWalk& walk, int splits = 48) {
    constexpr std::size_t too_few_to_split = 8;
    if (elements.empty() || walk.skip(elements)) return;
    if (elements.size() > too_few_to_split && splits != 0) {
      const std::size_t quarter = elements.size() / 4;
      const auto [least, most] = std::minmax(elements[quarter], elements[3 * quarter]);
      const Element pivot = std::clamp(elements[2 * quarter], least, most);
      std::size_t front = move_to_front(elements, [&](const Element& one) { return one < pivot; });
      if (front != 0) {
        walk_through(elements.first(front), walk, splits - 1);
      } else {
        front = move_to_front(elements, [&](const Element& one) { return !(pivot < one); });
        walk_in_order(elements.first(front), walk);
      }
      return walk_through(elements.subspan(front), walk, splits - 1);
    }
    std::sort(elements.begin(), elements.end());
    walk_in_order(elements, walk);
  }

  static void walk_in_order(std::span<const Element> sorted, WeightWalk& walk) {
    for (std::size_t i = 0; i < sorted.size(); ++i) {
      walk.add(term_of(sorted[i].weight));
      if (i + 1 == sorted.size() || sorted[i] < sorted[i + 1])
        walk.close(sorted[i].rank, sorted[i].rank);
    }
  }

  std::vector<WeightedPlace> places_among(std::span<Element> elements, double thinning) {
    const DefaultArithmetic arithmetic;
    ExactTotal sum;
    for (const Element& element : elements) sum.add(term_of(element.weight));
    WeightWalk walk = start_walk(sum, thinning);
    walk_through(elements, walk);
    return std::move(walk.places);
  }

  /// Sets the places, and returns the slots that hold them. The `fetched` elements stand for the
  /// `open` slots.
  std::vector<Cell> walk(const Slots& slots, const Cells& weights, const ExactTotal& sum,
                         std::span<const Cell> open, std::span<const Element> fetched) {
    const DefaultArithmetic arithmetic;
    WeightWalk walk = start_walk(sum, 1);
    std::vector<Cell> cells;
    for (std::uint32_t slot = 0; slot < slots.size(); ++slot) {
      const std::uint64_t count = weights.count(slot);
      if (count == 0) continue;
      const Cell ranks = slots.ranks_of(slot);
      if (!open.empty() && open.front().low == ranks.low) {
        if (fetched.size() < count) break;
        walk_in_order(fetched.first(count), walk);
        fetched = fetched.subspan(count);
        open = open.subspan(1);
      } else {
        weights.for_each_term(0, slot, [&](const Term& term) { walk.add(term); });
        if (walk.close(ranks.low, ranks.high)) cells.push_back({ranks.low, ranks.high, 0, count});
      }
    }
    if (!open.empty() || !fetched.empty() || walk.places.size() != levels_.size())
      fail<DeviceError>({"the map gave other values in a second pass"});
    places = std::move(walk.places);
    return cells;
  }

  const WeightedSource<T>& source_;
  const std::vector<double>& levels_;
  std::optional<double> total_weight_;
};

}  // namespace clfold::detail
