// The two floating types of 16 bits, which are stored but not computed in.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "clfold/core/scalar.hpp"

namespace clfold {
namespace detail::bases {

/// IEEE 754's layout in 16 bits, of which `FractionBits` follow the point.
template <int FractionBits>
class ShortFloat {
 public:
  static constexpr int fraction_bits = FractionBits;
  static constexpr int bias = (1 << (14 - FractionBits)) - 1;
  static constexpr std::uint32_t infinity_bits = (2U * bias + 1) << FractionBits;
  static constexpr std::uint32_t nan_bits = infinity_bits | 1U << (FractionBits - 1);

  /// Zero.
  constexpr ShortFloat() = default;

  /// The nearest number, rounded once, with ties to even. Every NaN becomes the same quiet one.
  template <Scalar X>
  constexpr explicit ShortFloat(X number) {
    if constexpr (std::is_integral_v<X>) {
      const bool negative = number < X{0};
      const auto whole = static_cast<std::uint64_t>(+number);
      bits_ = nearest(negative, negative ? 0 - whole : whole, 0);
    } else {
      const std::uint64_t wide = to_bits(static_cast<double>(number));
      const std::uint64_t fraction = wide % (1ULL << 52U);
      const auto exponent = static_cast<int>((wide >> 52U) % 2048);
      bits_ = exponent == 2047 && fraction != 0
                  ? static_cast<std::uint16_t>(nan_bits)
                  : nearest(wide >> 63U != 0, fraction | 1ULL << 52U, exponent - 1075);
    }
  }

  /// Exact.
  constexpr operator float() const {
    const std::uint32_t size = bits_ & 0x7FFFU;
    // NOLINTNEXTLINE(misc-const-correctness): changed for some types.
    std::uint32_t wide = size << (23 - FractionBits);
    if constexpr (bias != 127) {
      wide = size >= infinity_bits ? wide | 0x7F800000U
             : size >> FractionBits != 0
                 ? wide + ((127U - bias) << 23U)
                 : std::bit_cast<std::uint32_t>(static_cast<float>(size) * 0x1p-24F);
    }
    return std::bit_cast<float>(wide | (bits_ & 0x8000U) << 16U);
  }

 private:
  /// The bits for `significand` times 2^`exponent`.
  static constexpr std::uint16_t nearest(bool negative, std::uint64_t significand, int exponent) {
    const int leading = exponent + 63 - std::countl_zero(significand);
    std::uint64_t size = 0;
    if (significand != 0 && leading >= -bias - FractionBits) {
      const int binade = std::max(leading, 1 - bias);
      const int dropped = binade - FractionBits - exponent;
      size = dropped <= 0 ? significand << -dropped : significand >> dropped;
      if (dropped > 0) {
        const std::uint64_t half = 1ULL << (dropped - 1);
        size += significand % (2 * half) + size % 2 > half ? 1U : 0U;
      }
      // The leading bit, and any carry from rounding, add to the exponent.
      size += static_cast<std::uint64_t>(binade + bias - 1) << FractionBits;
    }
    return static_cast<std::uint16_t>(std::min<std::uint64_t>(size, infinity_bits) |
                                      (negative ? 0x8000U : 0U));
  }

  std::uint16_t bits_ = 0;
};

}  // namespace detail::bases

/// IEEE 754's binary16: 11 significant bits, up to 65,504. A map sees it as `float`.
using Half = detail::bases::ShortFloat<10>;

/// The upper half of a `float`: 8 significant bits, and the same range. A map sees it as `float`.
using BFloat16 = detail::bases::ShortFloat<7>;

namespace detail {

template <class H>
concept ShortReal = std::same_as<H, Half> || std::same_as<H, BFloat16>;

}  // namespace detail
}  // namespace clfold
