// Hands the rules of differentiation to the passes, which do not name them.
#pragma once

#include "clfold/core/scalar.hpp"

namespace clfold::detail {

class Rules;

/// Defined in derive/typed_rules.hpp.
template <Real T>
const Rules& rules_in();

/// A derivative by one floating type may lead through the other, so a pass needs both.
struct RuleSet {
  const Rules& in_float;
  const Rules& in_double;

  [[nodiscard]] const Rules& in(Type type) const {
    return type == Type::f32 ? in_float : in_double;
  }
};

}  // namespace clfold::detail
