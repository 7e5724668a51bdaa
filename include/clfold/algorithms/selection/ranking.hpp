// Unsigned numbers that sort as values do.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "clfold/op/operation.hpp"

namespace clfold::detail {

template <class T>
using RankOf = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

/// -0 is below +0. Every NaN has the top rank, whichever way the rest is ranked.
template <Scalar T>
struct Ranking {
  using Rank = RankOf<T>;
  using Signed = std::make_signed_t<Rank>;
  static constexpr Rank top = ~Rank{0};
  static constexpr Rank sign = std::is_signed_v<T> ? top - top / 2 : 0;

  [[nodiscard]] Value<Rank> operator()(const Value<T>& x) const {
    if constexpr (Real<T>) {
      const Value<Signed> bits = clfold::bit_cast<Signed>(x);
      const auto spread = clfold::bit_cast<Rank>(bits >> constant(8 * sizeof(T) - 1));
      return select(isnan(x), constant(top),
                    clfold::bit_cast<Rank>(bits) ^ (spread | constant(sign)) ^ flip);
    } else {
      return convert<Rank>(x) ^ (sign ^ flip);
    }
  }

  [[nodiscard]] Rank of(T x) const {
    if constexpr (Real<T>) {
      const auto bits = static_cast<Rank>(to_bits(x));
      return (bits & ~sign) > to_bits(std::numeric_limits<T>::infinity())
                 ? top
                 : bits ^ ((bits & sign) != 0 ? top : sign) ^ flip;
    } else {
      return static_cast<Rank>(+x) ^ sign ^ flip;
    }
  }

  [[nodiscard]] T value(std::uint64_t rank) const {
    const Rank plain = static_cast<Rank>(rank) ^ flip;
    if constexpr (Real<T>) {
      return rank == top ? std::numeric_limits<T>::quiet_NaN()
                         : from_bits<T>(plain ^ ((plain & sign) != 0 ? sign : top));
    } else {
      return static_cast<T>(plain ^ sign);
    }
  }

  Rank flip = 0;  // `top` ranks the least value highest.
};

}  // namespace clfold::detail
