// Defines the search for a jump that a parameter of an integrand moves.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/gradient/jump_search.hpp"
#include "clfold/algorithms/gradient/jumps.hpp"

namespace clfold::detail {

template <class T>
void refuse_jump_terms(Call& call, const ParametricTrace<T>& integrand,
                       const GradientParameters<T>& parameters,
                       Differentiated<Integral<T>>& result) {
  constexpr std::uint64_t points = 4096;  // The most that the search may take.
  if (result.value.evaluations == 0 || !std::isfinite(result.value.value)) return;
  std::vector<typename JumpSearch<T>::Candidate> candidates;
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    const double slope = result.gradient[k].value;
    const double error = result.gradient[k].error;
    if (parameters.reads(k))
      candidates.push_back({k, parameters.value(k), slope, error, std::fabs(slope)});
  }
  const ShiftedMap<T> map(integrand, points, 1);
  Pilot<T> pilot(call, map);
  name_jumps(result, parameters, true);
  JumpSearch<T> search(pilot, {result.value.value, 0, points}, parameters.size(),
                       result.jump_operations);
  for (const auto& found : search.among(candidates, 1)) {
    refuse_jump(result.jump_operations, found.number,
                {"whose share an integral's gradient cannot include; change the variable so that "
                 "the jump stays in place, or take the gradient of a MonteCarlo mean"});
  }
  name_jumps(result, parameters, false);
}

#ifdef CLFOLD_COMPILING
template void refuse_jump_terms(Call&, const ParametricTrace<float>&,
                                const GradientParameters<float>&, Differentiated<Integral<float>>&);
template void refuse_jump_terms(Call&, const ParametricTrace<double>&,
                                const GradientParameters<double>&,
                                Differentiated<Integral<double>>&);
#endif

}  // namespace clfold::detail
