// The search for a jump that a parameter of an integrand moves.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/gradient/jump_search.hpp"
#include "clfold/algorithms/gradient/jumps.hpp"
#include "clfold/algorithms/integrate/result.hpp"
#include "clfold/jobs/gradient/map.hpp"

namespace clfold::detail {

/// Records a map's value at a position, with parameters that belong to an opening.
template <class T>
using ParametricTrace = FunctionRef<Value<T>(const Position& position, NodeId opening)>;

/// A rule's nodes cannot follow a jump, so an integral with one has no gradient. The mean of
/// `integrand` over positions is the integral, or the mean of those of so many `members`.
template <class T>
void refuse_jump_terms(Call& call, const ParametricTrace<T>& integrand,
                       const GradientParameters<T>& parameters, const Jumps& jumps,
                       Differentiated<Integral<T>> result, std::uint64_t members) {
  constexpr std::uint64_t for_each_member = 32;  // Points, since one alone may have a jump.
  const std::uint64_t least = for_each_member * members;
  const std::uint64_t points =
      std::max<std::uint64_t>(8 * least, 4096);  // The most that the search may take.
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
  name_jumps(result, jumps, true);
  JumpSearch<T> search(pilot, {result.value.value, 0, points}, parameters.size(),
                       result.jump_operations, false, least);
  for (const auto& found : search.among(candidates, 1)) {
    refuse_jump(result.jump_operations, found.number,
                {"whose share an integral's gradient cannot include; change the variable so that "
                 "the jump stays in place, or take the gradient of a MonteCarlo mean"});
  }
}

}  // namespace clfold::detail
