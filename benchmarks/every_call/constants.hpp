// The constants of the calls. compare.py repeats them.
#pragma once

#include <cmath>
#include <cstddef>

namespace speed {

struct CallConstants {
  static constexpr float factor = 1.5F;      ///< Of axpy.
  static constexpr float intercept = -0.5F;  ///< Of the logistic model.
  static constexpr float slope = 3;
  static constexpr std::size_t bins = 256;  ///< On [0, 1].
  static constexpr std::size_t keys = 1000;
  static constexpr float threshold = 0.5F;  ///< The filter keeps what is above it.
  static constexpr std::size_t top = 10;

  /// The matrix is about square, and leaves out the elements after its last whole row.
  static std::size_t columns(std::size_t size) {
    return static_cast<std::size_t>(std::sqrt(static_cast<double>(size)));
  }
};

}  // namespace speed
