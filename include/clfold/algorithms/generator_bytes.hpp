// Statistics of a generator's bytes, computed on the device.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string>

#include "clfold/algorithms/generator_bits.hpp"
#include "clfold/algorithms/histogram.hpp"
#include "clfold/algorithms/reduce.hpp"

namespace clfold {

/// The result of `test_bytes`. The first five statistics are defined as in Walker's `ent`.
struct ByteTest {
  std::uint64_t bytes = 0;  ///< How many were looked at.
  double entropy = 0;       ///< In bits per byte.
  double chi_square = 0;
  double chi_square_p = 0;  ///< The chance that fair bytes exceed it.
  double mean = 0;
  double pi = 0;
  double serial_correlation = 0;
  double stream_correlation = 0;  ///< Between the same bytes of neighbouring streams; NaN for one.
  Verdict verdict = Verdict::fail;
  std::string reason{};  ///< Why it did not pass.
};

namespace detail {

/// Word 0 of every stream, then word 1 of every stream, and so on.
template <class G>
Buffer<std::uint32_t> interleaved_words(const G& generator, const Streams& streams,
                                        const Device& on) {
  Buffer<std::uint32_t> words(on, streams.count * streams.words);
  Transform<std::uint32_t>{on}(samples(streams.count, generator), [&](auto& rng) {
    return loop(streams.words, convert<std::uint32_t>(rng.index()), [&](auto /*step*/, auto at) {
      scatter(BufferAccess::array(words), at, rng.bits());
      return at + streams.count;
    });
  });
  return words;
}

/// Pearson's coefficient from the count and the sums of a, b, aa, bb and ab.
CLFOLD_FUNCTION double correlation(const std::array<std::uint64_t, 6>& sums);

/// The sums that `correlation` takes, over bytes `distance` apart whose position is `kept`.
template <class Byte, class Keep>
std::array<std::uint64_t, 6> pair_sums(const Buffer<Byte>& bytes, std::size_t distance,
                                       const Keep& kept) {
  const std::size_t count = bytes.size() - distance;
  return Sum<std::uint64_t>{bytes.device()}(
      zip(bytes.slice(0, count), bytes.slice(distance, count), indices(count)),
      [&](auto a, auto b, auto i) {
        const auto one = cast<int>(kept(cast<std::uint32_t>(i)));
        return std::array{one, one * a, one * b, one * a * a, one * b * b, one * a * b};
      });
}

CLFOLD_FUNCTION void describe_counts(ByteTest& test, const std::vector<std::uint64_t>& counts);
CLFOLD_FUNCTION void judge_bytes(ByteTest& test, bool several_streams);

}  // namespace detail

/// Judges the bytes of the interleaved streams, each word low byte first. It looks at the first
/// 64 MiB at most.
template <Generator G>
ByteTest test_bytes(const G& generator, Streams streams, const Device& on = device()) {
  detail::check_streams(streams);
  constexpr std::uint64_t most_words = 1U << 24U;
  streams.count = std::min(streams.count, most_words);
  streams.words = std::min(streams.words, most_words / streams.count);
  using Byte = std::conditional_t<Generator<G>, std::uint8_t, G>;  // Compiled only when called.
  const auto bytes =
      Buffer<Byte>::adopt(on, detail::interleaved_words(generator, streams, on).handle());
  ByteTest test{.bytes = bytes.size()};
  detail::describe_counts(test, Histogram<float>{on}(bytes, {256, 0, 256}).bins);

  // Six bytes make a point with two 24-bit coordinates.
  const std::size_t points = bytes.size() / 6;
  const std::uint64_t hits = Sum<std::uint64_t>{on}(indices(points), [&](auto i) {
    const auto square = [&](int first) {
      const auto at = i * 6 + first;
      const auto coordinate =
          cast<std::uint64_t>(bytes[at] << 16 | bytes[at + 1] << 8 | bytes[at + 2]);
      return coordinate * coordinate;
    };
    return square(0) + square(3) <= std::uint64_t{0xFFFFFF} * 0xFFFFFF;
  });
  test.pi = 4 * static_cast<double>(hits) / static_cast<double>(points);

  // One program serves both kinds of pair: a period beyond the last word keeps them all.
  const auto sums_of = [&](std::size_t distance, std::uint32_t period) {
    return detail::pair_sums(bytes, distance, [=](auto i) {
      return (i >> 2) % Value<std::uint32_t>(period) != period - 1;
    });
  };
  std::array<std::uint64_t, 6> serial = sums_of(1, 2 * most_words);
  const std::uint64_t last = bytes.slice(bytes.size() - 1, 1).to_vector()[0];
  const std::uint64_t first = bytes.slice(0, 1).to_vector()[0];
  const std::array<std::uint64_t, 6> closing{1,           last,          first,
                                             last * last, first * first, last * first};
  for (std::size_t k = 0; k < serial.size(); ++k) serial[k] += closing[k];
  test.serial_correlation = detail::correlation(serial);
  test.stream_correlation =
      detail::correlation(sums_of(4, static_cast<std::uint32_t>(streams.count)));
  detail::judge_bytes(test, streams.count > 1);
  return test;
}

/// Passes the words of streams `first` to `first + streams.count - 1` to `use`, interleaved, until
/// it returns false. Runs on the host.
template <Generator G, std::predicate<std::uint32_t> Use>
void for_each_word(const G& generator, const Streams& streams, std::uint64_t first, Use use) {
  detail::check_streams(streams);
  std::vector<detail::WordStream<G>> open;
  open.reserve(streams.count);
  for (std::uint64_t i = 0; i < streams.count; ++i) {
    open.emplace_back(generator, detail::start_stream(generator, first + i));
  }
  for (std::uint64_t word = 0; word < streams.words; ++word) {
    for (auto& stream : open) {
      if (!use(detail::number_of(stream.take()))) return;
    }
  }
}

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/generator_bytes_inl.hpp"
#endif
