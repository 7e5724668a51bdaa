// The midpoint, trapezoid and Simpson rules on equal steps.
#pragma once

#include <cmath>
#include <cstdint>

#include "clfold/algorithms/integral_kronrod.hpp"

namespace clfold {

/// A fixed rule on equal steps.
enum class Rule {
  midpoint,
  trapezoid,
  simpson,  ///< Needs an even number of steps.
};

namespace detail {

/// The rule's value, with only its rounding as the error. All three rules share one program.
template <class T, class F>
Integral<double> apply_rule(const Integrator<T>& integrator, F& f, const Span<T>& span, Rule rule,
                            std::uint64_t steps) {
  const bool closed = rule != Rule::midpoint;
  const std::uint64_t count = closed ? steps + 1 : steps;
  const double step = 2 * (span.half_width() / static_cast<double>(steps));
  const auto job = integrator.sums(count, [&](const Position& position) {
    const Value<T> place = index_and_a_half<T>(position) - (closed ? T{0.5} : T{0});
    const Value<T> x = fma(place, static_cast<T>(step), span.low);
    const Index index = position.index();
    const Mask is_last = index == steps;  // Never, for the midpoint rule.
    const Mask is_odd = (position.lane & constant(1)) != constant(0);
    const Value<T> inner = select(is_odd, rule == Rule::simpson ? T{2} : T{1}, constant(T{1}));
    const Value<T> weight = select(is_last | (index == constant(0)), closed ? T{0.5} : T{1}, inner);
    return weight * integrand_at<T>(f, position, select(is_last | (x > span.high), span.high, x));
  });
  const auto [sum, magnitude] =
      job.result(execute(integrator.reducer.target(), integrator.reducer.options(), job), count);
  const double factor = rule == Rule::simpson ? step / 1.5 : step;
  return {rounded(factor * sum), rounded(factor * magnitude * (8 * epsilon<T>)), count};
}

/// The error is the difference from the same rule on half as many steps.
template <class T, class F>
Integral<T> integrate_by_rule(const Integrator<T>& integrator, F& f, const Span<T>& span, Rule rule,
                              std::uint64_t steps, const Tolerance& tolerance) {
  if (steps == 0 || steps > std::uint64_t{1} << 52U) {
    fail<InvalidArgument>({"a rule takes from 1 to 2^52 steps, not ", steps});
  }
  if (rule == Rule::simpson && steps % 2 != 0) {
    fail<InvalidArgument>({"Simpson's rule needs an even number of steps, not ", steps});
  }
  if (span.low == span.high) return integrator.nothing();
  // A checkpoint holds one job, so it goes to the longer.
  Options unsaved = integrator.reducer.options();
  unsaved.checkpoint = {};
  const Reducer plain(integrator.reducer.target(), std::move(unsaved));
  const std::uint64_t fewer = rule == Rule::simpson ? steps / 4 * 2 : steps / 2;
  const Integral<double> coarse =
      fewer == 0 ? Integral<double>{unbounded<double>}
                 : apply_rule<T>({plain, integrator.width}, f, span, rule, fewer);
  const Integral<double> fine = apply_rule(integrator, f, span, rule, steps);
  return judged<T>(span.sign * fine.value, std::fabs(fine.value - coarse.value) + fine.error,
                   fine.evaluations + coarse.evaluations, tolerance);
}

}  // namespace detail
}  // namespace clfold
