// What a gradient says of jumps.
#pragma once

#include <algorithm>

#include "clfold/algorithms/differentiated.hpp"
#include "clfold/derive/analysis.hpp"

namespace clfold::detail {

/// A division is named only once it has been seen to jump.
template <class Result>
void name_jumps(Differentiated<Result>& result, const Jumps& jumps, bool with_divisions) {
  result.jump_operations.clear();
  for (const Jump& jump : jumps.all) {
    if (with_divisions || !jump.is_singular) result.jump_operations.emplace_back(jump.name);
  }
  std::sort(result.jump_operations.begin(), result.jump_operations.end());
  result.may_jump = !result.jump_operations.empty();
}

/// Whether jumps may add to the slope of a mean.
inline bool may_add(const Jumps& jumps) {
  return std::any_of(jumps.all.begin(), jumps.all.end(),
                     [](const Jump& jump) { return jump.differs; });
}

}  // namespace clfold::detail
