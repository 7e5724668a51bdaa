// Guesses from a few elements where the quantiles of all of them lie.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/selection/slots.hpp"
#include "clfold/core/quickselect.hpp"

namespace clfold::detail {

template <class Rank>
struct RankPilot {
  /// `shares` rise, and say how many of all elements lie below each one that is sought. An interval
  /// misses it once in 10^5 calls. `spread` widens them where the shares are guesses too.
  RankPilot(std::vector<Rank> ranks, const std::vector<double>& shares, double spread = 1) {
    constexpr double deviations = 4.5;  // Of a binomial count, for that chance of a miss.
    constexpr double tail_margin = 12;  // Near the ends, the count is far from normal.
    const std::uint64_t size = ranks.size();
    std::vector<std::uint64_t> ends;  // Of each interval, as places in the pilot that count from 1.
    for (const double share : shares) {
      const double middle = share * static_cast<double>(size);
      const double reach = spread * deviations * std::sqrt(middle * (1 - share)) + tail_margin;
      const auto low = static_cast<std::uint64_t>(std::max(middle - reach, 0.0));
      const auto high = std::min(static_cast<std::uint64_t>(middle + reach), size + 1);
      if (ends.empty() || low > ends.back()) ends.insert(ends.end(), {low, high});
      ends.back() = std::max(ends.back(), high);
    }
    ranks.insert(ranks.end(), {0, RankSlots<Rank>::top});
    partition_at<Rank>(ranks, ends);
    for (std::size_t i = 0; i < ends.size(); i += 2) {
      covered += ends[i + 1] - ends[i];
      if (intervals.empty() || ranks[ends[i]] > intervals.back().high)
        intervals.push_back({ranks[ends[i]]});
      intervals.back().high = ranks[ends[i + 1]];
    }
  }

  std::vector<typename RankSlots<Rank>::Cell> intervals;
  std::uint64_t covered = 0;  // The pilot's elements in them.
};

}  // namespace clfold::detail
