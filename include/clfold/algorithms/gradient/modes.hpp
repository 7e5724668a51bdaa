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

/// From the values followed by their derivatives.
template <class Result, class T>
std::vector<Differentiated<Result>> differentiated(const std::vector<Result>& all,
                                                   ParametricSource<T>& source) {
  const std::size_t count = source.parameters().size();
  std::vector<Differentiated<Result>> results(source.outputs);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Result* slopes = all.data() + results.size() + i * count;
    results[i] = {all[i], {slopes, slopes + count}};
    name_jumps(results[i], source.parameters().jumps[i], false);
  }
  return results;
}

template <class T, Mode mode, class Op>
std::vector<Differentiated<T>> sum_gradient(Call& call, ParametricSource<T>& source) {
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
std::vector<Differentiated<Estimate<T>>> mean_gradient(Call& call, ParametricSource<T>& source,
                                                       const StoppingRule& rule) {
  rule.check(call);
  std::vector<Estimate<T>> all;
  if constexpr (mode == Mode::reverse) {
    all = EstimateRun<T, PlainEstimator<T>, ReverseFold>(call, source).until(rule);
  } else {
    ForwardSource<T> forward(source);
    all = EstimateRun<T>(call, forward).until(rule);
  }
  std::vector<Differentiated<Estimate<T>>> results = differentiated(all, source);
  for (std::size_t i = 0; i < results.size(); ++i)
    add_jump_terms(call, source, i, results[i], rule.tolerance);
  return results;
}

template <class T>
Differentiated<T> exact_sum_gradient(Call& call, ParametricSource<T>& source) {
  ExactJob<T> plain(source.count, call.launch());
  record_job<T>(plain.map, [&](const Position& position) {
    output(source.element(position, no_node, no_node)[0]);
  });
  const ReverseJob<T> job(plain, source);
  const Partial total = call.run(job);
  if (total.empty()) return differentiated(std::vector<T>(job.outputs()), source)[0];
  auto [value, cells] = job.split(total);
  return differentiated(job.with_sums({ExactJob<T>::unpack(value).nearest()}, cells), source)[0];
}

#ifdef CLFOLD_COMPILING
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are those of templates.
#define CLFOLD_INSTANTIATE(T, mode)                                                 \
  template decltype(sum_gradient<T, mode, op::Sum>) sum_gradient<T, mode, op::Sum>; \
  template decltype(sum_gradient<T, mode, op::CompensatedSum>)                      \
      sum_gradient<T, mode, op::CompensatedSum>;                                    \
  template decltype(mean_gradient<T, mode>) mean_gradient<T, mode>;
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
