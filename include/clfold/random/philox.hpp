// Philox4x32-10, of Salmon, Moraes, Dror and Shaw.
#pragma once

#include <array>
#include <cstdint>

#include "clfold/ir/ptx_forms.hpp"
#include "clfold/random/generator.hpp"
#include "clfold/trace/call.hpp"

namespace clfold {
namespace detail {

/// NVIDIA's compiler works a round's key out again in every step of a loop, unless that seems to
/// take two instructions.
struct KeptKey {
  static constexpr const char* ptx = ptx_forms::kept_word;

  auto operator()(const Word& key) const { return key; }
};

template <class Holder>
Holder kept(const Holder& key) {
  if constexpr (std::same_as<Holder, Word>) return call("kept_key", KeptKey{}, key);
  return key;
}

inline constexpr std::array<std::uint32_t, 2> philox_factors{0xD2511F53U, 0xCD9E8D57U};
inline constexpr std::array<std::uint32_t, 2> philox_key_steps{0x9E3779B9U, 0xBB67AE85U};

/// The rounds, with each word in the low half of a `Holder`.
template <class Holder>
struct PhiloxRoundsIn {
  std::array<Word, 4> operator()(Holder c0, Holder c1, Holder c2, Holder c3, Holder k0,
                                 Holder k1) const {
    for (int round = 0; round < 10; ++round) {
      const auto a = convert<std::uint64_t>(c0 & 0xFFFFFFFFU) * philox_factors[0];
      const auto b = convert<std::uint64_t>(c2 & 0xFFFFFFFFU) * philox_factors[1];
      c0 = Holder(b >> 32) ^ c1 ^ (round == 0 ? k0 : kept(k0));
      c1 = b;
      c2 = Holder(a >> 32) ^ c3 ^ (round == 0 ? k1 : kept(k1));
      c3 = a;
      k0 += philox_key_steps[0];
      k1 += philox_key_steps[1];
    }
    return {c0, c1, c2, c3};
  }
};

/// The same in the fewest operations, all on 32 bits.
struct NarrowPhiloxRounds {
  std::array<Word, 4> operator()(Word c0, Word c1, Word c2, Word c3, Word k0, Word k1) const {
    const auto high = [](const Word& x, std::uint32_t factor) {
      return operate<Code::multiply_high, std::uint32_t>(x, Word(factor));
    };
    for (int round = 0; round < 10; ++round) {
      const Word first = high(c2, philox_factors[1]) ^ c1 ^ k0;
      const Word third = high(c0, philox_factors[0]) ^ c3 ^ k1;
      c1 = c2 * philox_factors[1];
      c3 = c0 * philox_factors[0];
      c0 = first;
      c2 = third;
      k0 += philox_key_steps[0];
      k1 += philox_key_steps[1];
    }
    return {c0, c1, c2, c3};
  }
};

struct PhiloxRounds : PhiloxRoundsIn<Word> {
  /// A CPU multiplies the low halves of 64-bit lanes, so words that stay there need no shuffles.
  using OnCpu = PhiloxRoundsIn<WideWord>;
  using Interpreted = NarrowPhiloxRounds;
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

template <>
inline constexpr bool detail::counts_blocks<Philox> = true;

}  // namespace clfold
