// Derivatives inside a map, and a step that has one.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/derive/differentiation.hpp"
#include "clfold/math/exact.hpp"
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

/// At one point for all elements, the mean of a derivative is taken for the derivative of the mean.
/// It is not, if the slope jumps, or if jumps are all that there is.
CLFOLD_FUNCTION void note_lost_jump(NodeId opening, const DerivativeAnalysis& analysis);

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
  if (const char* draw = differentiation.analysis.draw) {
    fail<InvalidArgument>({"a ", draw, " variate moves in steps, so it has no derivative"});
  }
  note_lost_jump(differentiation.opening(), differentiation.analysis);
  const NodeId* next = slopes.data();
  for_each_leaf([&]<class R>(Value<R>& leaf) { leaf = value_at<R>(*next++); }, y);
  return y;
}

/// In `replay`, a generator is on the host, and cannot follow a function that is traced.
class WithoutRegions final : public LoopObserver {  // NOLINT(*-virtual-class-destructor)
 public:
  void before_loop() override { has_loop_ = true; }
  void around(const Callback& /*region*/, bool /*repeats*/) override { refuse(); }

  void check(const Recorder& recorder) const {
    if (recorder.has_drawn && has_loop_) refuse();
  }

 private:
  [[noreturn]] static void refuse() {
    fail<InvalidArgument>(
        {"replay cannot follow a sample through a derivative whose function branches, loops "
         "unevenly, or draws in a loop; Transform can, on samples(i, i + 1, generator)"});
  }

  bool has_loop_ = false;
};

/// The outputs of the `recorder`'s graph, as numbers of a `replay`.
CLFOLD_FUNCTION std::vector<Operand> interpret_derivatives(const Recorder& recorder);

template <class T, class F>
auto derivative_on_host(F& f, const Value<T>& x) {
  const Recorder* outer = Recorder::innermost();
  Graph graph;
  Recorder recorder(&graph);
  WithoutRegions watch;
  if (outer != nullptr && outer->observer != nullptr) recorder.observer = &watch;
  auto slopes = record_derivative(f, x);
  watch.check(recorder);
  output(slopes);
  const std::vector<Operand> numbers = interpret_derivatives(recorder);
  std::size_t next = 0;
  for_each_leaf([&]<class R>(Value<R>& leaf) { leaf = Access::from<R>(numbers[next++]); }, slopes);
  return slopes;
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
    return detail::Recorder::recording() ? detail::record_derivative(f, at)
                                         : detail::derivative_on_host(f, at);
  }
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
