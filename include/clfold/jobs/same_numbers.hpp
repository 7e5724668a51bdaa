// Compares results that different devices or releases have computed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "clfold/core/scalar.hpp"

namespace clfold::detail {

/// Whether `count` numbers at `a` are those at `b`. The sign of a zero and the payload of a NaN
/// have no say.
inline bool same_numbers(Type type, const void* a, const void* b, std::size_t count) {
  const std::size_t size = size_of(type);
  if (!is_real(type)) return std::memcmp(a, b, count * size) == 0;
  const std::uint64_t infinity = type == Type::f32
                                     ? to_bits(std::numeric_limits<float>::infinity())
                                     : to_bits(std::numeric_limits<double>::infinity());
  const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1);
  const auto canonical = [&](const void* numbers, std::size_t i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, static_cast<const char*>(numbers) + i * size, size);
    return (bits & ~sign) > infinity ? infinity + 1 : bits == sign ? 0 : bits;
  };
  for (std::size_t i = 0; i < count; ++i) {
    if (canonical(a, i) != canonical(b, i)) return false;
  }
  return true;
}

}  // namespace clfold::detail
