// Joe and Kuo's direction numbers, from Boost, arranged so that a point comes from its index.
#pragma once

#include <cstdint>

#include "clfold/core/compiled.hpp"

namespace clfold::detail {

/// A coordinate is the exclusive or of one entry for each part of the index: each of the 5 low
/// bits, the next 3 bits, and the 6 nibbles above them. Entries have their bits reversed, which is
/// how scrambling takes them.
struct SobolTable {
  static constexpr std::uint32_t dimensions = 3667;
  static constexpr std::uint32_t lane_bits = 5;
  static constexpr std::uint32_t groups = 7;
  static constexpr std::uint32_t stride = lane_bits + 8 + 6 * 16;  // Entries for each dimension.

  struct Group {
    std::uint32_t first_bit;
    std::uint32_t values;
    std::uint32_t first_entry;
  };

  static constexpr Group group(std::uint32_t i) {
    return i == 0 ? Group{lane_bits, 8, lane_bits} : Group{4 + 4 * i, 16, lane_bits + 16 * i - 8};
  }

  CLFOLD_FUNCTION static const std::uint32_t* entries();
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/random/sobol_table_inl.hpp"
#endif
