// The definitions for generator_bits.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "clfold/algorithms/generator_bits.hpp"
#include "clfold/math/chi_square.hpp"

namespace clfold::detail {

CLFOLD_FUNCTION void check_streams(const Streams& streams) {
  if (streams.count == 0 || streams.count > 1U << 28U) {
    fail<InvalidArgument>({"the number of streams must be from 1 to 2^28, not ", streams.count});
  }
  if (streams.words == 0 || streams.words > std::uint64_t{1} << 48U) {
    fail<InvalidArgument>({"the words in a stream must be from 1 to 2^48, not ", streams.words});
  }
}

inline double bit_entropy(double mean) {
  if (!(mean > 0 && mean < 1)) return 0;
  return -mean * std::log2(mean) - (1 - mean) * std::log2(1 - mean);
}

/// The fewest words at which fair bits reach the entropy in every stream, 999 times in 1,000.
inline std::uint64_t words_needed(std::uint64_t streams) {
  constexpr double allowed_bias = 0.005887;  // Where the entropy is 0.9999.
  double deviations = 3;
  while (static_cast<double>(streams) * std::erfc(deviations / std::numbers::sqrt2) > 0.001)
    deviations += 0.01;
  return static_cast<std::uint64_t>(std::pow(deviations / (2 * allowed_bias), 2) / 32) + 1;
}

CLFOLD_FUNCTION void judge_bits(BitTest& test, std::uint64_t words) {
  const double bits = 32 * static_cast<double>(words);
  const auto count = static_cast<double>(test.ones.size());
  double sum = 0;
  double squares = 0;
  test.least_entropy = test.least_mean = 1;
  for (const std::uint64_t ones : test.ones) {
    const double mean = static_cast<double>(ones) / bits;
    const double deviations = (2 * mean - 1) * std::sqrt(bits);
    test.least_mean = std::min(test.least_mean, mean);
    test.least_entropy = std::min(test.least_entropy, bit_entropy(mean));
    sum += deviations;
    squares += deviations * deviations;
  }
  test.compression = 100 * (1 - test.least_entropy);
  test.spread = squares / count;
  test.words_needed = words_needed(test.ones.size());
  const bool is_short = words < test.words_needed;
  const double around_half = chi_square_above(squares, count);
  // Streams that all share one count may still be a plausible distance from a half.
  const double around_mean =
      count > 1 ? chi_square_above(squares - sum * sum / count, count - 1) : 0.5;
  // A few short streams often have exactly the expected count.
  const bool may_be_even = is_short && count < 8 && std::min(around_half, around_mean) > 1e-6;
  test.verdict = Verdict::fail;
  if (test.least_entropy < 0.9999 && (!is_short || around_half < 1e-6)) {
    test.reason = "the entropy is below 0.9999";
  } else if (!may_be_even && (is_improbable(around_half) || is_improbable(around_mean))) {
    test.reason = "the counts of ones do not spread as those of fair bits do";
  } else if (is_short) {
    test.verdict = Verdict::too_short;
    test.reason =
        cat({"the streams are too short to judge; they need ", test.words_needed, " words each"});
  } else {
    test.verdict = Verdict::pass;
  }
}

}  // namespace clfold::detail
