// The rule for the weights that a map gives to a quantile or a fit.
#pragma once

#include <limits>

#include "clfold/op/operation.hpp"
#include "clfold/trace/checks.hpp"

namespace clfold::detail {

/// The weight, which is at fault where it is negative or not finite.
template <Real T>
Value<T> checked_weight(const Value<T>& weight) {
  const Checking checks(true);
  const Mask holds = (weight >= constant(0)) & (weight <= constant(std::numeric_limits<T>::max()));
  return guarded(Value<T>(select(holds, weight, constant(0))), holds, weight,
                 "gives the weight $number, which must be finite and not negative");
}

}  // namespace clfold::detail
