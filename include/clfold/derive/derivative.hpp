// Derivatives inside a map, and a step that has one.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/derive/differentiation.hpp"
#include "clfold/math/exact.hpp"
#include "clfold/trace/region.hpp"
#include "clfold/trace/smoothness.hpp"

namespace clfold {

class OpenclMap;

namespace detail {

[[noreturn]] inline void refuse_text() {
  fail<InvalidArgument>({"opencl(...) text cannot be differentiated; write the map as a lambda"});
}

/// A bound at which the result has no slope, so that its derivative can be spared the tie.
template <bool Least>
struct FlatBound : RealExtreme<Least> {
  static constexpr bool ignores_ties = true;
};

template <class T, class Y>
auto as_reals(const Y& y) {
  if constexpr (Numeric<Y>) {
    return to_value<CommonReal<Y, Value<T>>>(y);
  } else {
    static_assert(Tree<Y>, "clfold: a function to differentiate returns one or more values");
    return lift_all(y);
  }
}

/// Refuses a discrete draw. And at one point for all elements, the mean of a derivative is taken
/// for the derivative of the mean. It is not, if the slope jumps, or if jumps are all that there
/// is.
CLFOLD_FUNCTION void check_jumps(const Differentiation& differentiation);

template <class T, class F>
auto record_derivative(F& f, const Value<T>& x) {
  Differentiation differentiation(x);
  auto y = as_reals<T>(f(value_at<T>(differentiation.opening())));
  std::vector<NodeId> results;
  for_each_leaf(
      [&]<class R>(const Value<R>& leaf) {
        static_assert(Real<R>, "clfold: only floating values have derivatives");
        results.push_back(node_of(leaf));
      },
      y);
  const std::vector<NodeId> slopes = differentiation.slopes(results, 1);
  check_jumps(differentiation);
  const NodeId* next = slopes.data();
  for_each_leaf([&]<class R>(Value<R>& leaf) { leaf = value_at<R>(*next++); }, y);
  return y;
}

template <class F, class T, std::size_t K>
auto record_gradient(F& f, const std::array<Value<T>, K>& x) {
  // The opening says whether the point differs between elements.
  const auto differs = [](const Value<T>& one) { return !is_uniform(one); };
  const auto varying = std::find_if(x.begin(), x.end(), differs);
  Differentiation differentiation(varying != x.end() ? *varying : x[0]);
  const auto seeds = array_of<K>([&](std::size_t i) {
    return value_at<T>(differentiation.seed(node_of(x[i]), static_cast<std::uint32_t>(i)));
  });
  static_assert(Numeric<std::remove_cvref_t<decltype(f(seeds))>>,
                "clfold: the function of value_and_gradient returns one value");
  const auto y = as_reals<T>(f(seeds));
  const std::vector<NodeId> slopes = differentiation.gradient(node_of(y), K, type_of<T>);
  check_jumps(differentiation);
  return std::pair{y, array_of<K>([&](std::size_t i) { return value_at<T>(slopes[i]); })};
}

/// The outputs that `trace` records, with their derivatives, as numbers of a `replay`.
CLFOLD_FUNCTION std::vector<Operand> interpret_derivatives(const Callback& trace);

/// What `record()` gives, in the current trace or else as numbers.
template <class Record>
auto differentiate(const Record& record) {
  if (Recorder::recording()) return record();
  const std::vector<Operand> numbers = interpret_derivatives([&] { output(record()); });
  decltype(record()) results;
  std::size_t next = 0;
  for_each_leaf([&]<class R>(Value<R>& leaf) { leaf = Access::from<R>(numbers[next++]); }, results);
  return results;
}

}  // namespace detail

/// The derivative of `f` at `x`, inside a map or an integrand. `f` may return several values, and
/// may itself take derivatives. What it captures counts as fixed.
template <class F, Scalar U>
auto derivative(F&& f, const detail::Yielding<U>& x) {
  using T = detail::CommonReal<Value<U>>;
  const Value<T> at = detail::value_of(x);
  if constexpr (std::is_same_v<std::remove_cvref_t<F>, OpenclMap>) {
    detail::refuse_text();
    return at;
  } else {
    return detail::differentiate([&] { return detail::record_derivative(f, at); });
  }
}

/// The pair of `f(x)` and its derivative by each element of `x`, inside a map, for a few times the
/// cost of `f` alone. What `f` captures counts as fixed.
template <class F, Real T, std::size_t K>
  requires(K > 0) && std::invocable<F&, const std::array<Value<T>, K>&>
auto value_and_gradient(F&& f, const std::array<Value<T>, K>& x) {
  return detail::differentiate([&] { return detail::record_gradient(f, x); });
}

template <class F, Real T, std::size_t K>
  requires(K > 0) && std::invocable<F&, const std::array<Value<T>, K>&>
auto value_and_gradient(F&& f, const std::array<T, K>& x) {
  return value_and_gradient(f, detail::lift_all(x));
}

/// Rises from 0 at `x = -width / 2` to 1 at `width / 2`, with two continuous derivatives. In place
/// of `x > 0`, it lets a gradient see the step.
template <Scalar U, detail::Numeric Width>
auto smooth_step(const detail::Yielding<U>& x, const Width& width) {
  using namespace detail;
  using T = CommonReal<Value<U>, Width>;
  const Value<T> across = to_value<T>(width);
  if constexpr (Number<Width>) {
    if (const T given = number_of(across); !(given > 0 && std::isfinite(given)))
      fail<InvalidArgument>({"smooth_step needs a positive width, not ", decimal(given)});
  }
  return with_smoothness(Smoothness::smooth, [&]() -> Value<T> {
    const Value<T> place = to_value<T>(value_of(x)) / across + constant(0.5);
    const Value<T> above = call("maximum", FlatBound<false>{}, place, Value<T>(constant(0)));
    const Value<T> t = call("minimum", FlatBound<true>{}, above, Value<T>(constant(1)));
    const Value<T> rise = t * t * t * fma(fma(t, constant(6), constant(-15)), t, constant(10));
    return select(across > constant(0), rise, constant(Format<T>::nan));
  });
}

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/derive/derivative_inl.hpp"
#endif
