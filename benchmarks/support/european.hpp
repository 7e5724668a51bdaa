// The payoff of a European call, as a map.
#pragma once

#include "../speed/peers.hpp"

namespace speed {

inline constexpr auto european_payoff = [](auto& rng) {
  return max(Market::spot * exp(Market::drift + Market::sigma * rng.normal()) - Market::strike, 0);
};

}  // namespace speed
