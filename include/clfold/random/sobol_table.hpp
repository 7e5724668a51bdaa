// Joe and Kuo's direction numbers, from Boost, arranged so that a point comes from its index.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

// Boost's header uses std::size_t without including it.
#include <boost/random/detail/sobol_table.hpp>

namespace clfold::detail {

/// A coordinate is the exclusive or of one entry for each part of the index: each of the 5 low
/// bits, the next 3 bits, and the 6 nibbles above them. Entries have their bits reversed, which is
/// how scrambling takes them. A template, so that only the programs that use it compile it.
template <class Source = boost::random::detail::qrng_tables::sobol>
class SobolTable {
 public:
  static constexpr std::uint32_t dimensions = Source::max_dimension;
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

  static const std::uint32_t* entries() {
    // Never destroyed: a job may run during static destruction.
    static const auto* const all = new std::vector<std::uint32_t>(make_entries());
    return all->data();
  }

 private:
  /// The recurrence of Bratley and Fox, mirrored.
  static std::array<std::uint32_t, 32> directions(std::uint32_t dimension) {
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

  static std::vector<std::uint32_t> make_entries() {
    std::vector<std::uint32_t> all(std::size_t{dimensions} * stride);
    for (std::uint32_t dimension = 0; dimension < dimensions; ++dimension) {
      std::array<std::uint32_t, 32> of_bit = directions(dimension);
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
  }
};

}  // namespace clfold::detail
