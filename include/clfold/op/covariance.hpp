// Covariance and correlation of two series in one pass.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "clfold/op/rescaled.hpp"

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

/// The result of its `over`.
template <Real T>
struct JointStatisticsValue {  // NOLINT(bugprone-exception-escape): a value may refuse an
                               // assignment.
  Value<std::int64_t> count;
  Value<T> covariance;
  Value<T> correlation;
  StatisticsValue<T> x;
  StatisticsValue<T> y;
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

  template <Real T>
  static JointStatistics<T> finish(const std::array<T, 6>& state, std::uint64_t count) {
    return {count, detail::unbiased(state[5], count),
            detail::number_of(correlation(detail::lift_all(state))),
            Moments::finish(series(state, 1), count), Moments::finish(series(state, 3), count)};
  }

  template <Real T>
  static JointStatisticsValue<T> finish(const std::array<Value<T>, 6>& state,
                                        const Value<std::int64_t>& count) {
    const auto checked = [&](Value<T> result) {
      for (const std::size_t mean : {1U, 3U})
        result = detail::unless_overflowed(result, series(state, mean));
      return result;
    };
    // Squares of 0 have lost nothing if even the mean's last digit has a square.
    using Limits = std::numeric_limits<T>;
    const auto is_whole = [&](std::size_t mean) {
      const Value<T> digit = state[mean] * constant(Limits::epsilon() / 4);
      const Value<T> squares =
          select(state[mean + 1] == constant(0), digit * digit, state[mean + 1]);
      return !(squares < detail::convert<T>(count) * constant(Limits::min()));
    };
    const Mask x_is_whole = is_whole(1);
    return {count, checked(detail::unbiased(state[5], count)),
            detail::unless_out_of_range(checked(correlation(state)), x_is_whole & is_whole(3)),
            Moments::finish(series(state, 1), count), Moments::finish(series(state, 3), count)};
  }

 private:
  template <Real T>
  static Value<T> correlation(const std::array<Value<T>, 6>& state) {
    const Value<T> x_length = sqrt(state[2]);
    return max(min(state[5] / (x_length * sqrt(state[4])), 1), -1);
  }

  template <class X>
  static std::array<X, 3> series(const std::array<X, 6>& state, std::size_t mean) {
    return {state[0], state[mean], state[mean + 1]};
  }
};

}  // namespace op

namespace detail {

/// The state is the `ScaledMoments` of each series, and the products in both units.
struct ScaledCovariance {
  static constexpr std::size_t inputs = 2;

  template <Real T>
  static auto start(const std::array<Value<T>, 2>& pair) {
    const auto x = ScaledMoments::start(pair[0]);
    return std::tuple{x, ScaledMoments::start(pair[1]), Value<T>(constant(-0.0))};
  }

  template <class State>
  static State merge(const State& a, const State& b) {
    const auto x_unit = ScaledMoments::greater(std::get<0>(a)[3], std::get<0>(b)[3]);
    const auto y_unit = ScaledMoments::greater(std::get<1>(a)[3], std::get<1>(b)[3]);
    const auto in_units = [&](const State& state) {
      const auto& [x, y, products] = state;
      return std::tuple{ScaledMoments::in_units(x, x_unit), ScaledMoments::in_units(y, y_unit),
                        products * (x[3] * ScaledMoments::inverse(x_unit)) *
                            (y[3] * ScaledMoments::inverse(y_unit))};
    };
    const auto [ax, ay, a_products] = in_units(a);
    const auto [bx, by, b_products] = in_units(b);
    const auto x = ScaledMoments::merge_in(x_unit, ax, bx);
    const auto weighted_step = (bx[1] - ax[1]) * (ax[0] * (bx[0] / x[0]));
    return {x, ScaledMoments::merge_in(y_unit, ay, by),
            fma(weighted_step, by[1] - ay[1], a_products + b_products)};
  }

  template <class T>
  static JointStatistics<T> finish(const std::tuple<std::array<T, 4>, std::array<T, 4>, T>& state,
                                   std::uint64_t count) {
    const auto& [x, y, products] = state;
    const auto joint = op::Covariance::finish<T>({x[0], x[1], x[2], y[1], y[2], products}, count);
    return {count, ScaledMoments::times_units(joint.covariance, x[3], y[3]), joint.correlation,
            ScaledMoments::finish(x, count), ScaledMoments::finish(y, count)};
  }
};

template <>
struct Rescaling<op::Covariance> {
  static ScaledCovariance second(const op::Covariance& /*op*/) { return {}; }

  template <class T>
  static bool doubts(const JointStatistics<T>& joint) {
    return is_doubtful<op::Moments>(std::array{joint.x, joint.y}) ||
           (joint.count > 1 && !std::isfinite(joint.covariance)) || may_have_underflowed(joint.x) ||
           may_have_underflowed(joint.y);
  }

  template <class T>
  static void mend(JointStatistics<T>& first, const JointStatistics<T>& second) {
    Rescaling<op::Moments>::mend(first.x, second.x);
    Rescaling<op::Moments>::mend(first.y, second.y);
    if (!std::isfinite(second.x.mean) || !std::isfinite(second.y.mean)) return;
    if (!std::isnormal(first.covariance)) first.covariance = second.covariance;
    first.correlation = second.correlation;
  }
};

}  // namespace detail
}  // namespace clfold
