// Steps of the exponentials that AVX-512 has instructions for. Each takes its portable result last,
// which the compiler drops where it has the other.
#pragma once

#include "clfold/trace/call.hpp"

namespace clfold::detail {

/// x less the nearest whole number.
struct LessNearest {
  static constexpr const char* avx512 = "zmm_less_nearest_$type(x0$half)";

  auto operator()(const auto& /*x*/, const auto& portable) const { return portable; }
};

/// y 2^k, for a whole k.
struct TimesPower {
  static constexpr const char* avx512 = "zmm_times_power_$type(x0$half, x1$half)";

  auto operator()(const auto& /*y*/, const auto& /*k*/, const auto& portable) const {
    return portable;
  }
};

/// The same for a y from 1/2 to 2 or a k that is positive, where the result often underflows.
struct TimesSmallPower : TimesPower {
  static constexpr const char* avx512 = "zmm_times_small_power_$type(x0$half, x1$half)";
};

}  // namespace clfold::detail
