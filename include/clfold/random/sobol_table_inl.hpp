// Computes the entries of the `SobolTable` from Boost's direction numbers.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

// Boost's header uses std::size_t without including it.
#include <boost/random/detail/sobol_table.hpp>

#include "clfold/random/sobol_table.hpp"

namespace clfold::detail {

/// The recurrence of Bratley and Fox, mirrored.
inline std::array<std::uint32_t, 32> sobol_directions(std::uint32_t dimension) {
  using Source = boost::random::detail::qrng_tables::sobol;
  static_assert(Source::max_dimension >= SobolTable::dimensions);
  std::array<std::uint32_t, 32> mirrored{};
  const std::uint32_t polynomial = dimension == 0 ? 0 : Source::polynomial(dimension - 1);
  const auto degree = dimension == 0 ? 32 : static_cast<unsigned>(std::bit_width(polynomial) - 1);
  for (unsigned j = 0; j < degree; ++j) {
    const std::uint32_t start = dimension == 0 ? 1 : Source::minit(dimension - 1, j);
    for (unsigned bit = 0; bit <= j; ++bit) mirrored[j] |= (start >> bit & 1U) << (j - bit);
  }
  for (unsigned j = degree; j < 32; ++j) {
    mirrored[j] = mirrored[j - degree] << degree;
    for (unsigned k = 0; k < degree; ++k) {
      mirrored[j] ^= (polynomial >> k & 1U) * mirrored[j - degree + k];
    }
  }
  return mirrored;
}

CLFOLD_FUNCTION const std::uint32_t* SobolTable::entries() {
  const auto make = [] {
    std::vector<std::uint32_t> all(std::size_t{dimensions} * stride);
    for (std::uint32_t dimension = 0; dimension < dimensions; ++dimension) {
      std::array<std::uint32_t, 32> of_bit = sobol_directions(dimension);
      // Points come in Gray code order, where a bit of the index flips two bits of the code.
      for (std::size_t j = 31; j > 0; --j) of_bit[j] ^= of_bit[j - 1];
      std::uint32_t* own = &all[std::size_t{dimension} * stride];
      for (std::uint32_t bit = 0; bit < lane_bits; ++bit) own[bit] = of_bit[bit];
      for (std::uint32_t i = 0; i < groups; ++i) {
        const auto [first_bit, values, first_entry] = group(i);
        for (std::uint32_t value = 1; value < values; ++value) {
          own[first_entry + value] =
              own[first_entry + (value & (value - 1))] ^
              of_bit[first_bit + static_cast<unsigned>(std::countr_zero(value))];
        }
      }
    }
    return all;
  };
  // Never destroyed: a job may run during static destruction.
  static const auto* const table = new std::vector<std::uint32_t>(make());
  return table->data();
}

}  // namespace clfold::detail
