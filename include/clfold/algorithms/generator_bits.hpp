// Judges parallel random streams by their counts of one bits.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/algorithms/transform.hpp"
#include "clfold/inputs/samples.hpp"
#include "clfold/kernel/kernel.hpp"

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

CLFOLD_FUNCTION void check_streams(const Streams& streams);

/// Fills in all but `ones`.
CLFOLD_FUNCTION void judge_bits(BitTest& test, std::uint64_t words);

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
  detail::judge_bits(test, streams.words);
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
  detail::judge_bits(test, streams.words);
  return test;
}

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/generator_bits_inl.hpp"
#endif
