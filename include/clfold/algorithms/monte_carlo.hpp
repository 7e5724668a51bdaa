// The mean of a payoff over samples, with its standard error.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "clfold/algorithms/reduce.hpp"
#include "clfold/engine/samples.hpp"

namespace clfold {

/// Met when the error is at most `absolute`, or at most `relative` times the value's magnitude.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// What ended a Monte Carlo run.
enum class StoppedBy {
  count,       ///< The samples ran out.
  tolerance,   ///< Every payoff met the tolerance.
  not_finite,  ///< A mean or its error was NaN or infinite, so no tolerance could be met.
};

/// The result of `MonteCarlo`.
template <Real T>
struct Estimate {
  T mean;
  T standard_error;
  std::uint64_t count;
  StoppedBy stopped_by = StoppedBy::count;
};

namespace detail {

inline void check_tolerance(const Tolerance& tolerance) {
  for (const auto& [name, value] :
       {std::pair{"absolute", tolerance.absolute}, {"relative", tolerance.relative}}) {
    if (std::isnan(value) || value < 0) {
      fail<InvalidArgument>({"the ", name, " tolerance is ", value < 0 ? "negative" : "NaN"});
    }
  }
}

/// The greatest error that meets the tolerance.
inline double allowed_error(const Tolerance& tolerance, double value) {
  return larger(tolerance.absolute, rounded(tolerance.relative * std::fabs(value)));
}

struct MeanAndError : op::Moments {
  template <class T>
  static Estimate<T> finish(const std::array<T, 3>& state, std::uint64_t count) {
    const Statistics<T> moments = Moments::finish(state, count);
    // In double, since a small variance over a large count underflows a float.
    const double error = std::sqrt(double{moments.variance} / static_cast<double>(count));
    return {moments.mean, with_quiet_nan(static_cast<T>(error)), count};
  }
};

/// The count after `count` at which a run looks at its error. Counts double while launches are
/// short, and then grow in quarter steps so that little work is wasted.
constexpr std::uint64_t next_look(std::uint64_t count) {
  if (count == 0) return 4096;
  return count + (count < 1U << 22U ? count : std::bit_floor(count) / 4);
}

template <class T>
StoppedBy verdict(const Estimate<T>* estimates, std::size_t count, const Tolerance& tolerance) {
  bool met = true;
  for (std::size_t i = 0; i < count; ++i) {
    const Estimate<T>& estimate = estimates[i];
    if (!std::isfinite(estimate.mean) ||
        (estimate.count > 1 && !std::isfinite(estimate.standard_error))) {
      return StoppedBy::not_finite;
    }
    // Samples that are all equal may only mean that a rare event has not come up yet.
    const bool trusted = estimate.standard_error != 0 || estimate.count >= 1U << 24U;
    met = met && trusted && estimate.standard_error <= allowed_error(tolerance, estimate.mean);
  }
  return met ? StoppedBy::tolerance : StoppedBy::count;
}

template <class T>
std::pair<Estimate<T>*, std::size_t> estimates_in(Estimate<T>& one) {
  return {&one, 1};
}
template <class T, std::size_t K>
std::pair<Estimate<T>*, std::size_t> estimates_in(std::array<Estimate<T>, K>& several) {
  return {several.data(), K};
}

}  // namespace detail

/// Estimates the mean of a payoff. Nothing is stored, and a seed gives the same bits at every width
/// and on every device. A payoff that returns several values gives an array of estimates.
template <Real T, int N = auto_width>
  requires Width<N>
class MonteCarlo : public detail::Reducer {
 public:
  using Reducer::Reducer;

  /// Uses every sample.
  template <Source S, Map M>
  auto operator()(const S& source, M payoff) const try {
    const auto job = make_job(source, payoff);
    require_samples(job);
    return job.result(detail::execute(target(), options(), job), job.count);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// Stops once every standard error meets the tolerance, or the samples run out. The counts at
  /// which it looks are fixed, so every device stops at the same one.
  template <Source S, Map M>
  auto operator()(const S& source, M payoff, const Tolerance& tolerance) const try {
    detail::check_tolerance(tolerance);
    const auto job = make_job(source, payoff);
    require_samples(job);
    detail::Execution execution(target(), options(), job);
    for (std::uint64_t count = 0;;) {
      count = detail::smaller(detail::next_look(count), job.count);
      auto result = job.result(execution.run_to(count), count);
      const auto [estimates, size] = detail::estimates_in(result);
      const StoppedBy reason = detail::verdict(estimates, size, tolerance);
      for (std::size_t i = 0; i < size; ++i) estimates[i].stopped_by = reason;
      if (reason != StoppedBy::count || count == job.count) return result;
    }
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The program that the call would build on `device()`. Nothing is built or launched.
  template <Source S, Map M>
  [[nodiscard]] ProgramText program(const S& source, M payoff) const {
    return make_job(source, payoff).text(device());
  }

 private:
  template <class S, class M>
  auto make_job(const S& source, M& payoff) const {
    return detail::make_fold<T>(detail::MeanAndError{}, N, options().launch, source, payoff);
  }

  static void require_samples(const detail::Job& job) {
    if (job.count == 0)
      detail::fail<InvalidArgument>({"a Monte Carlo run needs samples, but has zero"});
  }
};

}  // namespace clfold
