// A division of all ranks into slots, which is fine only where something is sought.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "clfold/inputs/table.hpp"
#include "clfold/trace/region.hpp"

namespace clfold::detail {

/// The host takes no more elements than these, where a further count could spare it.
inline constexpr std::uint64_t most_fetched = 1U << 20U;

/// For each interval of a pass. The `expected` elements should leave well under `most_fetched` in a
/// slot.
inline std::uint32_t bins_for(std::uint64_t intervals, std::uint64_t expected) {
  constexpr std::uint64_t local_slots = 8192;      // They fit a GPU's local memory,
  constexpr std::uint64_t few_intervals = 32;      // and are enough for so many.
  constexpr std::uint64_t most_slots = 1U << 21U;  // The host reads each of them.
  const std::uint64_t usual =
      intervals <= few_intervals ? std::min<std::uint64_t>(local_slots / intervals, 2048) : 1024;
  const std::uint64_t bins =
      std::min(std::max(usual, expected / (most_fetched / 8)), most_slots / intervals);
  return static_cast<std::uint32_t>(std::bit_floor(std::max<std::uint64_t>(bins, 2)));
}

/// Slot 0 has the ranks below the first interval. Each interval then has `bins` equal slots, and
/// one for the gap after it. The top rank has the last slot to itself.
template <class Rank>
class RankSlots {
 public:
  static constexpr Rank top = ~Rank{0};

  /// The ranks from `low` to `high`, both included, and the elements below them and among them.
  struct Cell {
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    std::uint64_t before = 0;
    std::uint64_t count = 0;
  };

  /// The intervals rise, and do not overlap. `bins` is a power of two. All slots of one `capacity`
  /// have the same trace, unless they have more intervals than that.
  RankSlots(const std::vector<Cell>& intervals, std::uint32_t bins, std::size_t capacity)
      : bins_(bins),
        count_(intervals.size()),
        lows_(entries_for(std::max(count_, capacity)), top),
        widths_(lows_.size()),
        shifts_(lows_.size()) {
    for (std::size_t i = 0; i < count_; ++i) {
      lows_[i] = static_cast<Rank>(intervals[i].low);
      widths_[i] = static_cast<Rank>(intervals[i].high - intervals[i].low);
      shifts_[i] = static_cast<Rank>(std::bit_width(widths_[i] / bins));
    }
  }

  [[nodiscard]] std::uint32_t size() const {
    return static_cast<std::uint32_t>(count_) * (bins_ + 1) + 2;
  }

  [[nodiscard]] Value<std::uint32_t> slot(const Value<Rank>& rank) const {
    const Found found = find(rank, shifts_);
    const Value<Rank> bin = min((rank - found.low) >> found.detail, Rank{bins_});
    const Value<std::uint32_t> inside =
        found.number * (bins_ + 1) + convert<std::uint32_t>(bin) + 1U;
    return select(rank == constant(top), size() - 1, select(rank < lows_[0], 0U, inside));
  }

  [[nodiscard]] Mask is_in_interval(const Value<Rank>& rank) const {
    const Found found = find(rank, widths_);
    return (rank - found.low <= found.detail) & (rank != constant(top));
  }

  /// The ranks of a slot that has any.
  [[nodiscard]] Cell ranks_of(std::uint32_t slot) const {
    if (slot == 0) return {0, lows_[0] - Rank{1}};
    if (slot + 1 == size()) return {top, top};
    const std::size_t i = (slot - 1) / (bins_ + 1);
    const Rank bin = (slot - 1) % (bins_ + 1);
    const Rank last = (i + 1 < count_ ? lows_[i + 1] : top) - 1;
    const Rank low = lows_[i] + (bin << shifts_[i]);
    return {low,
            bin == bins_ ? last : low + std::min<Rank>((Rank{1} << shifts_[i]) - 1, last - low)};
  }

 private:
  /// Of the last interval that starts at or below a rank, or the first.
  struct Found {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
    Value<std::uint32_t> number;
    Value<Rank> low;
    Value<Rank> detail;
  };

  /// Comparing with so many intervals is quicker than a search in tables.
  static constexpr std::uint32_t few = 4;

  /// Unused entries cost next to nothing, so few sizes serve all calls.
  static std::size_t entries_for(std::size_t intervals) {
    constexpr std::size_t least_table = 32;
    return intervals == 1     ? 1
           : intervals <= few ? few
                              : std::bit_ceil(std::max(intervals, least_table));
  }

  /// Branches that all lanes take alike skip the work for intervals that are not there.
  [[nodiscard]] Found find(const Value<Rank>& rank, const std::vector<Rank>& details) const {
    Found first{constant(0), lows_[0], details[0]};
    if (lows_.size() == 1) return first;
    Variable<std::uint32_t> number(first.number);
    Variable<Rank> low(first.low);
    Variable<Rank> detail(first.detail);
    const auto take = [&](const Found& found) {
      number.set(found.number);
      low.set(found.low);
      detail.set(found.detail);
    };
    const auto taken = [&] { return Found{number.get(), low.get(), detail.get()}; };
    for (std::uint32_t from = 1; from < few; from *= 2) {
      when(count_ > from && count_ <= few, [&] {
        Found found = taken();
        for (std::uint32_t i = from; i < 2 * from; ++i)
          found = select(rank >= lows_[i], Found{constant(i), lows_[i], details[i]}, found);
        take(found);
      });
    }
    if (lows_.size() > few) when(count_ > few, [&] { take(search(rank, details)); });
    return taken();
  }

  [[nodiscard]] Found search(const Value<Rank>& rank, const std::vector<Rank>& details) const {
    const Table<Rank> lows(lows_);
    const auto entries = static_cast<std::uint32_t>(lows_.size());
    // The first step needs no look-up.
    const auto middle = static_cast<std::uint32_t>(std::bit_ceil(count_) / 2);
    Variable<std::uint32_t> number(select(rank >= lows_[middle], middle, 0U));
    for (std::uint32_t step = entries / 4; step != 0; step /= 2) {
      const auto halve = [&] {
        const Value<std::uint32_t> known = within(number.get(), Range::below(entries - step));
        const Value<std::uint32_t> next = known + constant(step);
        number.set(select(rank >= lows[next], next, known));
      };
      if (step >= few) {
        when(step < middle, halve);
      } else {
        halve();
      }
    }
    const Value<std::uint32_t> found = within(number.get(), Range::below(entries));
    return {found, lows[found], Table<Rank>(details)[found]};
  }

  std::uint32_t bins_;
  std::size_t count_;
  std::vector<Rank> lows_;  // These three have a power of two of entries, so that programs are few.
  std::vector<Rank> widths_;
  std::vector<Rank> shifts_;
};

}  // namespace clfold::detail
