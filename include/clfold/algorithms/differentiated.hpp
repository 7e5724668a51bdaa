// The result of a `gradient`. The reducers declare that call, and gradient.hpp has what it does.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "clfold/core/ranges.hpp"
#include "clfold/core/scalar.hpp"

namespace clfold {

/// A result, and its derivative by each parameter.
template <class Result>
struct Differentiated {
  Result value;  ///< With the bits of the plain call.
  std::vector<Result> gradient;
  /// Whether a comparison, a rounding or a discrete draw depends on a parameter. A mean's gradient
  /// includes what such jumps add.
  bool may_jump = false;
  std::vector<std::string> jump_operations{};  ///< Those that set `may_jump`, such as "floor".
  /// The parameters that were found to move a jump. Their derivatives are central differences.
  std::vector<std::size_t> differenced{};
};

namespace detail {

template <class Range>
concept ParameterRange = Contiguous<Range> && Scalar<ElementOf<Range>>;

/// The results, as a map gives its outputs: one alone, or an array.
template <std::size_t Outputs, class Result>
auto shaped(std::vector<Result>&& results) {
  if constexpr (Outputs == 1) {
    return std::move(results[0]);
  } else {
    std::array<Result, Outputs> all;
    for (std::size_t i = 0; i < Outputs; ++i) all[i] = std::move(results[i]);
    return all;
  }
}

/// The same for each member of a family.
template <std::size_t Outputs, class Result>
auto each_shaped(std::vector<Result>&& results) {
  if constexpr (Outputs == 1) {
    return std::move(results);
  } else {
    std::vector<std::array<Result, Outputs>> all(results.size() / Outputs);
    for (std::size_t i = 0; i < all.size() * Outputs; ++i)
      all[i / Outputs][i % Outputs] = std::move(results[i]);
    return all;
  }
}

/// Include <clfold/algorithms/gradient.hpp> for it.
template <class T>
struct Gradients;

}  // namespace detail
}  // namespace clfold
