// The partial derivatives of every operation and function. Both modes read them from here.
#pragma once

#include <array>
#include <numbers>
#include <string_view>

#include "clfold/derive/section.hpp"
#include "clfold/derive/special.hpp"
#include "clfold/derive/terms.hpp"
#include "clfold/math/complex.hpp"

namespace clfold::detail {

/// A node whose partial derivatives are wanted.
template <class T>
struct Site {
  Value<T> x, y, z, w;  // Its inputs.
  Value<T> value;
  std::uint64_t output;     // Of a function that has several.
  std::string_view driver;  // The name of a `fast::` function, whose derivative is as quick.

  template <class Portable>
  [[nodiscard]] Value<T> like(const char* plain, const char* native, const Value<T>& at,
                              const Portable& portable) const {
    if (driver.empty()) return portable(at);
    return Access::from<T>(record(Code::driver, type_of<T>, {Access::typed(at)},
                                  driver.starts_with("native_") ? native : plain));
  }
};

/// Bits for a function's inputs.
enum Inputs : std::uint8_t {
  no_input = 0,
  first_input = 1,
  second_input = 2,
  both_inputs = 3,
  third_input = 4
};

template <class T>
struct FunctionRule {
  std::string_view name;
  PartialDerivatives (*partials)(const Site<T>& at);
  Inputs steps = no_input;    // Its value jumps as these change.
  Inputs bends = no_input;    // Its derivative does.
  Inputs ignores = no_input;  // No change passes through these.
};

template <class T>
class Rules {
  using Kind = PartialDerivative::Kind;
  using At = const Site<T>&;
  using V = Value<T>;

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
        return {{{Kind::one}, {Kind::minus_one}}};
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

  template <class... Factor>
  static PartialDerivatives by(const Factor&... factors) {
    return {PartialDerivative{Kind::steep_factor, node_of(V(factors))}...};
  }

  static PartialDerivatives choice(const Mask& first) {
    return {{{Kind::where, node_of(first)}, {Kind::unless, node_of(first)}}};
  }

  static PartialDerivatives product(At at) { return {plain(at.y), plain(at.x), {Kind::one}}; }

  static PartialDerivatives quotient(At at) {
    const V inverse = T{1} / at.y;
    return by(inverse, -at.value * inverse);
  }

  static PartialDerivatives power(At at) {
    return by(firm_product<T>(at.y, clfold::pow(at.x, at.y - T{1})),
              firm_product<T>(at.value, clfold::log(at.x)));
  }

  static PartialDerivatives rest(At at) { return by(T{1}, clfold::rint((at.value - at.x) / at.y)); }

  static PartialDerivatives angle(At at, T unit) {
    const V radius = portable::hypot(at.x, at.y);
    return by(at.y / radius / radius * unit, at.x / radius / radius * -unit);
  }

  static PartialDerivatives complex_quotient(At at) {
    const ComplexValue<T> divisor{at.z, at.w};
    const ComplexValue<T> above = ComplexValue<T>{T{1}, T{0}} / divisor;
    const ComplexValue<T> below = ComplexValue<T>{at.x, at.y} / divisor * above;
    if (at.output == 0) return by(above.re, -above.im, -below.re, below.im);
    return by(above.im, above.re, -below.im, -below.re);
  }

  static PartialDerivatives none(At /*at*/) { return {}; }

  static V sign(const V& x) { return select(x > T{0}, T{1}, select(x < T{0}, T{-1}, x * T{0})); }
  /// A logarithm's slope. It is NaN at 0, so that the infinite value there is not taken for an
  /// overflow.
  static V over(T scale, const V& x) { return select(x == T{0}, Format<T>::nan, scale / x); }
  static V square(const V& x) { return x * x; }
  static V across(const V& x) { return (T{1} - x) * (T{1} + x); }

  static V sine(At at) {
    return at.like("sin", "native_sin", at.x, [](const V& x) { return clfold::sin(x); });
  }
  static V cosine(At at) {
    return at.like("cos", "native_cos", at.x, [](const V& x) { return clfold::cos(x); });
  }
  static V exponential(At at, const V& of) {
    return at.like("exp", "native_exp", of, [](const V& x) { return clfold::exp(x); });
  }

  /// Portable functions and the driver's, which share their names.
  static const auto& functions() {
    static constexpr auto table = std::to_array<FunctionRule<T>>({
        {"minimum", [](At at) { return choice(at.x < at.y); }, no_input, both_inputs},
        {"maximum", [](At at) { return choice(at.x > at.y); }, no_input, both_inputs},
        {"exp", [](At at) { return by(at.value); }},
        {"exp2", [](At at) { return by(at.value * ln2); }},
        {"exp10", [](At at) { return by(at.value * ln10); }},
        {"expm1", [](At at) { return by(exponential(at, at.x)); }},
        {"log", [](At at) { return by(over(1, at.x)); }},
        {"log2", [](At at) { return by(over(1 / ln2, at.x)); }},
        {"log10", [](At at) { return by(over(1 / ln10, at.x)); }},
        {"log1p", [](At at) { return by(over(1, at.x + T{1})); }},
        {"pow", power},
        {"powr", power},
        {"sqrt", [](At at) { return by(T{0.5} / at.value); }},
        {"rsqrt", [](At at) { return by(at.value * T{-0.5} / at.x); }},
        {"cbrt", [](At at) { return by(T{1} / 3 / square(at.value)); }},
        {"hypot",
         [](At at) {
           const V inverse = T{1} / at.value;
           return by(firm_product(at.x, inverse), firm_product(at.y, inverse));
         }},
        {"sin", [](At at) { return by(cosine(at)); }},
        {"cos", [](At at) { return by(-sine(at)); }},
        {"tan", [](At at) { return by(square(at.value) + T{1}); }},
        {"sinpi", [](At at) { return by(clfold::cospi(at.x) * pi); }},
        {"cospi", [](At at) { return by(clfold::sinpi(at.x) * -pi); }},
        {"tanpi", [](At at) { return by((square(at.value) + T{1}) * pi); }},
        {"asin", [](At at) { return by(T{1} / clfold::sqrt(across(at.x))); }},
        {"acos", [](At at) { return by(T{-1} / clfold::sqrt(across(at.x))); }},
        {"atan", [](At at) { return by(T{1} / (square(at.x) + T{1})); }},
        {"asinpi", [](At at) { return by(1 / pi / clfold::sqrt(across(at.x))); }},
        {"acospi", [](At at) { return by(-1 / pi / clfold::sqrt(across(at.x))); }},
        {"atanpi", [](At at) { return by(1 / pi / (square(at.x) + T{1})); }},
        {"atan2", [](At at) { return angle(at, 1); }, first_input},
        {"atan2pi", [](At at) { return angle(at, 1 / pi); }, first_input},
        {"sinh", [](At at) { return by(portable::cosh(at.x)); }},
        {"cosh", [](At at) { return by(portable::sinh(at.x)); }},
        {"tanh", [](At at) { return by(square(T{1} / portable::cosh(at.x))); }},
        {"asinh", [](At at) { return by(T{1} / portable::hypot(at.x, V(T{1}))); }},
        {"acosh",
         [](At at) { return by(T{1} / (clfold::sqrt(at.x - T{1}) * clfold::sqrt(at.x + T{1}))); }},
        {"atanh", [](At at) { return by(T{1} / across(at.x)); }},
        {"erf", [](At at) { return by(exponential(at, -square(at.x)) * (2 * bell)); }},
        {"erfc", [](At at) { return by(exponential(at, -square(at.x)) * (-2 * bell)); }},
        {"normal_cdf", [](At at) { return by(clfold::exp(square(at.x) * T{-0.5}) * normal_peak); }},
        {"inverse_normal_cdf",
         [](At at) { return by(clfold::exp(square(at.value) * T{0.5}) * (1 / normal_peak)); }},
        {"lgamma", [](At at) { return by(digamma(at.x)); }},
        {"tgamma", [](At at) { return by(at.value * digamma(at.x)); }},
        {"round", none, first_input, no_input, first_input},
        {"logb", none, first_input, no_input, first_input},
        {"fmod", rest, both_inputs},
        {"remainder", rest, both_inputs},
        {"copysign", [](At at) { return by(sign(at.x) * sign(at.value)); }, second_input,
         first_input, second_input},
        {"nextafter", [](At /*at*/) { return by(T{1}); }, no_input, no_input, second_input},
        {"fmin", [](At at) { return choice(at.value != at.y); }, no_input, both_inputs},
        {"fmax", [](At at) { return choice(at.value != at.y); }, no_input, both_inputs},
        {"minmag", [](At at) { return choice(at.value != at.y); }, both_inputs},
        {"maxmag", [](At at) { return choice(at.value != at.y); }, both_inputs},
        {"fdim", [](At at) { return by(cast<T>(at.x > at.y), -cast<T>(at.x > at.y)); }, no_input,
         both_inputs},
        {"mad", product},
        {"divide", quotient},
        {"complex_divide", complex_quotient},
        {"firm_product", [](At at) { return by(at.y, at.x); }},
        {"tangent_product", [](At at) { return by(at.y, at.x); }, no_input, no_input, third_input},
        // Its first input came from a rejection loop, and its second is the shape less 1/3.
        {"gamma_body", [](At at) { return by(T{0}, gamma_slope<T>(at.x, at.y + T{1} / 3)); },
         no_input, no_input, first_input},
    });
    return table;
  }
};

/// Empty for a node that is not a function's result.
inline std::string_view function_name(const Section& section, NodeId id) {
  const Node node = section[id];
  if (node.code == Code::result) return section[node.a].function->name;
  return node.code == Code::driver ? node.name : "";
}

/// Records the partial derivatives of a node whose latest copy is in scope.
template <class T>
PartialDerivatives partials_at(const Section& section, const Rewriter& copies, NodeId id,
                               bool divisor_changes) {
  const Node node = section[id];
  const auto value = [&](NodeId of) { return of != no_node ? value_at<T>(copies.of(of)) : T{0}; };
  const auto [x, y, z, w] = section.inputs(id);
  const Site<T> site{value(x),
                     value(y),
                     value(z),
                     value(w),
                     value(id),
                     node.data,
                     node.code == Code::driver ? node.name : ""};
  const std::string_view name = function_name(section, id);
  if (!name.empty()) return Rules<T>::find(name)->partials(site);
  return Rules<T>::of_expression(node.code, site, copies.of(node.a), divisor_changes);
}

}  // namespace clfold::detail
