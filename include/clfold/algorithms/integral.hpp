// What the methods of integration share.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <type_traits>

#include "clfold/algorithms/integrate/inspection.hpp"
#include "clfold/algorithms/integrate/integrand.hpp"
#include "clfold/algorithms/integrate/result.hpp"
#include "clfold/algorithms/monte_carlo.hpp"
#include "clfold/jobs/collect/job.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

template <class T>
inline constexpr T epsilon = std::numeric_limits<T>::epsilon();
template <class T>
inline constexpr T unbounded = std::numeric_limits<T>::infinity();

/// Fills in a new `result` where it lies. Copying it there would take longer than all the rest.
template <class T>
void judge(Integral<T>& result, double value, double error, std::uint64_t evaluations,
           const Tolerance& goal) {
  result.value = with_quiet_nan(static_cast<T>(value));
  result.error = static_cast<T>(error);
  result.evaluations = evaluations;
  const bool finite = std::isfinite(result.value) && std::isfinite(result.error);
  if (!finite) result.error = unbounded<T>;
  result.converged = finite && result.error <= allowed_error(goal, result.value);
  if (!result.converged) result.shortfall = finite ? Shortfall::evaluations : Shortfall::not_finite;
}

template <class T>
Integral<T> judged(double value, double error, std::uint64_t evaluations, const Tolerance& goal) {
  Integral<T> result;
  judge(result, value, error, evaluations, goal);
  return result;
}

/// An error that would meet the tolerance is then not to be believed.
template <class T>
void fall_short(Integral<T>& result, Shortfall shortfall) {
  if (result.shortfall == Shortfall::not_finite) return;
  if (result.converged) result.error = unbounded<T>;
  result.converged = false;
  result.shortfall = shortfall;
}

inline Evaluations checked_cap(std::uint64_t max_evaluations) {
  // The upper limit catches a negative number that was converted.
  if (max_evaluations < 128 || max_evaluations > count_limit) {
    fail<InvalidArgument>({"max_evaluations must be from 128 to 2^62, not ", max_evaluations});
  }
  return {.most = max_evaluations};
}

/// With `most` filled in.
inline Evaluations checked_bounds(Evaluations bounds, std::uint64_t default_cap,
                                  unsigned least_bits) {
  if (bounds.least > std::uint64_t{1} << least_bits) {
    fail<InvalidArgument>(
        {"the least evaluations must be from 0 to 2^", least_bits, ", not ", bounds.least});
  }
  if (bounds.most == 0) bounds.most = std::max(default_cap, 4 * bounds.least);
  if (bounds.least > checked_cap(bounds.most).most) {
    fail<InvalidArgument>(
        {"the least evaluations, ", bounds.least, ", exceed the most, ", bounds.most});
  }
  return bounds;
}

/// A limit of integration in `T`.
template <class T>
T checked_limit(double limit, bool may_be_infinite) {
  if (std::isnan(limit)) fail<InvalidArgument>({"a limit of integration is NaN"});
  if (std::isinf(limit) && !may_be_infinite) {
    fail<InvalidArgument>({"a limit of integration is infinite, which a fixed rule cannot take"});
  }
  if (std::isfinite(limit) && std::fabs(limit) > std::numeric_limits<T>::max()) {
    fail<InvalidArgument>({"a limit of integration is beyond the range of float"});
  }
  return static_cast<T>(limit);
}

/// The integrals of an integrand that returns `Outputs`: an array only if that is one.
template <class Outputs, class Results>
auto shaped_as(const Results& results) {
  if constexpr (is_array<Outputs>) {
    return results;
  } else {
    return results[0];
  }
}

/// The source whose map receives the `Position` itself.
struct Positions : SourceBase {
  std::uint64_t count;

  [[nodiscard]] std::uint64_t size() const { return count; }
  template <class T, class Use>
  auto visit(const Position& position, const Use& use) const {
    return use(position);
  }
};

/// Where and how an integration runs.
template <class T>
struct Integrator {
  Call& call;

  /// The integral over an empty range.
  template <class Outputs>
  [[nodiscard]] auto nothing() const {
    return shaped_as<Outputs>(std::array<Integral<T>, output_count<Outputs>>{});
  }

  /// The job for the outputs of `trace(position)` at each of `count` elements. `turns` is about how
  /// often the trace's open-ended loop turns.
  template <class Trace>
  [[nodiscard]] std::unique_ptr<CollectJob> collecting(std::size_t count, double turns,
                                                       const Trace& trace) const {
    auto job = std::make_unique<CollectJob>(type_of<T>, count, call.launch());
    const WithoutChecks but_the_integrand;
    record_job<T>(job->map, [&](const Position& position) { output(trace(position)); });
    job->map.cost *= turns;
    return job;
  }

  /// The job that sums each output of `term(position)`, and its magnitude, which bounds the
  /// rounding error.
  template <class Term>
  [[nodiscard]] auto sums(std::uint64_t count, const Term& term) const {
    const auto both = [&](const Position& position) {
      return with_magnitudes(as_array(term(position)));
    };
    const WithoutChecks but_the_integrand;
    return make_fold<T>(op::Sum{}, call.launch(), Positions{{}, count}, both);
  }

  template <std::size_t K>
  static std::array<Value<T>, 2 * K> with_magnitudes(const std::array<Value<T>, K>& y) {
    return array_of<2 * K>(
        [&](std::size_t i) -> Value<T> { return i % 2 == 0 ? y[i / 2] : abs(y[i / 2]); });
  }
};

}  // namespace clfold::detail
