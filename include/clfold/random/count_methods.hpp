// The two ways to draw a Poisson or binomial count: inversion, and Hörmann's transformed rejection.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "clfold/random/law_parts.hpp"

namespace clfold::detail {

/// The count at which the distribution function reaches a folded uniform, for a mean below 10.
/// `at_zero` is P(0), and `ratio(k)` is P(k) / P(k - 1).
template <class T, class Ratio>
Value<T> count_by_inversion(const Value<T>& folded, const Value<T>& at_zero, const Ratio& ratio) {
  Variable<T> count(constant(0));
  Variable<T> term(at_zero);
  const auto next_term = [&] {
    const Value<T> factor = ratio(count.get() + constant(1));
    return term.get() * factor;
  };
  const auto step_up = [&] {
    term.set(next_term());
    count.set(count.get() + constant(1));
  };
  // A sum that nears 1 is too coarse for the upper tail, and might never reach the uniform.
  const Mask upper = folded < constant(0);
  const Mask far = upper & (folded > constant(-0x1p-10));
  Variable<T> rest(select(far, constant(0), select(upper, folded + constant(1), folded)) - at_zero);
  const auto consume = [&] {
    step_up();
    const Value<T> used = term.get();
    rest.set(rest.get() - used);
  };
  while_any([&] { return rest.get() > constant(0); }, consume, 8);

  // So there the terms are summed downwards, from the last one that matters.
  const auto from_above = [&] {
    const Value<T> negligible = folded * constant(-std::numeric_limits<T>::epsilon());
    while_any([&] { return next_term() > negligible; }, step_up, 20);
    rest.set(-folded - term.get());
    const auto step_down = [&] {
      const Value<T> factor = ratio(count.get());
      const Value<T> used = term.get() / factor;
      term.set(used);
      count.set(count.get() - constant(1));
      rest.set(rest.get() - used);
    };
    const auto goes_on = [&] {
      const Mask short_of_it = rest.get() > constant(0);
      return short_of_it & (count.get() > constant(0));
    };
    while_any(goes_on, step_down, 12);
  };
  when(far, from_above, 0.03);
  return count.get();
}

/// log(x!) less Stirling's formula, for a whole `x` from 1 on. The asymptotic series fails at small
/// `x`, so these polynomials in 1 / x^2 interpolate: at infinity and 1, 2, 4, with an error of
/// 4e-8, and at infinity and 1 to 6, 9, 16, with an error of 7e-16.
template <class T>
Value<T> stirling_error(const Value<T>& x) {
  const Value<T> r = T{1} / x;
  if constexpr (sizeof(T) == 4) {
    return r * polynomial(r * r, std::array<T, 4>{0.083333333F, -0.0027745989F, 0.00072219950F,
                                                  -0.00021946717F});
  } else {
    return r * polynomial(r * r, std::array<T, 9>{0.08333333333333333, -0.002777777776316097,
                                                  0.0007936501600915746, -0.0005951551112967818,
                                                  0.0008369923053359101, -0.001777674028963189,
                                                  0.004117365366100816, -0.006460557082531081,
                                                  0.003591289629572774});
  }
}

/// log(sqrt(2 pi mean) P(mean + distance)) for the Poisson distribution, and -infinity below 0. The
/// usual k log(mean) - mean - log(k!) cancels; no term here is much larger than the result.
template <class T>
Value<T> poisson_log_weight(const Value<T>& distance, const Value<T>& mean,
                            const Value<T>& over_mean) {
  // Stirling's formula is taken at the count plus 1, so that 0 is no special case.
  const Value<T> beyond = distance + T{1};
  const Value<T> x = mean + beyond;
  const Value<T> t = beyond * over_mean;
  const Value<T> weight =
      clfold::fma(T{0.5} - x, log_past_linear(t), (T{0.5} - beyond) * t) - stirling_error(x);
  return select(x > T{0.5}, weight, -Format<T>::infinity);
}

/// A mean, and the same as a whole number plus a remainder. Counts are found as offsets from
/// `whole`, which stay small enough for `T` where the counts themselves do not.
template <class T>
struct SplitMean {
  Value<T> rounded;
  Value<std::int64_t> whole;
  Value<T> remainder;
};

/// Proposes the offset floor((2 a / (1/2 - |u|) + b) u + centre) for a uniform u around 0.
template <class T>
struct Hat {
  Value<T> a;
  Value<T> b;
  Value<T> centre;
  Value<T> height;  // Over the density of the proposals, it bounds exp(log weight).
  Value<T> deviation;
};

/// A float proposal cannot tell neighbouring counts apart once the deviation is in the thousands.
/// It then picks a run of counts, this long, and one more uniform picks among them.
template <class T>
Value<T> run_length(const Value<T>& deviation) {
  const Value<T> length = clfold::bit_cast<T>(bits_of(deviation * constant(0x1p-11)) &
                                              constant(~Format<T>::fraction_mask));
  return select(length > constant(1), length, constant(1));
}

template <class Source, class T>
Value<std::int32_t> place_in_run(const Source& source, const Value<T>& length) {
  Variable<std::int32_t> place(constant(0));
  const auto pick = [&] {
    place.set(convert<std::int32_t>(uniform_from<T>(next_draw(source)) * length));
  };
  when_drawing(length > constant(1), pick, 0.1);
  return place.get();
}

/// A count for a mean of 0 to 2^62, or -1 if the retries run out. `invert(folded)` serves means
/// below 10. `log_weight(distance)` is the logarithm of the probability at that distance from the
/// mean, up to the constant in the hat's height. The draws do not depend on the method.
template <class Source, class T, class Invert, class LogWeight>
Value<std::int64_t> draw_count(const Source& source, const SplitMean<T>& mean, const Hat<T>& given,
                               const Invert& invert, const LogWeight& log_weight) {
  constexpr bool in_float = sizeof(T) == 4;
  const Hat<T> hat{in_kernel(given.a), in_kernel(given.b), in_kernel(given.centre),
                   in_kernel(given.height), given.deviation};
  const Value<T> remainder = in_kernel(mean.remainder);
  // Beyond this no count has a chance, and the weight's terms would start to cancel.
  const Value<T> reach = in_kernel(hat.deviation * constant(40));
  const Value<T> length = run_length(hat.deviation);
  const Value<T> run = in_kernel(length);
  const Value<T> over_run = in_kernel(constant(1) / length);
  const Value<T> to_middle = in_kernel((length - constant(1)) * constant(0.5) - mean.remainder);

  const auto attempt = [&](const std::array<Value<T>, 2>& uniforms) {
    const auto& [folded, v] = uniforms;
    const Value<T> steepness = constant(1) / abs(folded);
    const Value<T> u = folded - flip_sign(Value<T>(constant(0.5)), bits_of(folded));
    const Value<T> bend = hat.a * steepness;
    const Value<T> proposal = fma(fma(bend, constant(2), hat.b), u, hat.centre);
    const Value<T> offset = in_float ? floor(proposal * over_run) * run : floor(proposal);
    const Value<T> level = log_of_normal(v * hat.height / fma(bend, steepness, hat.b));
    const Mask below = level < log_weight(in_float ? offset + to_middle : offset - remainder);
    return select(below & (abs(offset) < reach), offset, constant(Format<T>::nan));
  };

  const auto draw_pair = [&] {
    return std::array{folded_uniform_from<T>(next_draw(source)),
                      positive_uniform_from<T>(next_draw(source))};
  };
  const std::array<Value<T>, 2> first = draw_pair();
  // In float a block of four words serves two attempts, and nearly every vector needs both.
  const std::array<Value<T>, 2> second = in_float ? draw_pair() : first;

  const Mask small = in_kernel(mean.rounded) < constant(10);
  Variable<T> offset(constant(0));
  const auto first_attempts = [&] {
    const Value<T> outcome = attempt(first);
    const Value<T> spare = in_float ? attempt(second) : outcome;
    offset.set(select(isnan(outcome), spare, outcome));
  };
  when(small, [&] { offset.set(invert(first[0])); }, 0.5);
  when(!small, first_attempts, 0.5);
  retry_rejected(offset, [&] { return attempt(draw_pair()); }, 1);

  const Value<T> found = offset.get();
  const Mask failed = isnan(found);
  const Value<std::int64_t> base = select(mean.rounded < constant(10), constant(0), mean.whole);
  const Value<std::int64_t> count =
      convert<std::int64_t>(select(failed, constant(0), found)) + base;
  if constexpr (in_float) {
    return select(failed, constant(-1), count + place_in_run(source, run));
  } else {
    return select(failed, constant(-1), count);
  }
}

}  // namespace clfold::detail
