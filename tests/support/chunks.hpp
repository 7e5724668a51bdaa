// Cuts data into chunks and compares results, for the tests of accumulators.
#pragma once

#include <algorithm>
#include <cstddef>
#include <random>
#include <span>
#include <tuple>
#include <vector>

#include "support/test.hpp"

namespace test {

/// Calls `add(first, count)` for chunks of all scales up to `longest`, of which some are empty.
template <class Add>
void in_chunks(std::size_t total, std::size_t longest, unsigned seed, const Add& add) {
  std::mt19937 random(seed);
  for (std::size_t first = 0; first < total;) {
    const std::size_t scale = longest >> (random() % 2 == 0 ? 0 : random() % 20);
    const std::size_t count = std::min<std::size_t>(random() % (scale + 2), total - first);
    add(first, count);
    first += count;
  }
}

template <class T>
std::span<const T> part(const std::vector<T>& all, std::size_t first, std::size_t count) {
  return std::span(all).subspan(first, count);
}

template <class T>
void check_same(const clfold::Statistics<T>& a, const clfold::Statistics<T>& b) {
  CHECK(a.count == b.count);
  CHECK(bits(a.mean) == bits(b.mean));
  CHECK(bits(a.variance) == bits(b.variance));
}

inline void check_same(const clfold::Counts& a, const clfold::Counts& b) {
  CHECK(a.bins == b.bins);
  CHECK(a.edges == b.edges);
  CHECK(std::tie(a.below, a.above, a.nan) == std::tie(b.below, b.above, b.nan));
}

}  // namespace test
