// Defines the gradients of sums and means, in forward and in reverse mode.
#pragma once

#include <utility>
#include <vector>

#include "clfold/algorithms/gradient.hpp"
#include "clfold/algorithms/gradient/jump_terms.hpp"
#include "clfold/algorithms/monte_carlo/run.hpp"
#include "clfold/jobs/gradient/forward.hpp"
#include "clfold/jobs/gradient/reverse.hpp"

namespace clfold::detail {

/// From the value followed by its derivatives.
template <class Result, class T>
Differentiated<Result> differentiated(std::vector<Result> all, ParametricSource<T>& source) {
  const Result value = all[0];
  all.erase(all.begin());
  Differentiated<Result> result{value, std::move(all)};
  name_jumps(result, source.parameters(), false);
  return result;
}

template <class T, Mode mode, class Op>
Differentiated<T> sum_gradient(Call& call, ParametricSource<T>& source) {
  const auto run = [&](const auto& job) {
    const Partial total = call.run(job);
    return differentiated(job.count == 0 ? std::vector<T>(job.outputs(), empty_result<T>(Op{}))
                                         : job.results_of(total, job.count),
                          source);
  };
  if constexpr (mode == Mode::reverse) {
    return run(ReverseFold<T, Op>(call.launch(), source));
  } else {
    ForwardSource<T> forward(source);
    return run(EachFold<T, Op>(call.launch(), forward));
  }
}

template <class T, Mode mode>
Differentiated<Estimate<T>> mean_gradient(Call& call, ParametricSource<T>& source,
                                          const StoppingRule& rule) {
  rule.check(call);
  std::vector<Estimate<T>> all;
  if constexpr (mode == Mode::reverse) {
    all = EstimateRun<T, PlainEstimator<T>, ReverseFold>(call, source).until(rule);
  } else {
    ForwardSource<T> forward(source);
    all = EstimateRun<T>(call, forward).until(rule);
  }
  Differentiated<Estimate<T>> result = differentiated(std::move(all), source);
  add_jump_terms(call, source, result, rule.tolerance);
  return result;
}

template <class T>
Differentiated<T> exact_sum_gradient(Call& call, ParametricSource<T>& source) {
  ExactJob<T> plain(source.count, call.launch());
  record_job<T>(plain.map, [&](const Position& position) {
    output(source.element(position, no_node, no_node));
  });
  const ReverseJob<T> job(plain, source);
  const Partial total = call.run(job);
  if (total.empty()) return differentiated(std::vector<T>(job.outputs()), source);
  auto [value, cells] = job.split(total);
  return differentiated(job.with_sums(ExactJob<T>::unpack(value).nearest(), cells), source);
}

#ifdef CLFOLD_COMPILING
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are those of templates.
#define CLFOLD_INSTANTIATE(T, mode)                                                           \
  template Differentiated<T> sum_gradient<T, mode, op::Sum>(Call&, ParametricSource<T>&);     \
  template Differentiated<T> sum_gradient<T, mode, op::CompensatedSum>(Call&,                 \
                                                                       ParametricSource<T>&); \
  template Differentiated<Estimate<T>> mean_gradient<T, mode>(Call&, ParametricSource<T>&,    \
                                                              const StoppingRule&);
// NOLINTEND(bugprone-macro-parentheses)
CLFOLD_INSTANTIATE(float, Mode::forward)
CLFOLD_INSTANTIATE(float, Mode::reverse)
CLFOLD_INSTANTIATE(double, Mode::forward)
CLFOLD_INSTANTIATE(double, Mode::reverse)
#undef CLFOLD_INSTANTIATE
template Differentiated<float> exact_sum_gradient(Call&, ParametricSource<float>&);
template Differentiated<double> exact_sum_gradient(Call&, ParametricSource<double>&);
#endif

}  // namespace clfold::detail
