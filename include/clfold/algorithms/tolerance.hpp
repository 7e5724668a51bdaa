// The accuracy at which a Monte Carlo run or an integral may stop.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "clfold/core/error.hpp"
#include "clfold/core/text.hpp"
#include "clfold/ir/operations.hpp"

namespace clfold {

/// Met when the error is at most `absolute`, or at most `relative` times the value's magnitude.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

namespace detail {

inline void check_tolerance(const Tolerance& tolerance) {
  for (const auto& [name, value] :
       {std::pair{"absolute", tolerance.absolute}, {"relative", tolerance.relative}}) {
    if (std::isnan(value) || value < 0) {
      fail<InvalidArgument>({"the ", name, " tolerance is ", value < 0 ? "negative" : "NaN"});
    }
  }
}

/// The greatest error that meets the tolerance.
inline double allowed_error(const Tolerance& tolerance, double value) {
  return std::max(tolerance.absolute, rounded(tolerance.relative * std::fabs(value)));
}

}  // namespace detail
}  // namespace clfold
