// Reductions that keep the digits that a plain sum loses.
#pragma once

#include <type_traits>

#include "clfold/algorithms/reduce.hpp"
#include "clfold/jobs/exact/job.hpp"
#include "clfold/op/compensated.hpp"
#include "clfold/op/covariance.hpp"

namespace clfold {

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
  auto operator()(const S& source, M map = {}) const try {
    return with_job(detail::as_source(source), map, [&](const detail::Job& job) {
      return detail::results_of(
          map, detail::execute(target(), options(), job), [](const detail::Partial& sum) {
            return sum.empty() ? T{0} : detail::ExactJob<T>::unpack(sum).nearest();
          });
    });
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// A vector of `count` results from one pass. `path` is a map that may return a struct, and
  /// result `k` has the bits of a call with the map `payoff(path(...), k)`.
  template <Source S, detail::Count I, Map Path, Map Payoff>
  auto sweep(const S& source, I count, Path path, Payoff payoff) const try {
    return (*this)(source, detail::SweepMap(count, std::move(path), std::move(payoff)));
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The result with its derivative by each of the `parameters`, which the map takes last.
  template <Source S, detail::ParameterRange Range, Map M>
  Differentiated<T> gradient(const S& source, const Range& parameters, M map) const try {
    return detail::Gradients<T, N>::of_exact_sum(*this, detail::as_source(source), parameters, map);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The program that the call would build on `device()`. Nothing is built or launched.
  template <Source S, Map M = detail::Identity>
  [[nodiscard]] ProgramText program(const S& source, M map = {}) const {
    return with_job(detail::as_source(source), map,
                    [&](const detail::Job& job) { return job.text(device()); });
  }

 private:
  friend struct detail::Gradients<T, N>;

  template <class S, class M, class Use>
  auto with_job(const S& source, M& map, const Use& use) const {
    static_assert(std::is_same_v<detail::OutputsOf<T, S, M>, Value<T>>,
                  "clfold: ExactSum takes one value for each element");
    detail::ExactJob<T> job(detail::type_of<T>, N, source.size(), options().launch);
    detail::record_map<T>(job.map, source, map,
                          [](const auto& x, const detail::Position& /*position*/) { return x; });
    return use(job);
  }
};

}  // namespace clfold
