// The mean of a payoff over samples, with its standard error.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>

#include "clfold/algorithms/reduce.hpp"
#include "clfold/inputs/samples.hpp"
#include "clfold/op/mean_and_error.hpp"

namespace clfold {

/// Met when the error is at most `absolute`, or at most `relative` times the value's magnitude.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// A run to a tolerance takes at least this many samples. From then on it also believes an error of
/// 0.
struct LeastCount {
  explicit LeastCount(std::uint64_t count) : samples(count) {}
  std::uint64_t samples;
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

/// The count after `count` at which a run looks at its error. Counts double while launches are
/// short, and then grow in quarter steps so that little work is wasted.
constexpr std::uint64_t next_look(std::uint64_t count) {
  if (count == 0) return 4096;
  return count + (count < 1U << 22U ? count : std::bit_floor(count) / 4);
}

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

/// The estimates of one call, at rising counts.
template <class T, class S, class M>
class EstimateRun {
  template <class Op>
  struct Pass {
    explicit Pass(const EstimateRun& run, const Options& options)
        : job(make_fold<T>(Op{}, run.width_, options.launch, run.source_, run.payoff_)),
          execution(run.reducer_.target(), options, require_samples(job)) {}

    auto to(std::uint64_t count, const M& map) {
      return results_of(map, execution.run_to(count),
                        [&](const Partial& row) { return job.result(row, count); });
    }

    decltype(make_fold<T>(Op{}, 0, {}, std::declval<const S&>(), std::declval<M&>())) job;
    Execution execution;
  };

 public:
  EstimateRun(const Reducer& reducer, int width, const S& source, M& payoff)
      : reducer_(reducer),
        width_(width),
        source_(source),
        payoff_(payoff),
        first_(*this, reducer.options()) {}

  [[nodiscard]] std::uint64_t size() const { return first_.job.count; }

  auto to(std::uint64_t count) {
    auto result = first_.to(count, payoff_);
    if (is_doubtful<MeanAndError>(result)) {
      if (!second_)
        second_ = std::make_unique<Pass<ScaledMeanAndError>>(
            *this, for_later_pass(reducer_.options(), count));
      mend_result<MeanAndError>(result, second_->to(count, payoff_));
    }
    return result;
  }

  /// Follows the last step. It may throw, which a `unique_ptr`'s destructor must not.
  void finish() { delete second_.release(); }  // NOLINT(readability-uniqueptr-delete-release)

 private:
  static const Job& require_samples(const Job& job) {
    if (job.count == 0) fail<InvalidArgument>({"a Monte Carlo run needs samples, but has zero"});
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is a member.
    return job;
  }

  const Reducer& reducer_;
  int width_;
  const S& source_;
  M& payoff_;
  Pass<MeanAndError> first_;
  std::unique_ptr<Pass<ScaledMeanAndError>> second_;
};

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
    detail::EstimateRun<T, S, M> run(*this, N, source, payoff);
    auto result = run.to(run.size());
    run.finish();
    detail::for_each_estimate(result, [](Estimate<T>& estimate) {
      if (!detail::is_finite(estimate)) estimate.stopped_by = StoppedBy::not_finite;
    });
    return result;
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// Stops once every standard error meets the tolerance, or the samples run out. The counts at
  /// which it looks are fixed, so every device stops at the same one.
  template <Source S, Map M>
  auto operator()(const S& source, M payoff, const Tolerance& tolerance) const {
    return run_to(source, payoff, tolerance, 0, 1U << 24U);
  }

  template <Source S, Map M>
  auto operator()(const S& source, M payoff, const Tolerance& tolerance, LeastCount least) const {
    return run_to(source, payoff, tolerance, least.samples, least.samples);
  }

  /// A vector of `count` results from one pass. `path` is a map that may return a struct, and
  /// result `k` has the bits of a call with the map `payoff(path(...), k)`.
  template <Source S, detail::Count I, Map Path, Map Payoff>
  auto sweep(const S& source, I count, Path path, Payoff payoff) const try {
    return (*this)(source, detail::SweepMap(count, std::move(path), std::move(payoff)));
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The same until all results meet the tolerance, perhaps with a `LeastCount`.
  template <Source S, detail::Count I, Map Path, Map Payoff, std::same_as<LeastCount>... Least>
    requires(sizeof...(Least) <= 1)
  auto sweep(const S& source, I count, Path path, Payoff payoff, const Tolerance& tolerance,
             Least... least) const try {
    return (*this)(source, detail::SweepMap(count, std::move(path), std::move(payoff)), tolerance,
                   least...);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The estimate with its derivative by each of the `parameters`, which the payoff takes last.
  template <Source S, detail::ParameterRange Range, Map M>
  Differentiated<Estimate<T>> gradient(const S& source, const Range& parameters, M payoff) const
      try {
    return detail::Gradients<T, N>::of_fold(*this, source, parameters, payoff);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The same until all estimates meet the tolerance, perhaps with a `LeastCount`.
  template <Source S, detail::ParameterRange Range, Map M, std::same_as<LeastCount>... Least>
    requires(sizeof...(Least) <= 1)
  Differentiated<Estimate<T>> gradient(const S& source, const Range& parameters, M payoff,
                                       const Tolerance& tolerance, Least... least) const try {
    return detail::Gradients<T, N>::of_fold(*this, source, parameters, payoff, tolerance, least...);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The program that the call would build on `device()`. Nothing is built or launched.
  template <Source S, Map M>
  [[nodiscard]] ProgramText program(const S& source, M payoff) const {
    return detail::make_fold<T>(detail::MeanAndError{}, N, options().launch, source, payoff)
        .text(device());
  }

 private:
  template <class S, class M>
  auto run_to(const S& source, M& payoff, const Tolerance& tolerance, std::uint64_t least,
              std::uint64_t trusted) const try {
    detail::check_tolerance(tolerance);
    detail::EstimateRun<T, S, M> run(*this, N, source, payoff);
    for (std::uint64_t count = 0;;) {
      count = detail::smaller(detail::next_look(count), run.size());
      auto result = run.to(count);
      const StoppedBy reason = detail::verdict(result, tolerance, least, trusted);
      detail::for_each_estimate(result,
                                [&](Estimate<T>& estimate) { estimate.stopped_by = reason; });
      if (reason == StoppedBy::count && count != run.size()) continue;
      run.finish();
      return result;
    }
  } catch (...) {
    rethrow_on_all_ranks();
  }
};

}  // namespace clfold
