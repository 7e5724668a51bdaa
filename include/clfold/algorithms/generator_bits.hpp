// Judges parallel random streams by their counts of one bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/algorithms/transform.hpp"
#include "clfold/inputs/samples.hpp"
#include "clfold/kernel/kernel.hpp"
#include "clfold/math/chi_square.hpp"

namespace clfold {

/// The first `words` 32-bit words of each of the first `count` streams.
struct Streams {
  std::uint64_t count = 0;
  std::uint64_t words = 0;
};

enum class Verdict {
  pass,
  fail,
  too_short,  ///< Nothing failed, but streams this short often miss the entropy by chance.
};

/// The result of `test_bits`.
struct BitTest {
  double least_entropy = 0;  ///< In bits per bit.
  double least_mean = 0;
  double compression = 0;  ///< The percentage that could be saved on the worst stream.
  double spread = 0;       ///< The counts' mean square deviation over that of fair bits; near 1.
  std::uint64_t words_needed = 0;  ///< The shortest streams that can be judged.
  Verdict verdict = Verdict::fail;
  std::string reason{};               ///< Why it did not pass.
  std::vector<std::uint64_t> ones{};  ///< For each stream.
};

namespace detail {

/// A sound generator is this far out in either tail once in a million runs.
inline bool is_suspect(double tail) { return !(tail > 1e-6 && tail < 1 - 1e-6); }

inline void check_streams(const Streams& streams) {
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

inline void judge(BitTest& test, std::uint64_t words) {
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
  } else if (!may_be_even && (is_suspect(around_half) || is_suspect(around_mean))) {
    test.reason = "the counts of ones do not spread as those of fair bits do";
  } else if (is_short) {
    test.verdict = Verdict::too_short;
    test.reason =
        cat({"the streams are too short to judge; they need ", test.words_needed, " words each"});
  } else {
    test.verdict = Verdict::pass;
  }
}

}  // namespace detail

/// Counts the one bits of each stream on `on`, and judges their entropy and their spread.
template <Generator G>
BitTest test_bits(const G& generator, const Streams& streams, const Device& on = device()) {
  detail::check_streams(streams);
  const auto count_ones = [&](auto& rng) {
    return loop(streams.words, std::uint64_t{0},
                [&](auto /*step*/, auto ones) { return ones + popcount(rng.bits()); });
  };
  BitTest test{
      .ones =
          Transform<std::uint64_t>{on}(samples(streams.count, generator), count_ones).to_vector()};
  detail::judge(test, streams.words);
  return test;
}

/// The same for a kernel `(ulong n, long seed1, long seed2, __global TYPE1* ones)` that counts the
/// one bits in the first `n` words of stream `get_global_id(0)`.
template <Scalar T, int N>
BitTest test_bits(const Kernel<T, N>& kernel, const Streams& streams, std::int64_t seed1,
                  std::int64_t seed2) {
  detail::check_streams(streams);
  constexpr int digits = std::numeric_limits<T>::digits;
  if (std::bit_width(32 * streams.words) > digits) {
    detail::fail<InvalidArgument>({detail::name_of(detail::type_of<T>),
                                   " is too narrow for a count of up to ", 32 * streams.words,
                                   " bits"});
  }
  const Buffer<T> counts(kernel.device(), streams.count);
  kernel(streams.count, streams.words, seed1, seed2, counts);
  BitTest test;
  for (const T ones : counts.to_vector()) test.ones.push_back(cast<std::uint64_t>(ones));
  detail::judge(test, streams.words);
  return test;
}

}  // namespace clfold
