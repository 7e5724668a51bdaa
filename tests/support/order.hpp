// The canonical order as plain host loops, and data on which the order shows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

namespace test {

template <class T, class Merge>
T pairwise(std::vector<T> values, const Merge& merge) {
  while (values.size() > 1) {
    std::vector<T> next;
    for (std::size_t i = 0; i + 1 < values.size(); i += 2)
      next.push_back(merge(values[i], values[i + 1]));
    if (values.size() % 2 == 1) next.push_back(values.back());
    values.swap(next);
  }
  return values[0];
}

template <class T, class Merge = std::plus<T>>
T canonical(const std::vector<T>& values, const Merge& merge = {}) {
  std::vector<T> lanes;
  for (std::size_t lane = 0; lane < 32 && lane < values.size(); ++lane) {
    std::vector<T> own;
    for (std::size_t i = lane; i < values.size(); i += 32) own.push_back(values[i]);
    lanes.push_back(pairwise(own, merge));
  }
  return pairwise(lanes, merge);
}

/// The prefixes in the canonical order of a scan.
template <class T, class Merge = std::plus<T>>
std::vector<T> canonical_scan(std::vector<T> values, const Merge& merge = {}) {
  std::vector<T> blocks;
  for (std::size_t first = 0; first < values.size(); first += 32) {
    T* row = &values[first];
    const std::size_t count = std::min<std::size_t>(values.size() - first, 32);
    for (std::size_t half = 1; half < 32; half *= 2) {
      for (std::size_t k = 0; k < count; ++k) {
        if ((k & half) != 0) row[k] = merge(row[k / half * half - 1], row[k]);
      }
    }
    T total = row[count - 1];
    if (first != 0) {
      const T base = std::accumulate(blocks.begin() + 1, blocks.end(), blocks[0], merge);
      for (std::size_t k = 0; k < count; ++k) row[k] = merge(base, row[k]);
    }
    for (std::size_t number = first / 32; number % 2 == 1; number /= 2, blocks.pop_back())
      total = merge(blocks.back(), total);
    blocks.push_back(total);
  }
  return values;
}

/// Exact in float, with mixed signs over 61 binades.
template <class T>
std::vector<T> order_data(std::size_t count) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto mantissa = static_cast<int>(((i + 1) * 2654435761U & 0xFFFFFFFFU) >> 8U) - (1 << 23);
    values[i] = static_cast<T>(std::ldexp(mantissa, static_cast<int>(i * 7 % 61) - 54));
  }
  return values;
}

/// Sums of `order_data`, from an independent implementation in Python.
struct KnownSum {
  std::size_t count;
  float in_float;
  double in_double;
  double exact;
};

inline const std::vector<KnownSum> known_sums{
    {1, 0x1.e37790p-34F, 0x1.e377900000000p-34, 0x1.e377900000000p-34},
    {2, -0x1.0d5278p-25F, -0x1.0d52783800000p-25, -0x1.0d52783800000p-25},
    {31, 0x1.805290p+26F, 0x1.80528f8107c93p+26, 0x1.80528f8107c93p+26},
    {32, 0x1.805290p+26F, 0x1.8052909cc4a13p+26, 0x1.8052909cc4a13p+26},
    {33, 0x1.80525ap+26F, 0x1.80525aea22a13p+26, 0x1.80525aea22a13p+26},
    {97, 0x1.1c43a8p+27F, 0x1.1c43a7db99e11p+27, 0x1.1c43a7db99e11p+27},
    {1000, 0x1.f53494p+26F, 0x1.f5348aaa31a40p+26, 0x1.f5348aaa31a42p+26},
    {4097, 0x1.7ac41cp+31F, 0x1.7ac41e93784ecp+31, 0x1.7ac41e93784ebp+31},
    {65537, -0x1.872454p+32F, -0x1.872454ea2b241p+32, -0x1.872454ea2b23fp+32},
    {1000003, -0x1.a62f68p+28F, -0x1.a62f24d8c5d3cp+28, -0x1.a62f24d8c5d53p+28},
};

}  // namespace test
