// The midpoint, trapezoid and Simpson rules on equal steps.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/integrate/common.hpp"
#include "clfold/algorithms/integrate/inspection.hpp"
#include "clfold/algorithms/integrate/jobs.hpp"

namespace clfold::detail {

struct RuleSum {
  double value = 0;
  double magnitude = 0;  // The integral of |f|.
  std::uint64_t evaluations = 0;
  Dependence dependence = Dependence::general;
};

/// All three rules share one program.
template <class T>
std::vector<RuleSum> apply_rule(Call& call, const LineIntegrand<T>& f, const Interval<T>& interval,
                                Rule rule, std::uint64_t steps, PassOptions how = {}) {
  const bool closed = rule != Rule::midpoint;
  const std::uint64_t count = closed ? steps + 1 : steps;
  const double step = 2 * (interval.half_width() / static_cast<double>(steps));
  std::vector<Dependence> dependences;
  const SumsJob<T> job(call, count, [&](const Position& position) {
    const Value<T> place = index_and_a_half<T>(position) - (closed ? T{0.5} : T{0});
    const Value<T> x = fma(place, static_cast<T>(step), interval.low);
    const Index index = position.index();
    const Mask is_last = index == steps;  // Never, for the midpoint rule.
    const Mask is_odd = (position.lane & constant(1)) != constant(0);
    const Value<T> inner = select(is_odd, rule == Rule::simpson ? T{2} : T{1}, constant(T{1}));
    const Value<T> weight = select(is_last | (index == constant(0)), closed ? T{0.5} : T{1}, inner);
    const Value<T> inside = select(is_last | (x > interval.high), interval.high, x);
    InspectedOutputs<T> outputs = inspect(f, position, inside, no_node);
    dependences = outputs.dependences;
    for (Value<T>& y : outputs.values) y = weight * y;
    return with_magnitudes(outputs.values);
  });
  Partial row = call.run(job, how);
  job.states.join_lanes(row, count);
  const double factor = rule == Rule::simpson ? step / 1.5 : step;
  std::vector<RuleSum> sums(f.outputs);
  for (std::size_t k = 0; k < sums.size(); ++k) {
    sums[k] = {rounded(factor * job.lane_sum(row, 2 * k, 0)),
               rounded(factor * job.lane_sum(row, 2 * k + 1, 0)), count, dependences[k]};
  }
  return sums;
}

/// The error is the difference from the same rule on half as many steps.
template <class T>
Integral<T> rule_result(const RuleSum& fine, const RuleSum& coarse, double sign,
                        const Tolerance& tolerance) {
  const double difference = std::fabs(fine.value - coarse.value);
  const double roundoff = rounded(fine.magnitude * relative_roundoff<T>);
  Integral<T> result = make_integral<T>(sign * fine.value, difference + roundoff,
                                        fine.evaluations + coarse.evaluations, tolerance);
  // An absolute tolerance would let through a sum that has only touched the flank of the mass.
  constexpr double greatest_relative_error = 0.5;
  const bool is_undersampled = fine.magnitude == 0
                                   ? fine.dependence == Dependence::general
                                   : difference > fine.magnitude * greatest_relative_error;
  if (coarse.evaluations == 0 && std::isfinite(result.value)) {
    result.shortfall = Shortfall::evaluations;
  } else if (result.converged && is_undersampled) {
    fall_short(result, Shortfall::few_points);
  } else if (!result.converged && difference < roundoff) {
    fall_short(result, Shortfall::rounding);
  }
  return result;
}

template <class T>
std::vector<Integral<T>> integrate_by_rule(Call& call, const LineIntegrand<T>& f, double a,
                                           double b, Rule rule, std::uint64_t steps,
                                           const Tolerance& tolerance) {
  check_tolerance(tolerance);
  const Interval<T> interval{checked_limit<T>(a, false), checked_limit<T>(b, false)};
  call.agree_on(tolerance.absolute, tolerance.relative);
  if (steps == 0 || steps > std::uint64_t{1} << 52U) {
    fail<InvalidArgument>({"a rule takes from 1 to 2^52 steps, not ", steps});
  }
  if (rule == Rule::simpson && steps % 2 != 0) {
    fail<InvalidArgument>({"Simpson's rule needs an even number of steps, not ", steps});
  }
  std::vector<Integral<T>> results(f.outputs);
  if (interval.low == interval.high) return results;
  // A checkpoint holds one job, so it goes to the longer.
  const std::uint64_t fewer = rule == Rule::simpson ? steps / 4 * 2 : steps / 2;
  const auto coarse = fewer == 0 ? std::vector(f.outputs, RuleSum{unbounded<double>})
                                 : apply_rule(call, f, interval, rule, fewer, {.is_saved = false});
  const auto fine = apply_rule(call, f, interval, rule, steps);
  for (std::size_t k = 0; k < results.size(); ++k)
    results[k] = rule_result<T>(fine[k], coarse[k], interval.sign, tolerance);
  return results;
}

#ifdef CLFOLD_COMPILING
template decltype(integrate_by_rule<float>) integrate_by_rule<float>;
template decltype(integrate_by_rule<double>) integrate_by_rule<double>;
#endif

}  // namespace clfold::detail
