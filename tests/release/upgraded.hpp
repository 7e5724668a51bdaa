// The jobs of release 1.0 that are refused now or mean something else, after the upgrade steps of
// CHANGELOG.md. Each must give the pinned bits, and resume the pinned checkpoint.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "support.hpp"

namespace release {

inline std::vector<Job> upgraded_jobs() {
  const Table table{std::vector{10.0F, 20.0F, 40.0F, 80.0F}};
  const auto integers = [](auto i) {
    const auto j = cast<int>(i) - 2500;
    return std::tuple{
        j / 7 + select(j / 100 == 0, j, j % (j / 100)), (~j << 3 | j >> 2) ^ cast<std::int8_t>(i),
        popcount(i) + select(i % 5 == 0, 0, max(i, 9) / (i % 5)), cast<std::int16_t>(j * 40.5F)};
  };
  const auto hashes = [](auto i) {
    const auto word = cast<std::uint64_t>(i);
    const auto mixed = (i - 3) * 0xBF58476D1CE4E5B9;
    const auto chain = loop(9, word, [](auto, auto h) { return h * 1664525 - 12345; });
    return std::tuple{mixed * 0x1p-64, (mixed ^ mixed >> 29) % 1000, ((word - 1) ^ word << 40) / 3,
                      wrap(i - 1, 8), chain * 0x1p-64};
  };
  return {job<Sum<std::int64_t>>("integers", indices(size), integers),
          job<Sum<double>>("index-hashes", indices(size), hashes),
          job<Sum<float>>("table", indices(size), [=](auto i) { return table[min(i / 900, 3)]; }),
          job<Sum<float>>("guarded-difference", indices(size),
                          [=](auto i) { return select(i > 0, table[clamp(i - 1, 0, 3)], 0); })};
}

}  // namespace release
