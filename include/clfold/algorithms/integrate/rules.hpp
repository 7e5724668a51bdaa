// The midpoint, trapezoid and Simpson rules on equal steps.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "clfold/algorithms/integrate/kronrod.hpp"

namespace clfold {

/// A fixed rule on equal steps.
enum class Rule {
  midpoint,
  trapezoid,
  simpson,  ///< Needs an even number of steps.
};

namespace detail {

struct RuleSum {
  double value = 0;
  double magnitude = 0;  // The integral of |f|.
  std::uint64_t evaluations = 0;
  Form form = Form::other;
};

/// All three rules share one program.
template <class T, class F>
auto apply_rule(const Integrator<T>& integrator, F& f, const Span<T>& span, Rule rule,
                std::uint64_t steps, PassOptions how = {}) {
  const bool closed = rule != Rule::midpoint;
  const std::uint64_t count = closed ? steps + 1 : steps;
  const double step = 2 * (span.half_width() / static_cast<double>(steps));
  std::array<Form, output_count<decltype(integrand_at<T>(f, Position{}, Value<T>{}))>> forms{};
  const auto job = integrator.sums(count, [&](const Position& position) {
    const Value<T> place = index_and_a_half<T>(position) - (closed ? T{0.5} : T{0});
    const Value<T> x = fma(place, static_cast<T>(step), span.low);
    const Index index = position.index();
    const Mask is_last = index == steps;  // Never, for the midpoint rule.
    const Mask is_odd = (position.lane & constant(1)) != constant(0);
    const Value<T> inner = select(is_odd, rule == Rule::simpson ? T{2} : T{1}, constant(T{1}));
    const Value<T> weight = select(is_last | (index == constant(0)), closed ? T{0.5} : T{1}, inner);
    const Value<T> inside = select(is_last | (x > span.high), span.high, x);
    Inspection<T> inspection;
    auto y = as_array(integrand_at<T>(f, position, inside));
    inspection.close();
    forms = inspection.forms_of(y);
    for (Value<T>& one : y) one = weight * one;
    return y;
  });
  const auto sums = job.result(integrator.call.run(job, how), count);
  const double factor = rule == Rule::simpson ? step / 1.5 : step;
  return array_of<std::tuple_size_v<decltype(sums)> / 2>([&](std::size_t k) {
    return RuleSum{rounded(factor * sums[2 * k]), rounded(factor * sums[2 * k + 1]), count,
                   forms[k]};
  });
}

/// The error is the difference from the same rule on half as many steps.
template <class T>
Integral<T> judged_rule(const RuleSum& fine, const RuleSum& coarse, double sign,
                        const Tolerance& tolerance) {
  const double difference = std::fabs(fine.value - coarse.value);
  const double noise = rounded(fine.magnitude * (8 * epsilon<T>));
  Integral<T> result = judged<T>(sign * fine.value, difference + noise,
                                 fine.evaluations + coarse.evaluations, tolerance);
  // An absolute tolerance would let through a sum that has only touched the flank of the mass.
  const bool is_blind =
      fine.magnitude == 0 ? fine.form == Form::other : difference > fine.magnitude / 2;
  if (coarse.evaluations == 0 && std::isfinite(result.value)) {
    result.shortfall = Shortfall::evaluations;
  } else if (result.converged && is_blind) {
    fall_short(result, Shortfall::few_points);
  } else if (!result.converged && difference < noise) {
    fall_short(result, Shortfall::rounding);
  }
  return result;
}

template <class T, class F>
auto integrate_by_rule(const Integrator<T>& integrator, F& f, const Span<T>& span, Rule rule,
                       std::uint64_t steps, const Tolerance& tolerance) {
  if (steps == 0 || steps > std::uint64_t{1} << 52U) {
    fail<InvalidArgument>({"a rule takes from 1 to 2^52 steps, not ", steps});
  }
  if (rule == Rule::simpson && steps % 2 != 0) {
    fail<InvalidArgument>({"Simpson's rule needs an even number of steps, not ", steps});
  }
  using Outputs = decltype(integrand_at<T>(f, Position{}, Value<T>{}));
  constexpr std::size_t outputs = output_count<Outputs>;
  if (span.low == span.high) return integrator.template nothing<Outputs>();
  // A checkpoint holds one job, so it goes to the longer.
  const std::uint64_t fewer = rule == Rule::simpson ? steps / 4 * 2 : steps / 2;
  const auto coarse =
      fewer == 0 ? array_of<outputs>([](std::size_t /*k*/) { return RuleSum{unbounded<double>}; })
                 : apply_rule(integrator, f, span, rule, fewer, {.is_saved = false});
  const auto fine = apply_rule(integrator, f, span, rule, steps);
  return shaped_as<Outputs>(array_of<outputs>(
      [&](std::size_t k) { return judged_rule<T>(fine[k], coarse[k], span.sign, tolerance); }));
}

}  // namespace detail
}  // namespace clfold
