// A division of all ranks into slots, which is fine only where something is sought.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "clfold/inputs/table.hpp"

namespace clfold::detail {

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

  /// The intervals rise, and do not overlap. `bins` is a power of two.
  RankSlots(const std::vector<Cell>& intervals, std::uint32_t bins)
      : bins_(bins),
        count_(intervals.size()),
        lows_(std::bit_ceil(count_), top),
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

  [[nodiscard]] Found find(const Value<Rank>& rank, const std::vector<Rank>& details) const {
    Found found{constant(0), lows_[0], details[0]};
    constexpr std::size_t few = 4;  // Comparing with each is then quicker than a search in tables.
    if (lows_.size() <= few) {
      for (std::uint32_t i = 1; i < lows_.size(); ++i) {
        found = select(rank >= lows_[i], Found{constant(i), lows_[i], details[i]}, found);
      }
      return found;
    }
    const Table<Rank> lows(lows_);
    for (auto step = static_cast<std::uint32_t>(lows_.size() / 2); step != 0; step /= 2) {
      const Value<std::uint32_t> next = found.number + constant(step);
      found.number = select(rank >= lows[next], next, found.number);
    }
    return {found.number, lows[found.number], Table<Rank>(details)[found.number]};
  }

  std::uint32_t bins_;
  std::size_t count_;
  std::vector<Rank> lows_;  // These three have a power of two of entries, so that programs are few.
  std::vector<Rank> widths_;
  std::vector<Rank> shifts_;
};

}  // namespace clfold::detail
