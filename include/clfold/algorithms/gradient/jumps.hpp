// What a gradient says of jumps, and how an integral's refuses them.
#pragma once

#include <algorithm>
#include <cstddef>

#include "clfold/algorithms/differentiated.hpp"
#include "clfold/algorithms/integrate/result.hpp"
#include "clfold/jobs/gradient/map.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

/// A division is named only once it has been seen to jump.
template <class Result, class T>
void name_jumps(Differentiated<Result>& result, const GradientParameters<T>& parameters,
                bool with_divisions) {
  result.jump_operations.clear();
  for (const Jump& jump : parameters.jumps) {
    if (with_divisions || !jump.is_singular) result.jump_operations.emplace_back(jump.name);
  }
  std::sort(result.jump_operations.begin(), result.jump_operations.end());
  result.may_jump = !result.jump_operations.empty();
}

/// Whether jumps may add to the slope of a mean.
template <class T>
bool may_add(const GradientParameters<T>& parameters) {
  return std::any_of(parameters.jumps.begin(), parameters.jumps.end(),
                     [](const Jump& jump) { return jump.differs; });
}

/// Records a map's value at a position, with parameters that belong to an opening.
template <class T>
using ParametricTrace = FunctionRef<Value<T>(const Position& position, NodeId opening)>;

/// A rule's nodes cannot follow a jump, so an integral with one has no gradient. The mean of
/// `integrand` over positions is the integral. Defined in jump_refusal.hpp.
template <class T>
void refuse_jump_terms(Call& call, const ParametricTrace<T>& integrand,
                       const GradientParameters<T>& parameters,
                       Differentiated<Integral<T>>& result);

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/gradient/jump_refusal.hpp"
#endif
