// The mean of a payoff over samples, with its standard error.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>

#include "clfold/algorithms/monte_carlo/run.hpp"
#include "clfold/algorithms/reduce.hpp"
#include "clfold/algorithms/tolerance.hpp"

namespace clfold {

/// A run to a tolerance takes at least this many samples. From then on it also believes an error of
/// 0.
struct LeastCount {
  explicit LeastCount(std::uint64_t count) : samples(count) {}
  std::uint64_t samples;
};

namespace detail {

/// Calls `visit` on an estimate, or on each in arrays and vectors of them.
template <class Result, class Visit>
void for_each_estimate(Result& result, const Visit& visit) {
  if constexpr (requires { result.size(); }) {
    for (auto& part : result) for_each_estimate(part, visit);
  } else {
    visit(result);
  }
}

/// Samples that are all equal may only mean that a rare event has not come up yet, so an error of 0
/// counts from `trusted` samples on.
template <class Result>
StoppedBy verdict(const Result& result, const Tolerance& tolerance, std::uint64_t least,
                  std::uint64_t trusted) {
  bool met = true;
  bool finite = true;
  for_each_estimate(result, [&](const auto& estimate) {
    finite = finite && is_finite(estimate);
    met = met && estimate.count >= (estimate.standard_error != 0 ? least : trusted) &&
          estimate.standard_error <= allowed_error(tolerance, estimate.mean);
  });
  return !finite ? StoppedBy::not_finite : met ? StoppedBy::tolerance : StoppedBy::count;
}

}  // namespace detail

/// Estimates the mean of a payoff. Nothing is stored, and a seed gives the same bits at every width
/// and on every device. A payoff that returns several values gives an array of estimates.
template <Real T, int N = auto_width>
  requires Width<N>
class MonteCarlo : public detail::Reducer {
 public:
  using Reducer::Reducer;

  /// Uses every sample. Without a payoff, it takes the source's own elements.
  template <Source S, Map M = detail::Identity>
    requires(!std::same_as<M, Tolerance>)
  auto operator()(const S& source, M payoff = {}) const {
    return run_call(*this, N,
                    [&](detail::Call& call) { return run(call, Plain{}, source, payoff); });
  }

  /// Stops once every standard error meets the tolerance, or the samples run out. The counts at
  /// which it looks are fixed, so every device stops at the same one.
  template <Source S, Map M>
  auto operator()(const S& source, M payoff, const Tolerance& tolerance) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return run(call, Plain{}, source, payoff, tolerance);
    });
  }

  template <Source S, Map M>
  auto operator()(const S& source, M payoff, const Tolerance& tolerance, LeastCount least) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return run(call, Plain{}, source, payoff, tolerance, least);
    });
  }

  /// The same for the source's own elements, perhaps with a `LeastCount`.
  template <Source S, std::same_as<LeastCount>... Least>
    requires(sizeof...(Least) <= 1)
  auto operator()(const S& source, const Tolerance& tolerance, Least... least) const {
    return (*this)(source, detail::Identity{}, tolerance, least...);
  }

  /// The payoff returns its value and a control variate, whose true mean is `known_mean`. The
  /// estimate is the value's mean, less what the control's own error predicts.
  template <Source S, Map M>
  Estimate<T> controlled(const S& source, M payoff, double known_mean) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return run(call, with_control(call, known_mean), source, payoff);
    });
  }

  /// The same until the tolerance is met, perhaps with a `LeastCount`.
  template <Source S, Map M, std::same_as<LeastCount>... Least>
    requires(sizeof...(Least) <= 1)
  Estimate<T> controlled(const S& source, M payoff, double known_mean, const Tolerance& tolerance,
                         Least... least) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return run(call, with_control(call, known_mean), source, payoff, tolerance, least...);
    });
  }

  /// A vector of `count` results from one pass. `path` is a map that may return a struct, and
  /// result `k` has the bits of a call with the map `payoff(path(...), k)`.
  template <Source S, detail::Count I, Map Path, Map Payoff>
  auto sweep(const S& source, I count, Path path, Payoff payoff) const {
    return run_call(*this, N, [&](detail::Call& call) {
      detail::SweepMap map(count, std::move(path), std::move(payoff));
      return run(call, Plain{}, source, map);
    });
  }

  /// The same until all results meet the tolerance, perhaps with a `LeastCount`.
  template <Source S, detail::Count I, Map Path, Map Payoff, std::same_as<LeastCount>... Least>
    requires(sizeof...(Least) <= 1)
  auto sweep(const S& source, I count, Path path, Payoff payoff, const Tolerance& tolerance,
             Least... least) const {
    return run_call(*this, N, [&](detail::Call& call) {
      detail::SweepMap map(count, std::move(path), std::move(payoff));
      return run(call, Plain{}, source, map, tolerance, least...);
    });
  }

  /// The estimate with its derivative by each of the `parameters`, which the payoff takes last.
  template <Source S, detail::ParameterRange Range, Map M>
  Differentiated<Estimate<T>> gradient(const S& source, const Range& parameters, M payoff) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return detail::Gradients<T>::of_mean(call, source, parameters, payoff, {}, [&](auto& mode) {
        return run(call, Plain{}, source, mode);
      });
    });
  }

  /// The same until all estimates meet the tolerance, perhaps with a `LeastCount`.
  template <Source S, detail::ParameterRange Range, Map M, std::same_as<LeastCount>... Least>
    requires(sizeof...(Least) <= 1)
  Differentiated<Estimate<T>> gradient(const S& source, const Range& parameters, M payoff,
                                       const Tolerance& tolerance, Least... least) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return detail::Gradients<T>::of_mean(
          call, source, parameters, payoff, tolerance,
          [&](auto& mode) { return run(call, Plain{}, source, mode, tolerance, least...); });
    });
  }

  /// The program that the call would build on `device()`. Nothing is built or launched.
  template <Source S, Map M = detail::Identity>
  [[nodiscard]] ProgramText program(const S& source, M payoff = {}) const {
    return detail::make_fold<T>(detail::MeanAndError{}, detail::with_width(options().launch, N),
                                detail::in_layers(source), payoff)
        .text(device());
  }

 private:
  using Plain = detail::PlainEstimator<T>;

  static detail::ControlledEstimator<T> with_control(const detail::Call& call, double known_mean) {
    if (!std::isfinite(known_mean))
      detail::fail<InvalidArgument>({"the known mean of a control variate is NaN or infinite"});
    call.agree_on(known_mean);
    return {known_mean};
  }

  template <class Estimator, class S, class M>
  static auto run(detail::Call& call, const Estimator& estimator, const S& source, M& payoff) {
    detail::EstimateRun<T, Estimator, S, M> run(call, estimator, source, payoff);
    auto result = run.to(run.size());
    detail::for_each_estimate(result, [](Estimate<T>& estimate) {
      if (!detail::is_finite(estimate)) estimate.stopped_by = StoppedBy::not_finite;
    });
    return result;
  }

  template <class Estimator, class S, class M, class... Least>
  static auto run(detail::Call& call, const Estimator& estimator, const S& source, M& payoff,
                  const Tolerance& tolerance, Least... given) {
    const auto least = (std::uint64_t{0} + ... + given.samples);
    const std::uint64_t trusted = sizeof...(Least) != 0 ? least : 1U << 24U;
    detail::check_tolerance(tolerance);
    call.agree_on(tolerance.absolute, tolerance.relative, least, trusted);
    detail::EstimateRun<T, Estimator, S, M> run(call, estimator, source, payoff);
    for (std::uint64_t count = 0;;) {
      count = run.next_look(count);
      auto result = run.to(count);
      const StoppedBy reason = detail::verdict(result, tolerance, least, trusted);
      detail::for_each_estimate(result,
                                [&](Estimate<T>& estimate) { estimate.stopped_by = reason; });
      if (reason == StoppedBy::count && count != run.size()) continue;
      return result;
    }
  }
};

}  // namespace clfold
