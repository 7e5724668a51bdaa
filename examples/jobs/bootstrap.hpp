// A bootstrap of a mean, and a permutation test of paired differences. No resample is stored.
#pragma once

#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

namespace resampling {

using namespace clfold;

/// The means of `count` resamples, drawn with replacement.
inline Buffer<float> bootstrap_means(const Table<float>& data, std::uint64_t count) {
  return Transform<float>{}(samples(count, Philox{1}), [&](auto& rng) {
    const auto draw = [&](auto /*j*/) { return data[rng.below(data.size())]; };
    return Sum<float>::over(data.size(), draw) / data.size();
  });
}

/// Swapping the members of a pair flips the sign of its difference. The two-sided p-value is the
/// share of random flips whose sum is as far from 0 as the one that was seen.
inline Estimate<float> paired_p_value(std::vector<float> differences, std::uint64_t count) {
  const double seen = std::accumulate(differences.begin(), differences.end(), 0.0);
  constexpr int bits = 32;  // One random word flips this many.
  const auto words = (differences.size() + bits - 1) / bits;
  differences.resize(words * bits);
  const Table table(differences);
  return MonteCarlo<float>{}(samples(count, Philox{2}), [&](auto& rng) {
    const auto flipped = loop(words, 0.F, [&](auto word, auto sum) {
      const auto flips = rng.bits();
      Value<float> part = 0;
      for (int bit = 0; bit < bits; ++bit)
        part = select((flips & constant(1U << bit)) != 0,
                      part + table[word * constant(bits) + constant(bit)], part);
      return sum + part;
    });
    // The margin keeps a tie from being lost to rounding.
    return abs(seen - 2 * flipped) >= std::fabs(seen) * (1 - 1e-5);
  });
}

}  // namespace resampling
