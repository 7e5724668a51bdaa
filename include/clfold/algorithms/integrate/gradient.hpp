// The gradient of an integral by the parameters of its integrand.
#pragma once

#include <cstdint>
#include <type_traits>

#include "clfold/algorithms/differentiated.hpp"
#include "clfold/algorithms/gradient/jumps.hpp"
#include "clfold/algorithms/integrate/methods.hpp"
#include "clfold/jobs/gradient/map.hpp"

namespace clfold::detail {

/// The integrand with its parameters, or its derivative by one of them.
template <class T, class Parametric>
struct IntegrandOf {
  enum Kind : std::uint8_t { plain, marked, derivative };  // The second is for a `ShiftedMap`.

  template <class... X>
    requires(Parametric::template takes<const X...>)
  Value<T> operator()(const X&... x) const {
    const auto seeded = [&](const auto&... own) {
      const NodeId input = add_opening_input();
      return parametric->call(input, own...);
    };
    const auto trace = [&](NodeId opening) { return call_once(*traced, opening, seeded, x...); };
    if (kind != derivative) return trace(kind == marked ? node_of(Value<T>(constant(0))) : no_node);
    const auto slope = [](auto& differentiation, NodeId result) {
      return value_at<T>(differentiation.slopes({&result, 1}, 1)[0]);
    };
    return parametric->vary(trace, slope, node_of(lift(number)));
  }

  Parametric* parametric;
  Subgraph* traced;
  Kind kind;
  std::uint32_t number = 0;
};

template <class T, class F>
auto integrand_over(const Breaks& /*domain*/, F& f) {
  return line_integrand<T>(f);
}

template <class T, class F>
auto integrand_over(const Box& /*domain*/, F& f) {
  return box_integrand<T>(f);
}

template <class T>
Value<T> at_random_point(const LineIntegrand<T>& f, const Breaks& breaks,
                         const Position& position) {
  const auto in_box = [&](const Position& at, const BoxPoint<T>& point) {
    return f.trace(at, point[0], no_node);
  };
  return at_random_point<T>({f.outputs, in_box},
                            Box{{breaks.points.front()}, {breaks.points.back()}}, position);
}

/// Each derivative is an integral of its own, by `integrate(integrand, least_evaluations)`. The
/// `domain` is a `Box` or `Breaks`.
template <class T, class Range, class F, class Domain, class Method>
Differentiated<Integral<T>> integral_gradient(Call& call, const Range& parameters, F& f,
                                              const Domain& domain, const Method& integrate) {
  if constexpr (std::is_same_v<F, OpenclMap>) {
    refuse_text();
  } else {
    using Of = IntegrandOf<T, ParametricMap<T, Range, F>>;
    ParametricMap<T, Range, F> parametric(parameters, f);
    Subgraph traced;
    const auto integral_of = [&](const Of& g, std::uint64_t least) {
      return integrate(integrand_over<T>(domain, g), least)[0];
    };
    Differentiated<Integral<T>> result{integral_of({&parametric, &traced, Of::plain}, 0), {}};
    // A node of a curve matters only near its place, which the first points must not miss.
    constexpr std::uint64_t points_per_parameter = 64;
    const std::uint64_t least =
        parametric.is_indexed() ? points_per_parameter * parametric.size() : 0;
    for (std::uint32_t i = 0; i < parametric.size(); ++i) {
      result.gradient.push_back(parametric.reads(i)
                                    ? integral_of({&parametric, &traced, Of::derivative, i}, least)
                                    : Integral<T>{});
    }
    name_jumps(result, parametric, false);
    if (may_add(parametric)) {
      const Of marked{&parametric, &traced, Of::marked};
      const auto sample = [&](const Position& position, NodeId /*opening*/) {
        return at_random_point<T>(integrand_over<T>(domain, marked), domain, position);
      };
      refuse_jump_terms<T>(call, sample, parametric, result);
    }
    return result;
  }
}

}  // namespace clfold::detail
