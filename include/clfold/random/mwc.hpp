// Marsaglia's multiply-with-carry generator.
#pragma once

#include <array>
#include <cstdint>

#include "clfold/random/philox.hpp"

namespace clfold {

/// Two 16-bit multiply-with-carry generators, with a period near 2^59. It is quick, but weaker
/// than `Philox`.
struct Mwc {
  using State = std::array<Value<std::uint32_t>, 2>;  ///< z and w.

  std::uint64_t seed = 0;

  [[nodiscard]] State start(const Value<std::uint64_t>& sample) const {
    // A block that no Philox stream reaches, so the two share nothing under one seed.
    const auto hash = Philox::next(Philox{seed}.start(sample), constant(~std::uint64_t{0}));
    return {live_state(hash[0], z_multiplier), live_state(hash[1], w_multiplier)};
  }

  static Value<std::uint32_t> next(State& state, const Value<std::uint64_t>& /*block*/) {
    auto& [z, w] = state;
    z = constant(z_multiplier) * (z & constant(65535)) + (z >> constant(16));
    w = constant(w_multiplier) * (w & constant(65535)) + (w >> constant(16));
    return (z << constant(16)) + (w & constant(65535));
  }

 private:
  static constexpr std::uint32_t z_multiplier = 36969;
  static constexpr std::uint32_t w_multiplier = 18000;

  /// The state sticks at multiples of `multiplier * 65536 - 1`, so stay between the first two.
  static detail::Word live_state(const detail::Word& hash, std::uint32_t multiplier) {
    return detail::high_word(detail::WideWord(hash) * constant(multiplier * 65536 - 2)) +
           constant(1);
  }
};

}  // namespace clfold
