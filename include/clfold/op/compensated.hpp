// A sum that carries its rounding errors along.
#pragma once

#include <array>

#include "clfold/op/operation.hpp"

namespace clfold::op {

/// About as accurate as adding in twice the precision and rounding once.
struct CompensatedSum {
  template <Real T>
  static std::array<Value<T>, 2> start(const Value<T>& x) {
    // Adding -0 changes nothing, so the compiler removes it from the first merges.
    return {x, constant(-0.0)};
  }

  /// Knuth's two-sum finds what the addition lost, whichever term is the greater.
  template <class State>
  static State merge(const State& a, const State& b) {
    const auto sum = a[0] + b[0];
    const auto from_b = sum - a[0];
    const auto lost_of_a = a[0] - (sum - from_b);
    const auto lost = lost_of_a + (b[0] - from_b);
    return {sum, (a[1] + b[1]) + lost};
  }

  template <Real T>
  static Value<T> finish(const std::array<Value<T>, 2>& state) {
    // An infinity makes the correction NaN, and a correction of +0 would spoil a sum of -0.
    const auto& [sum, correction] = state;
    return select(isfinite(correction) & (correction != 0), sum + correction, sum);
  }

  template <Real T>
  static T finish(const std::array<T, 2>& state) {
    return detail::number_of(finish(std::array<Value<T>, 2>{state[0], state[1]}));
  }

  template <class T>
  static T empty() {
    return 0;
  }
};

}  // namespace clfold::op
