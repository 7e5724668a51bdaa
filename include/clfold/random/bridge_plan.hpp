// Plans a Brownian bridge, from coarse to fine.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "clfold/random/brownian.hpp"

namespace clfold::detail {

template <Real T>
BridgePlan<T>::BridgePlan(const StepTimes& times, std::uint64_t block) {
  std::vector<double> ends{0};  // And the end of each block.
  for (std::uint64_t first = 0; first < times.count; first += block) {
    const std::uint64_t end = std::min(first + block, times.count);
    ends.push_back(times.given.empty() ? static_cast<double>(end) : times.given[end - 1]);
  }
  const auto split = [&](std::uint32_t first, std::uint32_t end) {
    const double length = ends[end] - ends[first];
    std::uint32_t middle = first + 1;
    while (middle + 1 < end && ends[middle] - ends[first] < ends[end] - ends[middle + 1]) ++middle;
    places.insert(places.end(), {first, middle});
    for (const double part : {ends[middle] - ends[first], ends[end] - ends[middle]})
      shares.push_back(static_cast<T>(square_root(part / length)));
    return middle;
  };
  using Intervals = std::vector<std::array<std::uint32_t, 2>>;
  Intervals open{{0, static_cast<std::uint32_t>(ends.size() - 1)}};
  // Intervals are split in rounds, in each those over half as long as the longest.
  while (places.size() < 2 * (ends.size() - 2)) {
    double longest = 0;
    for (const auto& [first, end] : open)
      longest = std::max(longest, end - first > 1 ? ends[end] - ends[first] : 0);
    Intervals later;
    for (const auto& [first, end] : open) {
      if (end - first == 1) continue;
      if (2 * (ends[end] - ends[first]) <= longest) {
        later.push_back({first, end});
        continue;
      }
      const std::uint32_t middle = split(first, end);
      later.insert(later.end(), {{first, middle}, {middle, end}});
    }
    open.swap(later);
  }
}

CLFOLD_INSTANCE(struct BridgePlan<float>)
CLFOLD_INSTANCE(struct BridgePlan<double>)

}  // namespace clfold::detail
