// Covariance and correlation of two series in one pass.
#pragma once

#include <array>
#include <cstdint>

#include "clfold/op/moments.hpp"

namespace clfold {

/// The result of `Covariance`.
template <Real T>
struct JointStatistics {
  std::uint64_t count;
  T covariance;     ///< Divides by `count - 1`; NaN for one pair.
  T correlation;    ///< From -1 to 1; NaN where a series is constant.
  Statistics<T> x;  ///< What `Moments` gives for the first series.
  Statistics<T> y;  ///< What `Moments` gives for the second.
};

namespace op {

/// The moments of both series, and the sum of the products of their deviations.
struct Covariance {
  static constexpr std::size_t inputs = 2;

  /// The count; the mean and squared deviations of x; those of y; the products.
  template <Real T>
  static std::array<Value<T>, 6> start(const std::array<Value<T>, 2>& pair) {
    return {constant(1), pair[0], constant(-0.0), pair[1], constant(-0.0), constant(-0.0)};
  }

  template <class State>
  static State merge(const State& a, const State& b) {
    const auto x = Moments::merge(series(a, 1), series(b, 1));
    const auto y = Moments::merge(series(a, 3), series(b, 3));
    const auto weighted_step = (b[1] - a[1]) * (a[0] * (b[0] / x[0]));
    const auto y_step = b[3] - a[3];
    return {x[0], x[1], x[2], y[1], y[2], fma(weighted_step, y_step, a[5] + b[5])};
  }

  template <class T>
  static JointStatistics<T> finish(const std::array<T, 6>& state, std::uint64_t count) {
    const Value<T> ratio = state[5] / (sqrt(Value<T>(state[2])) * sqrt(Value<T>(state[4])));
    return {count, detail::unbiased(state[5], count), detail::number_of((max)((min)(ratio, 1), -1)),
            Moments::finish(series(state, 1), count), Moments::finish(series(state, 3), count)};
  }

 private:
  template <class X>
  static std::array<X, 3> series(const std::array<X, 6>& state, std::size_t mean) {
    return {state[0], state[mean], state[mean + 1]};
  }
};

}  // namespace op
}  // namespace clfold
