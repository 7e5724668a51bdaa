// The time.
#pragma once

#include <chrono>

namespace clfold::detail {

/// Seconds on a steady clock.
inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace clfold::detail
