// What a gradient does about jumps: a mean's includes them, and an integral's refuses them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "clfold/algorithms/gradient/jump_terms.hpp"
#include "clfold/algorithms/integrate/result.hpp"
#include "clfold/derive/analysis.hpp"

namespace clfold::detail {

/// A division is named only once it has been seen to jump.
void name_jumps(auto& result, const auto& parametric, bool with_divisions) {
  result.jump_operations.clear();
  for (const Jump& jump : parametric.jumps) {
    if (with_divisions || !jump.is_singular) result.jump_operations.emplace_back(jump.name);
  }
  std::sort(result.jump_operations.begin(), result.jump_operations.end());
  result.may_jump = !result.jump_operations.empty();
}

/// Whether jumps may add to the slope of a mean.
bool may_add(const auto& parametric) {
  return std::any_of(parametric.jumps.begin(), parametric.jumps.end(),
                     [](const Jump& jump) { return jump.differs; });
}

template <class T, class S, class Parametric>
void add_jump_terms(Call& call, const S& source, Parametric& parametric,
                    Differentiated<Estimate<T>>& result,
                    const std::optional<Tolerance>& tolerance) {
  if (!may_add(parametric) || !is_finite(result.value)) return;
  const auto points = in_layers(source);
  const MarkedMap<T> map([&](const Position& position, NodeId opening) {
    return parametric.element(points, position, opening);
  });
  std::vector<Suspect> suspects;
  for (std::size_t k = 0; k < parametric.size(); ++k) {
    const double slope = result.gradient[k].mean;
    const double error = result.gradient[k].standard_error;
    const auto count = static_cast<double>(result.value.count);
    const double rate = std::max(std::fabs(slope), error * std::sqrt(count));
    if (parametric.reads(k)) suspects.push_back({k, parametric.value(k), slope, error, rate});
  }
  const auto marked = [&] {
    const MarkedSource each{{}, points.size()};
    if constexpr (has_replicates<S>) {
      return Replicates(source.replicates(), each);
    } else {
      return each;
    }
  };
  Pilot pilot(call, map, marked());
  name_jumps(result, parametric, true);
  const double epsilon = std::numeric_limits<decltype(parametric.value(0))>::epsilon();
  JumpTerms(pilot, result, epsilon, tolerance, parametric.has_discrete_draw).add(suspects);
  name_jumps(result, parametric, !result.differenced.empty());
}

/// A rule's nodes cannot follow a jump, so an integral with one has no gradient.
template <class T, class Parametric>
void refuse_jump_terms(Call& call, const MarkedMap<T>& map, const Parametric& parametric,
                       Differentiated<Integral<T>>& result) {
  constexpr std::uint64_t points = 4096;
  if (result.value.evaluations == 0 || !std::isfinite(result.value.value)) return;
  std::vector<Suspect> suspects;
  for (std::size_t k = 0; k < parametric.size(); ++k) {
    const double slope = result.gradient[k].value;
    const double error = result.gradient[k].error;
    if (parametric.reads(k))
      suspects.push_back({k, parametric.value(k), slope, error, std::fabs(slope)});
  }
  Pilot pilot(call, map, MarkedSource{{}, points});
  name_jumps(result, parametric, true);
  JumpSearch search(pilot, Estimate<T>{result.value.value, 0, points}, parametric.size(),
                    result.jump_operations);
  for (const Suspect& mover : search.among(suspects, 1)) {
    refuse_jump(result.jump_operations, mover.number,
                {"whose share an integral's gradient cannot include; change the variable so that "
                 "the jump stays in place, or take the gradient of a MonteCarlo mean"});
  }
  name_jumps(result, parametric, false);
}

}  // namespace clfold::detail
