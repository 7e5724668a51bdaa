// Converts values to and from the bits of `Half` and `BFloat16`, in integer arithmetic, which every
// device has and none rounds in its own way.
#pragma once

#include <cstdint>
#include <type_traits>

#include "clfold/core/half.hpp"
#include "clfold/math/arithmetic.hpp"

namespace clfold::detail {

template <ShortReal H>
Value<float> widen(const Value<std::type_identity_t<Bits<H>>>& stored) {
  const auto bits = convert<std::uint32_t>(stored);
  if constexpr (H::bias == 127) {
    return clfold::bit_cast<float>(bits << constant(16));
  } else {
    const auto size = (bits & constant(0x7FFFU)) << constant(13);
    const auto normal = select(size >= constant(0x0F800000U), size | constant(0x7F800000U),
                               size + constant(0x38000000U));
    const auto tiny = clfold::bit_cast<float>(size + constant(0x38800000U)) - constant(0x1p-14F);
    return flip_sign(select(size < constant(0x00800000U), tiny, clfold::bit_cast<float>(normal)),
                     bits << constant(16));
  }
}

/// `x` cut to a float, whose last bit is set if anything was lost. Rounding that to fewer bits is
/// the same as rounding `x`.
template <class T>
Value<float> rounded_to_odd(const Value<T>& x) {
  const auto nearest = cast<float>(x);
  const auto mend = [&](const auto& size, const auto& kept) {
    const auto bits = bits_of(nearest);
    const auto cut = select(kept > size, bits - constant(1U), bits);
    return clfold::bit_cast<float>(select(kept == size, bits, cut | constant(1U)));
  };
  if constexpr (std::is_same_v<T, double>) {
    return mend(clfold::abs(x), convert<T>(clfold::abs(nearest)));
  } else if constexpr (std::is_integral_v<T> && sizeof(T) >= 4) {
    const Value<Bits<T>> bits = cast<Bits<T>>(x);
    return mend(select(nearest < constant(0), -bits, bits),
                saturated<Bits<T>>(clfold::abs(nearest)));
  } else {
    return nearest;
  }
}

/// The bits of the `H` that is nearest to `x`.
template <ShortReal H, class T>
Value<Bits<H>> narrow(const Value<T>& x) {
  constexpr unsigned dropped = 23 - H::fraction_bits;
  constexpr std::uint32_t rebias = (127U - H::bias) << 23U;
  const auto wide = rounded_to_odd(x);
  const auto size = bits_of(wide) & constant(0x7FFFFFFFU);
  const auto odd = (size >> constant(dropped)) & constant(1U);
  // NOLINTNEXTLINE(misc-const-correctness): changed for some types.
  auto bits = (size + odd + constant((1U << (dropped - 1)) - 1 - rebias)) >> constant(dropped);
  if constexpr (rebias != 0) {
    // The last place of a half is that of the denormals, so the addition rounds to one of them.
    const auto tiny = bits_of(clfold::abs(wide) + constant(0.5F)) & constant(0xFFFFU);
    bits = select(size < constant(0x38800000U), tiny, min(bits, constant(H::infinity_bits)));
  }
  const auto sign = (bits_of(wide) >> constant(16)) & constant(0x8000U);
  return convert<Bits<H>>(select(size > constant(0x7F800000U), constant(H::nan_bits), bits | sign));
}

}  // namespace clfold::detail
