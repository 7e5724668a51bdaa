// Variates from words. A float takes one word and a double two.
#pragma once

#include <array>
#include <cstdint>
#include <numbers>

#include "clfold/ir/ptx_forms.hpp"
#include "clfold/math/exp_log.hpp"
#include "clfold/math/fast.hpp"
#include "clfold/math/normal.hpp"
#include "clfold/math/trigonometric.hpp"
#include "clfold/random/generator.hpp"
#include "clfold/trace/smoothness.hpp"

namespace clfold::detail {

/// The words behind one variate, most significant first.
template <class T>
using Draw = std::array<Word, sizeof(T) / 4>;

/// A word's top `bits` bits, 31 at most. Signed conversion is the quick one on AVX2.
template <class T>
Value<T> top_bits(const Word& word, int bits) {
  return convert<T>(convert<std::int32_t>(word >> constant(32 - bits)));
}

/// A multiple of 2^-24 or 2^-53 in [0, 1).
template <class T>
Value<T> uniform_from(const Draw<T>& draw) {
  if constexpr (sizeof(T) == 4) {
    return top_bits<T>(draw[0], 24) * constant(0x1p-24);
  } else {
    return fma(convert<T>(draw[0]), constant(0x1p-32),
               top_bits<T>(draw[1], 21) * constant(0x1p-53));
  }
}

/// In (0, 1], for a logarithm. Near 0 it uses every bit, so tails reach 6.7 and 9.4 deviations.
template <class T>
Value<T> positive_uniform_from(const Draw<T>& draw) {
  if constexpr (sizeof(T) == 4) {
    return fma(convert<T>(draw[0]), constant(0x1p-32), constant(0x1p-33));
  } else {
    return fma(convert<T>(draw[0]), constant(0x1p-32),
               fma(convert<T>(draw[1]), constant(0x1p-64), constant(0x1p-65)));
  }
}

template <class T>
Value<T> exponential_from(const Draw<T>& draw) {
  return constant(0) - log_of_normal(positive_uniform_from<T>(draw));
}

/// In [-1/2, 1/2], from all bits but the first.
template <class T>
Value<T> half_turn_from(const Draw<T>& draw) {
  const Value<T> high =
      convert<T>(convert<std::int32_t>(draw[0] << constant(1))) * constant(0x1p-32);
  if constexpr (sizeof(T) == 4) {
    return high;
  } else {
    return fma(top_bits<T>(draw[1], 22), constant(0x1p-53), high);
  }
}

/// The square root of a finite number of at least 2^-100.
struct RootOfNormal {
  static constexpr const char* ptx = ptx_forms::root_of_normal;

  auto operator()(const auto& x) const { return clfold::sqrt(x); }
};

/// Two independent normals by Box and Muller. The direction's first bit picks the half plane.
template <class T>
std::array<Value<T>, 2> normals_from(const Draw<T>& size, const Draw<T>& direction) {
  const Value<T> square =
      fma(log_of_normal(positive_uniform_from<T>(size)), constant(-2), constant(0x1p-100));
  const Value<T> radius = call("root_of_normal", RootOfNormal{}, square);
  const auto [sine, cosine] = sincospi_half(half_turn_from<T>(direction));
  const Value<Bits<T>> side = Value<Bits<T>>(direction[0]) << constant(8 * sizeof(T) - 32);
  const auto sign = side & constant(Format<T>::sign_bit);
  return {clfold::bit_cast<T>(bits_of(radius * cosine) ^ sign), radius * sine};
}

/// `normals_from` with the hardware's approximations.
template <class T>
std::array<Value<T>, 2> fast_normals_from(const Draw<T>& size, const Draw<T>& direction) {
  if constexpr (sizeof(T) == 8) {
    return normals_from<T>(size, direction);
  } else {
    // An approximate logarithm of a number near 1 may come out above 0.
    const Value<T> square = abs(fast::native_log2(positive_uniform_from<T>(size)));
    const Value<T> radius = fast::sqrt(square * constant(2 * std::numbers::ln2));
    const Value<T> angle =
        convert<T>(convert<std::int32_t>(direction[0])) * constant(std::numbers::pi * 0x1p-31);
    return {radius * fast::native_cos(angle), radius * fast::native_sin(angle)};
  }
}

/// The middle of the word's 2^-32 wide cell, as far as `T` can tell, and always inside (0, 1).
template <class T>
Value<T> cell_middle_from(const Word& word) {
  if constexpr (sizeof(T) == 4) {
    return fma(top_bits<T>(word, 23), constant(0x1p-23), constant(0x1p-24));
  } else {
    return fma(convert<T>(word), constant(0x1p-32), constant(0x1p-33));
  }
}

/// One normal that rises with the word. Both tails are taken from the precise end, near 0.
template <class T>
Value<T> normal_by_inversion(const Word& word) {
  return with_smoothness(Smoothness::smooth, [&]() -> Value<T> {
    const Mask upper = word >= constant(0x80000000U);
    const Value<T> lower = clfold::inverse_normal_cdf(
        fma(convert<T>(select(upper, ~word, word)), constant(0x1p-32), constant(0x1p-33)));
    return select(upper, -lower, lower);
  });
}

}  // namespace clfold::detail
