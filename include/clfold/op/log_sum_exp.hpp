// The logarithm of a sum of exponentials.
#pragma once

#include <array>

#include "clfold/math/log_sum_exp.hpp"
#include "clfold/math/logarithms.hpp"
#include "clfold/op/in_map.hpp"
#include "clfold/op/operation.hpp"

namespace clfold::detail {

template <class State, class Gap>
State merge_exponentials(const State& a, const State& b, const Gap& gap_between) {
  const Mask a_leads = a[0] > b[0];
  const State greater = select(a_leads, a, b);
  const State lesser = select(a_leads, b, a);
  const typename State::value_type gap = gap_between(lesser[0], greater[0]);
  return {greater[0], fma(clfold::exp(gap), lesser[1] + constant(1), greater[1])};
}

}  // namespace clfold::detail

namespace clfold::op {

/// log(exp(x0) + exp(x1) + ...), which neither overflows nor underflows on the way.
struct LogSumExp {
  /// The greatest element, and the sum of exp(x - greatest) over the others. Its own 1 is left out,
  /// since it would swallow a small rest.
  template <Real T>
  using State = std::array<Value<T>, 2>;

  template <Real T>
  static State<T> start(const Value<T>& x) {
    return {x, constant(0)};
  }

  template <Real T>
  static State<T> merge(const State<T>& a, const State<T>& b) {
    // Equal infinities have no difference. A NaN goes on in the sum.
    return detail::merge_exponentials(a, b, [&](const Value<T>& lesser, const Value<T>& greater) {
      return select(a[0] == b[0], constant(0), lesser - greater);
    });
  }

  template <Real T>
  static Value<T> finish(const State<T>& state) {
    return state[0] + clfold::log1p(state[1]);
  }

  template <Real T>
  static T finish(const std::array<T, 2>& state) {
    return detail::number_of(finish(State<T>{state[0], state[1]}));
  }

  template <Real T>
  static T empty() {
    return -detail::Format<T>::infinity;
  }
};

}  // namespace clfold::op

namespace clfold::detail {

/// The same values, with the right slopes where terms tie. Reverse mode knows it by its gap, and
/// relies on it that only `finish` sees the state.
struct LogSumExpInMap : op::LogSumExp {
  template <Real T>
  static State<T> merge(const State<T>& a, const State<T>& b) {
    return merge_exponentials(a, b, gap_to_greatest<T>);
  }
};

template <>
inline auto for_map(const op::LogSumExp& /*op*/) {
  return LogSumExpInMap{};
}

}  // namespace clfold::detail
