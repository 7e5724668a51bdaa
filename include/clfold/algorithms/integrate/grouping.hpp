// Puts the members of a family that have like parameters side by side.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "clfold/core/scalar.hpp"

namespace clfold::detail {

/// Where each value goes in a rough sort, or nothing if neighbours are alike already. A vector is
/// as slow as its hardest lane, and like parameters cost about the same.
template <class P>
std::vector<std::uint32_t> grouped_places(std::span<const P> values) {
  std::size_t turns = 0;
  for (std::size_t i = 2; i < values.size(); ++i) {
    turns +=
        static_cast<std::size_t>((values[i] < values[i - 1]) != (values[i - 1] < values[i - 2]));
  }
  if (turns <= values.size() / 64 + 32) return {};

  // Outliers and NaN go to the outer buckets, so a sample is enough to find the range.
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (std::size_t i = 0; i < values.size(); i += 17) {
    const auto value = static_cast<double>(values[i]);
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  constexpr std::size_t last = 255;
  const double scale = last / (high - low);
  const auto bucket = [&](P value) {
    const double place = (static_cast<double>(value) - low) * scale;
    return place > 0 ? static_cast<std::uint32_t>(std::min<double>(place, last)) : 0;
  };
  std::vector<std::uint32_t> places(values.size());
  std::array<std::uint32_t, last + 1> next{};
  for (std::size_t i = 0; i < values.size(); ++i) ++next[places[i] = bucket(values[i])];
  std::uint32_t start = 0;
  for (std::uint32_t& count : next) start += std::exchange(count, start);
  for (std::uint32_t& place : places) place = next[place]++;
  return places;
}

}  // namespace clfold::detail
