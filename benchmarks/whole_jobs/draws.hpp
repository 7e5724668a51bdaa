// Philox's words and normals for the OpenMP peers, in batches that the compiler vectorises.
#pragma once

#include <Random123/philox.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace speed {

class Draws {
 public:
  static constexpr std::size_t batch = 256;
  using Words = std::array<std::uint32_t, batch>;
  using Reals = std::array<float, batch>;

  explicit Draws(std::size_t stream) : stream_(static_cast<std::uint32_t>(stream)) {}

  Words words() {
    constexpr std::uint32_t blocks = batch / 4;
    alignas(64) Words out;
    for (std::uint32_t i = 0; i < blocks; ++i) {
      const auto four = r123::Philox4x32()({{block_ + i, stream_, 0, 0}}, {{1, 2}});
      for (std::size_t k = 0; k < 4; ++k) out[k * blocks + i] = four[k];
    }
    block_ += blocks;
    return out;
  }

  Reals uniforms() {
    const Words bits = words();
    alignas(64) Reals out;
    for (std::size_t i = 0; i < batch; ++i)
      out[i] = static_cast<float>(static_cast<int>(bits[i] >> 8U)) * 0x1p-24F;
    return out;
  }

  /// The sine is a shifted cosine: the compiler would join sin and cos into a scalar sincos.
  Reals normals() {
    constexpr float pi = std::numbers::pi_v<float>;
    alignas(64) Reals out = uniforms();
    for (std::size_t i = 0; i < batch / 2; ++i) {
      const float radius = std::sqrt(-2 * std::log(1 - out[i]));
      const float angle = 2 * pi * out[batch / 2 + i];
      out[i] = radius * std::cos(angle);
      out[batch / 2 + i] = radius * std::cos(angle - pi / 2);
    }
    return out;
  }

 private:
  std::uint32_t stream_;
  std::uint32_t block_ = 0;
};

}  // namespace speed
