// Defines what `MonteCarlo` does with a payoff that it has traced.
#pragma once

#include <cmath>
#include <vector>

#include "clfold/algorithms/monte_carlo.hpp"
#include "clfold/algorithms/monte_carlo/run.hpp"

namespace clfold::detail {

template <class T>
std::vector<Estimate<T>> Means<T>::plain(Call& call, MappedSource& source,
                                         const StoppingRule& rule) {
  rule.check(call);
  return EstimateRun<T>(call, source).until(rule);
}

template <class T>
Estimate<T> Means<T>::controlled(Call& call, MappedSource& source, double known_mean,
                                 const StoppingRule& rule) {
  if (!std::isfinite(known_mean))
    fail<InvalidArgument>({"the known mean of a control variate is NaN or infinite"});
  call.agree_on(known_mean);
  rule.check(call);
  return EstimateRun<T, ControlledEstimator<T>>(call, source, {known_mean}).until(rule)[0];
}

template <class T>
ProgramText Means<T>::program(const Device& device, const Launch& launch, MappedSource& source) {
  return EachFold<T, MeanAndError>(launch, source).text(device);
}

#ifdef CLFOLD_COMPILING
template struct Means<float>;
template struct Means<double>;
#endif

}  // namespace clfold::detail
