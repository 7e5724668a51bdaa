// Reductions that keep the digits that a plain sum loses.
#pragma once

#include <type_traits>

#include "clfold/algorithms/reduce.hpp"
#include "clfold/jobs/exact/job.hpp"
#include "clfold/op/compensated.hpp"
#include "clfold/op/covariance.hpp"

namespace clfold {

namespace detail {

template <class T, class S, class M>
void record_values(ExactJob<T>& job, const S& source, M& map) {
  static_assert(std::is_same_v<OutputsOf<T, S, M>, Value<T>>,
                "clfold: ExactSum takes one value for each element");
  record_map<T>(job.map, source, map,
                [](const auto& x, const Position& /*position*/) { return x; });
}

/// The `RunningTotal` of an exact sum.
template <class T>
class ExactSumTotal {
 public:
  using Element = T;
  using DefaultMap = Identity;
  static constexpr bool can_batch = true;

  static std::size_t batch_for(std::size_t chunk) { return usual_batch(chunk); }

  template <class S, class M>
  static Partial compute(Call& call, const S& chunk, M& map, bool /*is_last*/) {
    ExactJob<T> job(as_source(chunk).size(), call.launch());
    record_values<T>(job, as_source(chunk), map);
    return call.run(job);
  }

  void commit(const Partial& sum) {
    if (sum.empty()) return;
    sum_.add(ExactJob<T>::unpack(sum));
    is_empty_ = false;
  }

  [[nodiscard]] T result(const Call& /*call*/) const { return is_empty_ ? T{0} : sum_.nearest(); }

 private:
  Superaccumulator<T> sum_;
  bool is_empty_ = true;
};

}  // namespace detail

/// A sum that is about as accurate as one in twice the precision of `T`.
template <Real T, int N = auto_width>
using CompensatedSum = Reduce<T, N, op::CompensatedSum>;

/// The covariance, correlation and moments of two series.
template <Real T, int N = auto_width>
using Covariance = Reduce<T, N, op::Covariance>;

/// The `T` that is nearest to the exact sum of a mapped source, whatever the order of the elements.
/// Calls are thread-safe.
template <Real T, int N = auto_width>
  requires Width<N>
class ExactSum : public detail::Reducer {
 public:
  using Reducer::Reducer;

  template <Source S, Map M = detail::Identity>
  auto operator()(const S& source, M map = {}) const {
    return run_call(*this, N, [&](detail::Call& call) { return sum(call, source, map); });
  }

  /// A vector of `count` results from one pass. `path` is a map that may return a struct, and
  /// result `k` has the bits of a call with the map `payoff(path(...), k)`.
  template <Source S, detail::Count I, Map Path, Map Payoff>
  auto sweep(const S& source, I count, Path path, Payoff payoff) const {
    return run_call(*this, N, [&](detail::Call& call) {
      detail::SweepMap map(count, std::move(path), std::move(payoff));
      return sum(call, source, map);
    });
  }

  /// The result with its derivative by each of the `parameters`, which the map takes last.
  template <Source S, detail::ParameterRange Range, Map M>
  Differentiated<T> gradient(const S& source, const Range& parameters, M map) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return detail::Gradients<T>::of_exact_sum(call, detail::as_source(source), parameters, map);
    });
  }

  /// An accumulator for data that comes in chunks.
  [[nodiscard]] auto accumulator() const {
    return detail::Accumulator(*this, N, detail::ExactSumTotal<T>());
  }

  /// The program that the call would build on `device()`. Nothing is built or launched.
  template <Source S, Map M = detail::Identity>
  [[nodiscard]] ProgramText program(const S& source, M map = {}) const {
    detail::ExactJob<T> job(detail::as_source(source).size(),
                            detail::with_width(options().launch, N));
    detail::record_values<T>(job, detail::as_source(source), map);
    return job.text(device());
  }

 private:
  template <class S, class M>
  static auto sum(detail::Call& call, const S& source, M& map) {
    using namespace detail;
    return results_of(map, ExactSumTotal<T>::compute(call, source, map, true),
                      [](const Partial& total) {
                        return total.empty() ? T{0} : ExactJob<T>::unpack(total).nearest();
                      });
  }
};

}  // namespace clfold
