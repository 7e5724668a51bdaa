// The result of a `gradient`. The reducers declare that call, and gradient.hpp has what it does.
#pragma once

#include <vector>

#include "clfold/core/ranges.hpp"
#include "clfold/core/scalar.hpp"

namespace clfold {

/// A result, and its derivative by each parameter.
template <class Result>
struct Differentiated {
  Result value;  ///< With the bits of the plain call.
  std::vector<Result> gradient;
  /// Whether a comparison, a rounding or a discrete draw depends on a parameter. The gradient then
  /// lacks what the jumps add.
  bool may_jump = false;
};

namespace detail {

template <class Range>
concept ParameterRange = Contiguous<Range> && Scalar<ElementOf<Range>>;

/// Include <clfold/algorithms/gradient.hpp> for it.
template <class T, int N>
struct Gradients;

}  // namespace detail
}  // namespace clfold
