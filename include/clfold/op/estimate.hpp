// The result of a Monte Carlo run.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "clfold/core/error.hpp"
#include "clfold/core/scalar.hpp"
#include "clfold/math/student.hpp"

namespace clfold {

/// What ended a Monte Carlo run.
enum class StoppedBy {
  count,       ///< The samples ran out.
  tolerance,   ///< Every payoff met the tolerance.
  not_finite,  ///< A mean or its error is NaN or infinite, so no tolerance could be met.
};

/// The result of `MonteCarlo`.
template <Real T>
struct Estimate {
  T mean;
  T standard_error;
  std::uint64_t count;
  StoppedBy stopped_by = StoppedBy::count;
  /// Of the error, where it comes from replicates, batches or a fit. 0 stands for `count - 1`.
  std::uint32_t degrees_of_freedom = 0;

  struct Interval {
    T low;
    T high;
  };

  /// Student's interval, which holds the true mean with the probability `level`.
  [[nodiscard]] Interval interval(double level = 0.95) const {
    if (!(level > 0 && level <= 1 - 1e-12)) {
      detail::fail<InvalidArgument>(
          {"the level of an interval must be above 0 and at most "
           "1 - 1e-12, as 0.95 is, not ",
           detail::decimal(level)});
    }
    const std::uint64_t freedom = degrees_of_freedom != 0 ? degrees_of_freedom : count - 1;
    const double reach =
        freedom == 0 ? std::numeric_limits<double>::quiet_NaN()
                     : detail::rounded(detail::student_bound(level, freedom) * standard_error);
    return {static_cast<T>(mean - reach), static_cast<T>(mean + reach)};
  }
};

namespace detail {

template <class T>
bool is_finite(const Estimate<T>& estimate) {
  return std::isfinite(estimate.mean) &&
         (estimate.count == 1 || std::isfinite(estimate.standard_error));
}

}  // namespace detail
}  // namespace clfold
