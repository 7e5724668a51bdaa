// The partial derivatives of every operation and function. Both modes read them from here.
#pragma once

#include <array>
#include <numbers>
#include <string_view>

#include "clfold/derive/partials.hpp"
#include "clfold/derive/products.hpp"
#include "clfold/derive/scaled.hpp"
#include "clfold/derive/special.hpp"
#include "clfold/math/complex.hpp"
#include "clfold/math/fast.hpp"

namespace clfold::detail {

/// A node whose partial derivatives are wanted.
template <class T>
struct Site {
  Value<T> x, y, z, w;  // Its inputs.
  Value<T> value;
  std::uint64_t output;     // Of a function that has several.
  std::string_view driver;  // The name of a `fast::` function, whose derivative is as quick.
  Scaling scaling;
  bool shares_ties;

  /// A factor or divisor of a slope, which may have any size.
  [[nodiscard]] Scaled<T> wide(const Value<T>& part) const {
    return scaling == Scaling::chain ? Scaled<T>::split(part) : Scaled<T>{part};
  }

  [[nodiscard]] bool is_native() const { return driver.starts_with("native_"); }
};

template <class T>
struct FunctionRule : FunctionTraits {
  using Partials = PartialDerivatives (*)(const Site<T>& at);

  /// The `rest` are the traits that follow the name.
  constexpr FunctionRule(std::string_view function, Partials own, auto... rest)
      : FunctionTraits{function, rest...}, partials(own) {}

  Partials partials;
};

template <class T>
class RuleTable {
  using Kind = PartialDerivative::Kind;
  using At = const Site<T>&;
  using V = Value<T>;
  using enum Steepness;

 public:
  /// Null for a function that has none.
  static const FunctionRule<T>* find(std::string_view name) {
    if (name.starts_with("native_")) name.remove_prefix(7);
    for (const FunctionRule<T>& rule : functions()) {
      if (rule.name == name) return &rule;
    }
    return nullptr;
  }

  /// `mask` is that of a select. A quotient is steep if its divisor changes.
  static PartialDerivatives of_expression(Code code, At at, NodeId mask, bool divisor_changes) {
    switch (code) {
      case Code::add:
        return {{{Kind::one}, {Kind::one}}};
      case Code::subtract:
        return difference(at);
      case Code::negate:
        return {{{Kind::minus_one}}};
      case Code::multiply:
      case Code::fma:
        return product(at);
      case Code::divide:
        return divisor_changes ? quotient(at) : PartialDerivatives{plain(T{1} / at.y)};
      case Code::select:
        return choice(value_at<bool>(mask));
      case Code::fabs:
        return {plain(sign(at.x))};
      case Code::sqrt:
        return by(T{0.5} / at.value);
      default:  // Conversions, and nodes that only mark a value.
        return {{{Kind::one}}};
    }
  }

 private:
  static constexpr T pi = std::numbers::pi_v<T>;
  static constexpr T ln2 = std::numbers::ln2_v<T>;
  static constexpr T ln10 = std::numbers::ln10_v<T>;
  static constexpr T bell = std::numbers::inv_sqrtpi_v<T>;
  static constexpr auto normal_peak = static_cast<T>(0.398942280401432678);

  static PartialDerivative plain(const V& factor) { return {Kind::factor, node_of(factor)}; }

  static PartialDerivative factor(const V& slope) { return {Kind::steep_factor, node_of(slope)}; }
  static PartialDerivative factor(const Scaled<T>& slope) {
    const NodeId mantissa = node_of(slope.mantissa);
    return {Kind::steep_factor, mantissa, slope.exponent ? node_of(*slope.exponent) : no_node};
  }

  template <class... Slope>
  static PartialDerivatives by(const Slope&... slopes) {
    return {factor(slopes)...};
  }

  /// For slopes that are not infinite where the value is.
  static PartialDerivatives without_value(PartialDerivatives all) {
    for (PartialDerivative& one : all) one.needs_value = false;
    return all;
  }

  static PartialDerivatives choice(const Mask& first) {
    return {{{Kind::where, node_of(first)}, {Kind::unless, node_of(first)}}};
  }

  /// At a tie each input has half, as on the two sides of the kink. So a smooth function that is
  /// written with kinks has its true slope there.
  static PartialDerivatives extreme(At at, const Mask& first) {
    if (!at.shares_ties) return choice(first);
    const Mask is_tie = at.x == at.y;
    const NodeId share = node_of(select(is_tie, T{0.5}, T{1}));
    return {{{Kind::where, node_of(first | is_tie), no_node, share},
             {Kind::unless, node_of(first), no_node, share}}};
  }

  static PartialDerivatives driver_extreme(At at) { return extreme(at, at.value != at.y); }

  static PartialDerivatives excess(At at) {
    const V share = select(at.x == at.y, T{0.5}, cast<T>(at.x > at.y));
    return by(share, -share);
  }

  static PartialDerivatives difference(At /*at*/) { return {{{Kind::one}, {Kind::minus_one}}}; }

  static PartialDerivatives product(At at) { return {plain(at.y), plain(at.x), {Kind::one}}; }

  static PartialDerivatives quotient(At at) {
    if (at.scaling == Scaling::divisor) {
      const V scale = Scaled<T>::normaliser(at.y);
      const V inverse = T{1} / (at.y * scale);
      PartialDerivatives both = by(inverse, -at.value * inverse);
      both[0].scales[0] = both[1].scales[0] = node_of(scale);
      return both;
    }
    const Scaled<T> inverse = T{1} / at.wide(at.y);
    return by(inverse, -at.wide(at.value) * inverse);
  }

  static Scaled<T> firm(const Scaled<T>& a, const Scaled<T>& b) {
    return a.times(b, firm_product(a.mantissa, b.mantissa));
  }

  static Mask is_normal(const V& x) {
    const V size = clfold::abs(x);
    return (size >= std::numeric_limits<T>::min()) & (size < Format<T>::infinity);
  }

  static PartialDerivatives power(At at) {
    const V lower = clfold::pow(at.x, at.y - T{1});
    const Mask is_lost = is_normal(at.value) & !is_normal(lower) & (at.y != T{0});
    const Scaled<T> kept =
        at.wide(select(is_lost, at.value, lower)) / at.wide(select(is_lost, at.x, T{1}));
    return by(firm(at.wide(at.y), kept), firm(at.wide(at.value), {clfold::log(at.x)}));
  }

  static PartialDerivatives rest(At at) {
    return by(V(T{1}), clfold::rint((at.value - at.x) / at.y));
  }

  static PartialDerivatives angle(At at, T unit) {
    const Scaled<T> radius = at.wide(portable::hypot(at.x, at.y));
    return by(at.wide(at.y) / radius / radius * unit, at.wide(at.x) / radius / radius * -unit);
  }

  static PartialDerivatives arc_tangent(At at, T unit) {
    const Mask is_large = clfold::abs(at.x) > T{0x1p40};  // Its square then hides the 1.
    return by(unit / (at.wide(select(is_large, at.x, square(at.x) + T{1})) *
                      at.wide(select(is_large, at.x, T{1}))));
  }

  static PartialDerivatives length(At at) {
    const Scaled<T> inverse = T{1} / at.wide(at.value);
    return by(firm(at.wide(at.x), inverse), firm(at.wide(at.y), inverse));
  }

  /// The logistic function of `x` and of `-x`.
  static std::array<V, 2> shares(const V& x) {
    const V lesser = clfold::exp(-select(x < T{0}, -x, x));
    const V inverse = T{1} / (lesser + T{1});
    return {select(x < T{0}, lesser, T{1}) * inverse, select(x < T{0}, T{1}, lesser) * inverse};
  }

  static PartialDerivatives log_of_sum(At at) {
    const Mask is_infinite_tie = (at.x == at.y) & clfold::isinf(at.x);
    const auto [first, second] = shares(select(is_infinite_tie, T{0}, at.x - at.y));
    return without_value(by(first, second));
  }

  static PartialDerivatives complex_quotient(At at) {
    const ComplexValue<T> divisor{at.z, at.w};
    const ComplexValue<T> above = ComplexValue<T>{T{1}, T{0}} / divisor;
    const ComplexValue<T> below = ComplexValue<T>{at.x, at.y} / divisor * above;
    if (at.output == 0) return by(above.re, -above.im, -below.re, below.im);
    return by(above.im, above.re, -below.im, -below.re);
  }

  static PartialDerivatives firm_factors(At at) { return by(at.y, at.x); }

  static PartialDerivatives added_factors(At at) {
    return {{{Kind::one}, factor(at.z), factor(at.y)}};
  }

  static PartialDerivatives none(At /*at*/) { return {}; }

  static V sign(const V& x) { return select(x > T{0}, T{1}, select(x < T{0}, T{-1}, x * T{0})); }
  /// A logarithm's slope. It is NaN at 0, so that the infinite value there is not taken for an
  /// overflow.
  static PartialDerivatives over(At at, T scale, const V& x) {
    Scaled<T> slope = scale / at.wide(x);
    slope.mantissa = select(x == T{0}, Format<T>::nan, slope.mantissa);
    return without_value(by(slope));
  }
  static auto square(const auto& x) { return x * x; }
  static V across(const V& x) { return (T{1} - x) * (T{1} + x); }

  static V sine(At at) {
    if (at.driver.empty()) return clfold::sin(at.x);
    return at.is_native() ? fast::native_sin(at.x) : fast::sin(at.x);
  }
  static V cosine(At at) {
    if (at.driver.empty()) return clfold::cos(at.x);
    return at.is_native() ? fast::native_cos(at.x) : fast::cos(at.x);
  }
  static V exponential(At at, const V& of) {
    if (at.driver.empty()) return clfold::exp(of);
    return at.is_native() ? fast::native_exp(of) : fast::exp(of);
  }

  /// Portable functions and the driver's, which share their names.
  static const auto& functions() {
    static constexpr auto table = std::to_array<FunctionRule<T>>({
        {"minimum", [](At at) { return extreme(at, at.x < at.y); }, mild, no_input, both_inputs},
        {"maximum", [](At at) { return extreme(at, at.x > at.y); }, mild, no_input, both_inputs},
        {"exp", [](At at) { return by(at.value); }},
        {"exp2", [](At at) { return by(at.wide(at.value) * ln2); }},
        {"exp10", [](At at) { return by(at.wide(at.value) * ln10); }},
        {"expm1", [](At at) { return by(exponential(at, at.x)); }},
        {"log", [](At at) { return over(at, 1, at.x); }},
        {"log2", [](At at) { return over(at, 1 / ln2, at.x); }},
        {"log10", [](At at) { return over(at, 1 / ln10, at.x); }},
        {"log1p", [](At at) { return over(at, 1, at.x + T{1}); }},
        {"softplus", [](At at) { return without_value(by(shares(at.x)[0])); }},
        {"logaddexp", log_of_sum},
        {"gap_to_greatest", difference, mild},
        {"pow", power, steeper},
        {"powr", power, steeper},
        {"sqrt", [](At at) { return by(T{0.5} / at.value); }},
        {"rsqrt", [](At at) { return by(at.wide(at.value) * T{-0.5} / at.wide(at.x)); }, steeper},
        {"cbrt", [](At at) { return by(T{1} / 3 / square(at.value)); }},
        {"hypot", length},
        {"sin", [](At at) { return by(cosine(at)); }},
        {"cos", [](At at) { return by(-sine(at)); }},
        {"tan", [](At at) { return by(square(at.value) + T{1}); }},
        {"sinpi", [](At at) { return by(clfold::cospi(at.x) * pi); }},
        {"cospi", [](At at) { return by(clfold::sinpi(at.x) * -pi); }},
        {"tanpi", [](At at) { return by((square(at.value) + T{1}) * pi); }},
        {"asin", [](At at) { return by(T{1} / clfold::sqrt(across(at.x))); }},
        {"acos", [](At at) { return by(T{-1} / clfold::sqrt(across(at.x))); }},
        {"atan", [](At at) { return arc_tangent(at, 1); }, steeper},
        {"asinpi", [](At at) { return by(1 / pi / clfold::sqrt(across(at.x))); }},
        {"acospi", [](At at) { return by(-1 / pi / clfold::sqrt(across(at.x))); }},
        {"atanpi", [](At at) { return arc_tangent(at, 1 / pi); }, steeper},
        {"atan2", [](At at) { return angle(at, 1); }, steeper, first_input},
        {"atan2pi", [](At at) { return angle(at, 1 / pi); }, steeper, first_input},
        {"sinh", [](At at) { return by(portable::cosh(at.x)); }},
        {"cosh", [](At at) { return by(portable::sinh(at.x)); }},
        {"tanh", [](At at) { return by(square(T{1} / at.wide(portable::cosh(at.x)))); }},
        {"asinh", [](At at) { return by(T{1} / portable::hypot(at.x, V(T{1}))); }},
        {"acosh",
         [](At at) { return by(T{1} / (clfold::sqrt(at.x - T{1}) * clfold::sqrt(at.x + T{1}))); }},
        {"atanh", [](At at) { return by(T{1} / across(at.x)); }},
        {"erf", [](At at) { return by(at.wide(exponential(at, -square(at.x))) * (2 * bell)); }},
        {"erfc", [](At at) { return by(at.wide(exponential(at, -square(at.x))) * (-2 * bell)); }},
        {"normal_cdf",
         [](At at) { return by(at.wide(clfold::exp(square(at.x) * T{-0.5})) * normal_peak); }},
        {"inverse_normal_cdf",
         [](At at) { return by(clfold::exp(square(at.value) * T{0.5}) * (1 / normal_peak)); }},
        {"lgamma", [](At at) { return by(digamma(at.x)); }},
        {"tgamma", [](At at) { return by(at.wide(at.value) * at.wide(digamma(at.x))); }, steeper},
        {"round", none, mild, first_input, no_input, first_input},
        {"logb", none, mild, first_input, no_input, first_input},
        {"fmod", rest, mild, both_inputs},
        {"remainder", rest, mild, both_inputs},
        {"copysign", [](At at) { return by(sign(at.x) * sign(at.value)); }, mild, second_input,
         first_input, second_input},
        {"nextafter", [](At /*at*/) { return by(V(T{1})); }, mild, no_input, no_input,
         second_input},
        {"fmin", driver_extreme, mild, no_input, both_inputs},
        {"fmax", driver_extreme, mild, no_input, both_inputs},
        {"minmag", driver_extreme, mild, both_inputs},
        {"maxmag", driver_extreme, mild, both_inputs},
        {"fdim", excess, mild, no_input, both_inputs},
        {"mad", product, mild},
        {"divide", quotient, steeper},
        {"complex_divide", complex_quotient},
        {"firm_product", firm_factors, mild},
        {"tangent_product", firm_factors, mild, no_input, no_input, third_input},
        {"adjoint_product", firm_factors, mild, no_input, no_input, third_input},
        {"steep_adjoint_product", firm_factors, mild, no_input, no_input, third_input},
        {"add_adjoint_product", added_factors, mild},
        {"add_slope_product", added_factors, mild},
        // Its first input came from a rejection loop, and its second is the shape less 1/3.
        {"gamma_body", [](At at) { return by(V(T{0}), gamma_slope<T>(at.x, at.y + T{1} / 3)); },
         mild, no_input, no_input, first_input},
    });
    return table;
  }
};

}  // namespace clfold::detail
