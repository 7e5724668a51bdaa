// The gamma distribution, by Marsaglia and Tsang's method, and those that are made from it.
#pragma once

#include "clfold/random/clamped.hpp"
#include "clfold/random/counts.hpp"
#include "clfold/random/law_parts.hpp"
#include "clfold/trace/smoothness.hpp"

namespace clfold::detail {

/// A shape, or degrees of freedom. A bad one is replaced by 1, so that it costs no retries.
template <class T>
struct PositiveParameter {
  template <class X>
  PositiveParameter(const X& given, const char* needs)
      : PositiveParameter(given, to_value<T>(given), needs) {}

  /// With what stands for the `given` one.
  template <class X>
  PositiveParameter(const X& given, const Value<T>& used, const char* needs)
      : value(used), valid(value > constant(0)) {
    valid = valid & isfinite(value);
    require_parameter(given, valid, needs);
    value = if_valid(valid, value, T{1});
  }

  Value<T> value;
  Mask valid;
};

/// d (1 + c z)^3, or NaN if it is rejected. There is no squeeze: some lane nearly always fails it.
template <class T>
Value<T> gamma_attempt(const Value<T>& d, const Value<T>& c, const Value<T>& z, const Value<T>& u) {
  const Value<T> t = c * z;
  const Value<T> root = t + T{1};
  // z^2 / 2 + d (1 - v + log v) for v = (1 + t)^3, with the terms of order d t taken out by hand.
  const Value<T> log_ratio = d * clfold::fma(log_past_linear(t), T{3}, t * t * (T{1.5} - t));
  // At a large shape, 1 + t has lost the low bits of t.
  const Value<T> variate =
      select(t > T{-0.25}, clfold::fma(d * t, clfold::fma(t + T{3}, t, T{3}), d),
             d * root * (root * root));
  return select((root > T{0}) & (log_of_normal(u) < log_ratio), variate, Format<T>::nan);
}

/// -log u for a folded uniform u. It is never 0, since a tiny shape magnifies it.
template <class T>
Value<T> folded_exponential(const Value<T>& folded) {
  const Mask upper = folded < T{0};
  const LogReduction<T> reduced = reduce_normal_for_log(select(upper, folded + T{1}, folded));
  return -log_reduced<T>(
      {reduced.exponent, select(reduced.exponent == T{0}, folded, reduced.fraction)});
}

/// A gamma variate as `body` exp(-`decay()` / shape), which no shape underflows. From a shape of 1
/// on it is `body` alone.
template <class T>
struct GammaParts {
  Mask decays;
  Value<T> body;
  Value<T> folded;

  [[nodiscard]] Value<T> decay() const;
  [[nodiscard]] Value<T> variate(const Value<T>& shape) const;
  [[nodiscard]] Value<T> logarithm(const Value<T>& shape) const;
};

template <class T>
Value<T> GammaParts<T>::decay() const {
  return select(decays, call("folded_exponential", Invoke<folded_exponential<T>>{}, folded),
                constant(0));
}

template <class T>
Value<T> GammaParts<T>::variate(const Value<T>& shape) const {
  Variable<T> result(body);
  when(decays, [&] { result.set(body * clfold::exp(-decay() / shape)); }, 0.5);
  return result.get();
}

template <class T>
Value<T> GammaParts<T>::logarithm(const Value<T>& shape) const {
  Variable<T> result(clfold::log(body));
  when(decays, [&] { result.set(result.get() - decay() / shape); }, 0.5);
  return result.get();
}

CLFOLD_INSTANCE(struct GammaParts<float>)
CLFOLD_INSTANCE(struct GammaParts<double>)

struct GammaBody {
  template <class T>
  Value<T> operator()(const Value<T>& accepted, const Value<T>& /*excess*/) const {
    return accepted;
  }
};

template <class Source, class T>
GammaParts<T> gamma_parts(const Source& source, const Value<T>& shape) {
  const Value<T> excess =
      shape + select(shape < constant(1), Value<T>(constant(T{2} / 3)), constant(T{-1} / 3));
  const Value<T> c = in_kernel(constant(T{1} / 3) / clfold::sqrt(excess));
  const Value<T> d = in_kernel(excess);
  const auto attempt = [&] {
    const Value<T> z = source.normal();
    const Value<T> u = positive_uniform_from<T>(next_draw(source));
    return call("gamma_attempt", Invoke<gamma_attempt<T>>{}, d, c, z, u);
  };
  Variable<T> body(attempt());
  // Drawn for every shape, so that later draws do not depend on it.
  const Value<T> folded = folded_uniform_from<T>(next_draw(source));
  retry_rejected(body, attempt, 0.5);
  // A derivative goes by this function's name, and not through the attempts.
  return {in_kernel(shape) < constant(1), call("gamma_body", GammaBody{}, body.get(), d), folded};
}

/// For a shape that is finite and not negative. It may underflow to 0.
template <class Source, class T>
auto unchecked_gamma(const Source& source, const Value<T>& shape) {
  const GammaParts<T> parts = gamma_parts(source, shape);
  return Unclamped{parts.variate(shape), [=] { return parts.logarithm(shape); }};
}

/// For a `value` that is twice the gamma variate wherever it is tiny.
template <class T, class Gamma>
auto as_doubled(const Value<T>& value, const Gamma& gamma) {
  return Unclamped{value, [=] { return gamma.logarithm() + constant(std::numbers::ln2_v<T>); }};
}

template <class Source, class X>
auto draw_gamma(const Source& source, const X& given) {
  using T = typename Source::value_type;
  const PositiveParameter<T> shape(given, "gamma needs a positive shape that its type holds");
  const auto gamma = unchecked_gamma(source, shape.value);
  return Unclamped{if_valid(shape.valid, gamma.value, Format<T>::nan), gamma.logarithm};
}

template <class Source, class X>
ValueOf<Source> draw_log_gamma(const Source& source, const X& given) {
  using T = typename Source::value_type;
  const PositiveParameter<T> shape(given, "log_gamma needs a positive shape that its type holds");
  return if_valid(shape.valid, gamma_parts(source, shape.value).logarithm(shape.value),
                  Format<T>::nan);
}

template <class Source, class X>
auto draw_chi_squared(const Source& source, const X& given) {
  using T = typename Source::value_type;
  const PositiveParameter<T> k(given,
                               "chi_squared needs positive degrees of freedom that its type holds");
  const auto gamma = unchecked_gamma(source, k.value * constant(0.5));
  return as_doubled(if_valid(k.valid, gamma.value * constant(2), Format<T>::nan), gamma);
}

/// Above one degree of freedom, one of the squares takes the whole shift. Otherwise the shift adds
/// a Poisson number of pairs of degrees.
template <class Source, class K, class L>
auto draw_noncentral_chi_squared(const Source& source, const K& degrees, const L& given) {
  using T = typename Source::value_type;
  const PositiveParameter<T> k(
      degrees, "noncentral_chi_squared needs positive degrees of freedom that its type holds");
  const Value<T> unchecked = to_value<T>(given);
  const Mask not_negative = unrounded(given) >= constant(0);
  const Mask fits = not_negative & isfinite(unchecked);
  require_parameter(
      given, fits, "noncentral_chi_squared needs a noncentrality of 0 or more that its type holds");
  const Value<T> lambda = if_valid(fits, unchecked, T{0});
  // Where the Poisson count would overflow, one degree more or less is far below the rounding.
  const Value<T> shifted = select(lambda > constant(greatest_mean), constant(2), k.value);
  const Value<T> mean = select(shifted > constant(1), constant(0), lambda * constant(0.5));
  const Value<T> shape = select(shifted > constant(1), above_zero(k.value - constant(1)), k.value);

  const Value<T> z = source.normal();
  const Value<T> root = z + clfold::sqrt(lambda);
  const bool has_no_pairs = !Access::traced(k.value) && Access::number(k.value) > 1;
  const Value<std::int64_t> pairs = with_smoothness(
      has_no_pairs ? Smoothness::smooth : Smoothness::jumps,
      [&] { return unchecked_poisson(source, split_mean<T>(mean)); }, "noncentral_chi_squared");
  const auto rest = unchecked_gamma(source, fma(shape, constant(0.5), convert<T>(pairs)));
  const Value<T> square = select(in_kernel(shifted) > constant(1), root * root, constant(0));
  const Mask valid = both(both(k.valid, fits), pairs >= constant(0));
  return as_doubled(if_valid(valid, fma(rest.value, constant(2), square), Format<T>::nan), rest);
}

/// X / (X + Y) for two gammas. With tiny shapes both underflow, so only their ratio is formed.
template <class Source, class A, class B>
auto draw_beta(const Source& source, const A& first, const B& second) {
  using T = typename Source::value_type;
  const PositiveParameter<T> a(first, "beta needs positive shapes that its type holds");
  const PositiveParameter<T> b(second, "beta needs positive shapes that its type holds");
  const GammaParts<T> x = gamma_parts(source, a.value);
  const GammaParts<T> y = gamma_parts(source, b.value);
  // Halved, so that the sum cannot overflow.
  Variable<T> left(x.body * constant(0.5));
  Variable<T> right(y.body * constant(0.5));
  // Each decay over its own shape could be infinite, and their difference NaN.
  const auto scaled_decays = [=] {
    const Value<T> least = min(a.value, b.value);
    const Value<T> of_x = x.decay() * (least / a.value);
    return std::array{of_x, y.decay() * (least / b.value), least};
  };
  const auto scale_the_lesser = [&] {
    const auto [of_x, of_y, least] = scaled_decays();
    const Value<T> factor = clfold::exp(-abs(of_x - of_y) / least);
    const Mask x_is_less = of_x > of_y;
    const Value<T> left_factor = select(x_is_less, factor, constant(1));
    left.set(left.get() * left_factor);
    const Value<T> right_factor = select(x_is_less, constant(1), factor);
    right.set(right.get() * right_factor);
  };
  when(x.decays | y.decays, scale_the_lesser, 0.5);
  const Value<T> of_a = left.get();
  const Value<T> of_b = right.get();
  // The lesser share is the precise one.
  const Mask low = of_a < of_b;
  const Value<T> share = select(low, of_a, of_b) / (of_a + of_b);
  // Where the variate is tiny, it is X / Y.
  const auto logarithm = [=] {
    const auto [of_x, of_y, least] = scaled_decays();
    const Value<T> of_body = clfold::log(x.body);
    return of_body - clfold::log(y.body) - (of_x - of_y) / least;
  };
  const Value<T> variate = select(low, share, constant(1) - share);
  return Unclamped{if_valid(both(a.valid, b.valid), variate, Format<T>::nan), logarithm};
}

/// z / sqrt(X / shape) for a gamma X whose shape is half the degrees. It may overflow.
template <class Source, class X>
auto draw_student_t(const Source& source, const X& given) {
  using T = typename Source::value_type;
  // With so many degrees X is its shape to the last bit, and the variate is z.
  constexpr T endless = sizeof(T) == 4 ? 0x1p72 : 0x1p126;
  const Value<T> degrees = to_value<T>(given);
  const PositiveParameter<T> k(
      given, select(degrees == constant(Format<T>::infinity), constant(endless), degrees),
      "student_t needs positive degrees of freedom that its type holds");
  const Value<T> shape = above_zero(k.value * constant(0.5));
  const Value<T> z = source.normal();
  const GammaParts<T> parts = gamma_parts(source, shape);
  Variable<T> variate(z * clfold::sqrt(shape / parts.body));
  const auto magnify = [&] {
    // In two finite factors: one alone overflows before the product does, and z may be 0.
    const Value<T> half = kept_finite(clfold::exp(parts.decay() * constant(0.25) / shape));
    variate.set(variate.get() * half * half);
  };
  when(parts.decays, magnify, 0.5);
  const auto logarithm = [=] {
    const Value<T> of_shape = clfold::log(z * z * shape);
    return (of_shape - parts.logarithm(shape)) * constant(0.5);
  };
  return Unclamped{if_valid(k.valid, variate.get(), Format<T>::nan), logarithm};
}

}  // namespace clfold::detail
