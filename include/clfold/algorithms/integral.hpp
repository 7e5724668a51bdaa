// What `Integrate` takes, beside the integrand: domains and methods.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "clfold/algorithms/integrate/result.hpp"
#include "clfold/algorithms/tolerance.hpp"
#include "clfold/core/ranges.hpp"

namespace clfold {
namespace detail {

inline void check_dimensions(std::size_t dimensions) {
  constexpr std::size_t limit = 1U << 20U;
  if (dimensions > limit) {
    fail<InvalidArgument>({"a box has at most ", limit, " dimensions, not ", dimensions});
  }
}

inline std::uint64_t checked_cap(std::uint64_t max_evaluations) {
  // The upper limit catches a negative number that was converted.
  if (max_evaluations < 128 || max_evaluations > std::uint64_t{1} << 62U) {
    fail<InvalidArgument>({"max_evaluations must be from 128 to 2^62, not ", max_evaluations});
  }
  return max_evaluations;
}

}  // namespace detail

/// The limits of an integral, first and last, and between them its kinks, jumps, singularities and
/// peaks, in any order.
struct Breaks {
  Breaks(std::initializer_list<double> given) : points(given) {}

  template <detail::Contiguous Range>
    requires Scalar<detail::ElementOf<Range>>
  explicit Breaks(const Range& given)
      : points(detail::data_of(given), detail::data_of(given) + detail::count_of(given)) {}

  std::vector<double> points;
};

/// The limits in each dimension, which may be infinite.
struct Box {
  std::vector<double> low;
  std::vector<double> high;

  /// From 0 to 1 in each dimension.
  static Box unit(std::size_t dimensions) {
    detail::check_dimensions(dimensions);
    return {std::vector(dimensions, 0.0), std::vector(dimensions, 1.0)};
  }
};

/// A fixed rule on equal steps.
enum class Rule {
  midpoint,
  trapezoid,
  simpson,  ///< Needs an even number of steps.
};

/// Chooses adaptive importance sampling for an integral over a box.
struct Vegas {
  std::uint64_t seed = 0;
};

}  // namespace clfold
