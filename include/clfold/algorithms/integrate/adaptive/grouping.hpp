// Puts the members of a family that have like parameters side by side. A vector is as slow as its
// hardest lane, and like parameters cost about the same.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "clfold/core/scalar.hpp"

namespace clfold::detail {

/// A rough sort. It is empty if neighbours are alike already.
struct GroupedValues {
  std::vector<std::uint32_t> places;  // Where each value has gone.
  std::vector<char> values;
};

template <class P>
GroupedValues group_values(const char* values, std::size_t count) {
  const auto at = [values](std::size_t i) {
    P value;
    std::memcpy(&value, values + i * sizeof(P), sizeof(P));
    return value;
  };
  // Neighbours count as alike if they rise or fall in runs of this length, but for a few.
  constexpr std::size_t long_run = 64;
  constexpr std::size_t few_turns = 32;
  std::size_t turns = 0;
  for (std::size_t i = 2; i < count; ++i)
    turns += static_cast<std::size_t>((at(i) < at(i - 1)) != (at(i - 1) < at(i - 2)));
  if (turns <= count / long_run + few_turns) return {};

  // Outliers and NaN go to the outer buckets, so a sample is enough to find the range.
  constexpr std::size_t sample_stride = 17;
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (std::size_t i = 0; i < count; i += sample_stride) {
    const auto value = static_cast<double>(at(i));
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  constexpr std::size_t last_bucket = 255;
  const double scale = last_bucket / (high - low);
  const auto bucket = [&](P value) {
    const double place = (static_cast<double>(value) - low) * scale;
    return place > 0 ? static_cast<std::uint32_t>(std::min<double>(place, last_bucket)) : 0;
  };
  std::vector<std::uint32_t> places(count);
  std::array<std::uint32_t, last_bucket + 1> next{};
  for (std::size_t i = 0; i < count; ++i) ++next[places[i] = bucket(at(i))];
  std::uint32_t start = 0;
  for (std::uint32_t& size : next) start += std::exchange(size, start);
  std::vector<char> sorted(count * sizeof(P));
  char* out = sorted.data();
  for (std::uint32_t& place : places) {
    place = next[place]++;
    std::memcpy(out + place * sizeof(P), values, sizeof(P));
    values += sizeof(P);
  }
  return {std::move(places), std::move(sorted)};
}

/// For values of `T`, or of an integer `type`.
template <class T>
GroupedValues grouping_of(Type type, const char* values, std::size_t count) {
  if (is_real(type)) return group_values<T>(values, count);
  constexpr std::array by_type{&group_values<std::int8_t>,  &group_values<std::uint8_t>,
                               &group_values<std::int16_t>, &group_values<std::uint16_t>,
                               &group_values<std::int32_t>, &group_values<std::uint32_t>,
                               &group_values<std::int64_t>, &group_values<std::uint64_t>};
  return by_type[static_cast<std::size_t>(type)](values, count);
}

}  // namespace clfold::detail
