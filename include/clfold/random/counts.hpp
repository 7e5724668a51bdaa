// The Poisson and binomial distributions. The hats are those of Hörmann's PTRS and BTRS.
#pragma once

#include <cstdint>
#include <numbers>
#include <type_traits>

#include "clfold/random/count_methods.hpp"

namespace clfold::detail {

/// Up to this Poisson mean, every count fits `std::int64_t`.
inline constexpr double greatest_mean = 0x1p62;

/// `mean` is split in its own type: rounding 1e15 to float would move it by a deviation.
template <class T, class P>
SplitMean<T> split_mean(const Value<P>& mean) {
  if constexpr (std::is_integral_v<P>) {
    return {convert<T>(mean), mean, constant(0)};
  } else {
    const Value<P> whole = floor(mean);
    return {convert<T>(mean), convert<std::int64_t>(whole), convert<T>(mean - whole)};
  }
}

/// A parameter in its own floating type, or as a signed 64-bit integer.
template <class X>
auto unrounded(const X& given) {
  return to_value<std::conditional_t<Integer<X>, std::int64_t, Element<X>>>(given);
}

template <class Source, class T>
Value<std::int64_t> unchecked_poisson(const Source& source, const SplitMean<T>& mean) {
  const Value<T> deviation = clfold::sqrt(mean.rounded);
  const Value<T> b = fma(deviation, constant(2.53), constant(0.931));
  // The published hat is up to 0.6% too low, as at a mean of 14.04, so it is raised by 1%.
  constexpr double scale = 1.01 * std::numbers::sqrt2 / std::numbers::inv_sqrtpi;
  const Hat<T> hat{
      fma(b, constant(0.02483), constant(-0.059)), b, mean.remainder + constant(0.43),
      (constant(1.1328 * scale) / (b - constant(3.4)) + constant(1.1239 * scale)) * deviation,
      deviation};
  const Value<T> over_mean = in_kernel(constant(1) / mean.rounded);
  const Value<T> rate = in_kernel(mean.rounded);
  const auto invert = [&](const Value<T>& folded) {
    return count_by_inversion(folded, in_kernel(clfold::exp(-mean.rounded)),
                              [&](const Value<T>& k) { return rate / k; });
  };
  return draw_count(source, mean, hat, invert, [&](const Value<T>& distance) {
    return call("poisson_log_weight", Invoke<poisson_log_weight<T>>{}, distance, rate, over_mean);
  });
}

template <class Source, class X>
Value<std::int64_t> draw_poisson(const Source& source, const X& given) {
  const auto mean = unrounded(given);
  using P = Element<std::remove_const_t<decltype(mean)>>;
  const Mask not_negative = mean >= constant(0);
  const Mask valid = not_negative & (mean <= constant(static_cast<P>(greatest_mean)));
  require_parameter(given, valid, "poisson needs a mean from 0 to 2^62");
  const auto split = split_mean<typename Source::value_type>(if_valid(valid, mean, P{0}));
  return checked_draw(if_valid(valid, unchecked_poisson(source, split), std::int64_t{-1}), valid,
                      given, "draws poisson with the mean $number");
}

/// `trials` times a chance of at most 1/2, by a product of 128 bits, so that it is right to a
/// fraction of a count at any size.
template <class T, class P>
SplitMean<T> split_product(const Value<std::int64_t>& trials, const Value<P>& chance) {
  const Value<P> scaled = chance * constant(0x1p64);
  const Value<P> leading = floor(scaled);
  const WideWord factor = convert<std::uint64_t>(leading);
  const WideWord count = convert<std::uint64_t>(trials);
  const Value<T> size = convert<T>(trials);
  const Value<T> low = convert<T>(count * factor);
  const Value<T> remainder = fma(size, convert<T>(scaled - leading), low) * constant(0x1p-64);
  const Value<std::int64_t> whole = convert<std::int64_t>(multiply_high(count, factor));
  return {size * convert<T>(chance), whole, remainder};
}

/// For a chance of at most 1/2.
template <class Source, class P>
Value<std::int64_t> unchecked_binomial(const Source& source, const Value<std::int64_t>& trials,
                                       const Value<P>& chance) {
  using T = typename Source::value_type;
  const SplitMean<T> mean = split_product<T>(trials, chance);
  const Value<T> n = convert<T>(trials);
  const Value<T> p = convert<T>(chance);
  const Value<T> q = constant(1) - p;
  const Value<T> deviation = clfold::sqrt(mean.rounded * q);
  const Value<T> b = fma(deviation, constant(2.53), constant(1.15));
  const Value<T> a = fma(p, constant(0.01), fma(b, constant(0.0248), constant(-0.0873)));
  const Value<T> centre = mean.remainder + constant(0.5);
  const Hat<T> hat{a, b, centre, (constant(5.1) / b + constant(2.83)) * deviation, deviation};

  const auto invert = [&](const Value<T>& folded) {
    const Value<T> at_zero = in_kernel(clfold::exp(n * (log_past_linear(-p) - p)));
    const Value<T> odds = in_kernel(p / q);
    const Value<T> end = in_kernel(n + constant(1));
    return count_by_inversion(folded, at_zero,
                              [&](const Value<T>& k) { return odds * (end - k) / k; });
  };
  // The successes and the failures are two Poisson counts whose sum is given.
  const Value<T> over_successes = in_kernel(constant(1) / mean.rounded);
  const Value<T> over_failures = in_kernel(constant(1) / (n * q));
  const Value<T> successes = in_kernel(mean.rounded);
  const Value<T> failures = in_kernel(n * q);
  return draw_count(source, mean, hat, invert, [&](const Value<T>& distance) {
    const Invoke<poisson_log_weight<T>> weight;
    const Value<T> first = call("poisson_log_weight", weight, distance, successes, over_successes);
    return first + call("poisson_log_weight", weight, -distance, failures, over_failures);
  });
}

template <class N>
Mask is_count_of_trials(const Value<N>& n) {
  const Mask not_negative = n >= constant(0);
  if constexpr (std::is_integral_v<N>) {
    return not_negative;
  } else {
    const Mask fits = not_negative & (n < constant(0x1p63));
    return fits & (floor(n) == n);
  }
}

template <class Source, class N, class X>
Value<std::int64_t> draw_binomial(const Source& source, const N& given_trials,
                                  const X& given_chance) {
  using P = std::conditional_t<Integer<X>, typename Source::value_type, Element<X>>;
  const auto n = unrounded(given_trials);
  const Mask is_whole = is_count_of_trials(n);
  require_parameter(given_trials, is_whole, "binomial needs a whole number of trials below 2^63");
  const Value<P> unchecked = to_value<P>(given_chance);
  const Mask not_negative = unchecked >= constant(0);
  const Mask is_chance = not_negative & (unchecked <= constant(1));
  require_parameter(given_chance, is_chance, "binomial needs a probability from 0 to 1");

  const Value<std::int64_t> trials = convert<std::int64_t>(if_valid(is_whole, n, {}));
  const Value<P> p = if_valid(is_chance, unchecked, P{0});
  const Mask likely = p > constant(0.5);
  const Value<std::int64_t> rarer =
      unchecked_binomial(source, trials, select(likely, constant(1) - p, p));
  // As an integer, since a device without double could not take `p` itself.
  const Value<std::int32_t> turned = in_kernel(clfold::cast<std::int32_t>(likely));
  const Mask found = rarer >= constant(0);
  const Mask counted_failures = found & (turned != constant(0));
  const Value<std::int64_t> count = if_valid(
      both(is_whole, is_chance), select(counted_failures, trials - rarer, rarer), std::int64_t{-1});
  return checked_draw(
      checked_draw(count, is_whole, given_trials, "draws binomial with $number trials"), is_chance,
      given_chance, "draws binomial with the probability $number");
}

}  // namespace clfold::detail
