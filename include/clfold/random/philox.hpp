// Philox4x32-10, of Salmon, Moraes, Dror and Shaw.
#pragma once

#include <array>
#include <cstdint>

#include "clfold/random/generator.hpp"
#include "clfold/trace/call.hpp"

namespace clfold {
namespace detail {

struct PhiloxRounds {
  std::array<Word, 4> operator()(Word c0, Word c1, Word c2, Word c3, Word k0, Word k1) const {
    for (int round = 0; round < 10; ++round) {
      const WideWord a = WideWord(c0) * 0xD2511F53U;
      const WideWord b = WideWord(c2) * 0xCD9E8D57U;
      c0 = high_word(b) ^ c1 ^ k0;
      c1 = low_word(b);
      c2 = high_word(a) ^ c3 ^ k1;
      c3 = low_word(a);
      k0 += 0x9E3779B9U;
      k1 += 0xBB67AE85U;
    }
    return {c0, c1, c2, c3};
  }
};

/// The stream of a counter-based generator: the sample's two words, then the seed's.
using CounterStream = std::array<Word, 4>;

inline CounterStream counter_stream(const WideWord& sample, std::uint64_t seed) {
  return {low_word(sample), high_word(sample), low_word(seed), high_word(seed)};
}

}  // namespace detail

/// Philox4x32-10. The key is the seed, and the counter is (block, sample), each low word first.
/// These are cuRAND's words for `curand_init(seed, sample, 0)`.
struct Philox {
  std::uint64_t seed = 0;

  [[nodiscard]] detail::CounterStream start(const Value<std::uint64_t>& sample) const {
    return detail::counter_stream(sample, seed);
  }

  template <class Stream>
  static auto next(const Stream& stream, const Value<std::uint64_t>& block) {
    return detail::call("philox", detail::PhiloxRounds{}, detail::low_word(block),
                        detail::high_word(block), stream[0], stream[1], stream[2], stream[3]);
  }
};

}  // namespace clfold
