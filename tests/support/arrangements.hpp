// Seeded data in the arrangements that trouble sorts and selections.
#pragma once

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "support/test.hpp"

namespace test {

inline const std::array<clfold::Options, 2> both_shapes{
    {{.launch = {.shape = clfold::Shape::cpu}}, {.launch = {.shape = clfold::Shape::gpu}}}};

/// Random bits that are no NaN; then the same sorted, reversed, of few values, and all equal.
template <class T>
std::vector<std::vector<T>> arrangements(std::size_t count) {
  std::mt19937_64 random(count);
  std::vector<T> values(count);
  for (T& value : values) {
    const std::uint64_t word = random();
    std::memcpy(&value, &word, sizeof value);
    if (std::isnan(static_cast<double>(value))) value = 1;
  }
  std::vector all(5, values);
  std::sort(all[1].begin(), all[1].end());
  all[2].assign(all[1].rbegin(), all[1].rend());
  for (T& value : all[3]) value = values[random() % 5 % count];
  all[4].assign(count, values[0]);
  return all;
}

/// The places of `values` in their stable order.
template <class T, class Before = std::less<T>>
std::vector<std::uint64_t> stable_order(const std::vector<T>& values, Before before = {}) {
  std::vector<std::uint64_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const T* data = values.data();
  std::sort(order.data(), order.data() + order.size(), [&](std::uint64_t a, std::uint64_t b) {
    return before(data[a], data[b]) || (!before(data[b], data[a]) && a < b);
  });
  return order;
}

/// A loop in a loop, of which each sample takes its own number of steps.
inline constexpr auto uneven_walk = [](auto& rng) {
  using clfold::cast;
  return clfold::loop(2, 0.F, [&](auto /*step*/, auto outer) {
    return clfold::loop(cast<int>(rng.uniform() * 3) + 1, outer,
                        [&](auto /*turn*/, auto at) { return at + rng.uniform(); });
  });
};

}  // namespace test
