// Threefry4x32-20, of Salmon, Moraes, Dror and Shaw.
#pragma once

#include <array>
#include <cstdint>

#include "clfold/random/philox.hpp"

namespace clfold {
namespace detail {

struct ThreefryRounds {
  template <class W>
  std::array<W, 4> operator()(const W& c0, const W& c1, const W& c2, const W& c3, const W& k0,
                              const W& k1) const {
    constexpr std::array<std::array<unsigned, 2>, 8> rotations{
        {{10, 26}, {11, 21}, {13, 27}, {23, 5}, {6, 20}, {17, 11}, {25, 10}, {18, 20}}};
    const std::array<W, 5> key{k0, k1, 0U, 0U, k0 ^ k1 ^ 0x1BD11BDAU};
    std::array<W, 4> x{c0 + k0, c1 + k1, c2, c3};
    for (unsigned round = 0; round < 20; ++round) {
      for (unsigned pair = 0; pair < 2; ++pair) {
        W& sum = x[2 * pair];
        W& mixed = x[(pair + round) % 2 == 0 ? 1 : 3];
        const unsigned by = rotations[round % 8][pair];
        sum += mixed;
        mixed = (mixed << by | mixed >> (32 - by)) ^ sum;
      }
      if (round % 4 != 3) continue;
      const unsigned injection = round / 4 + 1;
      for (unsigned i = 0; i < 4; ++i) x[i] += key[(injection + i) % 5] + (i == 3 ? injection : 0);
    }
    return x;
  }
};

}  // namespace detail

/// Threefry4x32-20, which needs no multiplier. The key is (seed, 0), and the counter is Philox's.
struct Threefry {
  std::uint64_t seed = 0;

  [[nodiscard]] detail::CounterStream start(const Value<std::uint64_t>& sample) const {
    return detail::counter_stream(sample, seed);
  }

  template <class Stream>
  static auto next(const Stream& stream, const Value<std::uint64_t>& block) {
    return detail::call("threefry", detail::ThreefryRounds{}, detail::low_word(block),
                        detail::high_word(block), stream[0], stream[1], stream[2], stream[3]);
  }
};

template <>
inline constexpr bool detail::counts_blocks<Threefry> = true;

}  // namespace clfold
