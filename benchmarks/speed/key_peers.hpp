// Sums by key with float additions in no fixed order.
#pragma once

#include <cstdint>
#include <vector>

#include "peers.hpp"

namespace speed {

struct KeyedValues {
  std::vector<std::uint32_t> keys;
  std::vector<float> values;
  std::uint32_t count = 0;  ///< Of different keys.
};

// Each brings all sums to a new vector on the host, and returns that of key 1.
namespace openmp {
double tally(const KeyedValues& data);
}  // namespace openmp

namespace cuda {
Run tally(const KeyedValues& data);
}  // namespace cuda

}  // namespace speed
