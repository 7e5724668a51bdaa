// Mean and variance in one pass, without the cancellation of a sum of squares.
#pragma once

#include <array>
#include <cstdint>

#include "clfold/op/operation.hpp"
#include "clfold/trace/checks.hpp"

namespace clfold {

/// The result of `Moments`.
template <Real T>
struct Statistics {
  std::uint64_t count;
  T mean;
  T variance;  ///< Divides by `count - 1`; NaN for one element.
};

/// The result of its `over`.
template <Real T>
struct StatisticsValue {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  Value<std::int64_t> count;
  Value<T> mean;
  Value<T> variance;
};

namespace detail {

/// A sum of squared deviations over `count - 1`. Adding 0 turns the starting -0 into +0, which a
/// compiler that ignores the signs of zeros would skip if it saw the 0.
template <Real T, class Count>
Value<T> unbiased(const Value<T>& squares, const Count& count) {
  return (squares + rounded(T{0})) / convert<T>(lift(count - 1));
}

template <Real T>
T unbiased(T squares, std::uint64_t count) {
  const T sum = to_bits(squares) == to_bits(T{-0.0}) ? T{0} : squares;
  return with_quiet_nan(sum / static_cast<T>(count - 1));
}

/// In `over`, which has no second pass, a `result` of squares that left their range is a fault.
template <Real T>
Value<T> unless_out_of_range(const Value<T>& result, const Mask& is_sound) {
  return guarded(
      result, is_sound, result,
      "has moments in `over` that leave the range of their type; scale the terms, or use double");
}

template <Real T>
Value<T> unless_overflowed(const Value<T>& result, const std::array<Value<T>, 3>& moments) {
  const Mask is_finite = isfinite(moments[2]);
  return unless_out_of_range(result, is_finite | !isfinite(moments[1]));
}

}  // namespace detail

namespace op {

/// The pairwise update of Chan, Golub and LeVeque on count, mean and squared deviations.
struct Moments {
  template <Real T>
  static std::array<Value<T>, 3> start(const Value<T>& x) {
    // With these constants the compiler removes most of the work from the first merges.
    return {constant(1), x, constant(-0.0)};
  }

  template <class State>
  static State merge(const State& a, const State& b) {
    const auto count = a[0] + b[0];
    const auto share = b[0] / count;
    const auto step = b[1] - a[1];
    return {count, fma(step, share, a[1]), fma(step * (a[0] * share), step, a[2] + b[2])};
  }

  template <Real T>
  static StatisticsValue<T> finish(const std::array<Value<T>, 3>& state,
                                   const Value<std::int64_t>& count) {
    return {count, state[1], detail::unless_overflowed(detail::unbiased(state[2], count), state)};
  }

  template <Real T>
  static Statistics<T> finish(const std::array<T, 3>& state, std::uint64_t count) {
    return {count, state[1], detail::unbiased(state[2], count)};
  }
};

}  // namespace op
}  // namespace clfold
