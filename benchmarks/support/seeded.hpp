// Sizes and data that a seed fixes on every platform.
#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

namespace speed {

/// Starts on a cache line, as a Buffer does, so that no load of a peer straddles two.
template <class T>
using Aligned = std::vector<T, boost::alignment::aligned_allocator<T, 64>>;

/// The output of SplitMix64 at `position`.
inline std::uint64_t seeded_bits(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t z = seed + (position + 1) * 0x9E3779B97F4A7C15U;
  z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9U;
  z = (z ^ (z >> 27U)) * 0x94D049BB133111EBU;
  return z ^ (z >> 31U);
}

/// In [0, 1), with all the digits of T.
template <class T>
T seeded_uniform(std::uint64_t seed, std::uint64_t position) {
  constexpr unsigned digits = std::numeric_limits<T>::digits;
  const auto whole = static_cast<std::int64_t>(seeded_bits(seed, position) >> (64 - digits));
  return static_cast<T>(whole) / static_cast<T>(std::uint64_t{1} << digits);
}

template <class T>
Aligned<T> seeded_values(std::uint64_t seed, std::size_t size) {
  Aligned<T> values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = seeded_uniform<T>(seed, i);
  return values;
}

/// Log-uniform from 10^decade to below 10^(decade + 1). Each type has a size of its own.
template <class T>
std::size_t seeded_size(std::uint64_t seed, unsigned decade) {
  const auto fraction = seeded_uniform<double>(seed, 16 * decade + sizeof(T));
  return static_cast<std::size_t>(std::pow(10.0, decade + fraction));
}

}  // namespace speed
