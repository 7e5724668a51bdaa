// The gradient of an integral by the parameters of its integrand.
#pragma once

#include <cstdint>
#include <type_traits>

#include "clfold/algorithms/differentiated.hpp"
#include "clfold/algorithms/gradient/jumps.hpp"
#include "clfold/algorithms/integrate/box.hpp"
#include "clfold/algorithms/integrate/breaks.hpp"
#include "clfold/jobs/gradient/map.hpp"

namespace clfold::detail {

/// The integrand with its parameters, or its derivative by one of them.
template <class T, class Parametric, bool Derived>
struct IntegrandOf {
  template <class... X>
    requires(Parametric::template takes<const X...>)
  Value<T> operator()(const X&... x) const {
    const auto seeded = [&](const auto&... own) {
      const NodeId input = add_opening_input();
      return parametric->call(input, own...);
    };
    const auto trace = [&](NodeId opening) { return call_once(*traced, opening, seeded, x...); };
    if constexpr (!Derived) {
      return trace(is_marked ? node_of(Value<T>(constant(0))) : no_node);
    } else {
      return parametric->vary(
          trace,
          [](auto& differentiation, NodeId result) {
            return value_at<T>(differentiation.slopes({&result, 1}, 1)[0]);
          },
          node_of(lift(number)));
    }
  }

  Parametric* parametric;
  Subgraph* traced;
  std::uint32_t number = 0;
  bool is_marked = false;  // For a `ShiftedMap`.
};

/// What a `ShiftedMap` traces for the integrand, weighted so that its mean is the integral.
template <class T, class G, class Domain>
auto at_random_point(G g, const Domain& domain) {
  return [g, &domain](const Position& position, NodeId /*opening*/) {
    constexpr bool is_line = std::is_same_v<Domain, Breaks>;
    const BoxMap<T> box([&]() -> Box {
      if constexpr (is_line) {
        return {{domain.points.front()}, {domain.points.back()}};
      } else {
        return domain;
      }
    }());
    const WithoutChecks but_the_integrand;
    TracedIntegrand<const G> f(g);
    const auto integrand = [&](const BoxPoint<T>& point) {
      if constexpr (is_line) {
        return integrand_at<T>(f, position, point[0]);
      } else {
        return integrand_in_box<T>(f, position, point);
      }
    };
    return in_box(box, Philox{0}, position, integrand) * static_cast<T>(box.volume());
  };
}

/// Each derivative is an integral of its own, by `integrate(call, integrand, least)`.
/// The `domain` is a `Box` or `Breaks`.
template <class T, class Range, class F, class Domain, class Method>
Differentiated<Integral<T>> integral_gradient(Call& call, const Range& parameters, F& f,
                                              const Domain& domain, const Method& integrate) {
  if constexpr (std::is_same_v<F, OpenclMap>) {
    refuse_text();
  } else {
    using Parametric = ParametricMap<T, Range, F>;
    Parametric parametric(parameters, f);
    Subgraph traced;
    Differentiated<Integral<T>> result{
        integrate(call, IntegrandOf<T, Parametric, false>{&parametric, &traced}, 0), {}};
    // A node of a curve matters only near its place, which the first points must not miss.
    const std::uint64_t least = parametric.is_indexed() ? 64 * parametric.size() : 0;
    for (std::uint32_t i = 0; i < parametric.size(); ++i) {
      result.gradient.push_back(
          parametric.reads(i)
              ? integrate(call, IntegrandOf<T, Parametric, true>{&parametric, &traced, i}, least)
              : Integral<T>{});
    }
    name_jumps(result, parametric, false);
    if (may_add(parametric)) {
      const IntegrandOf<T, Parametric, false> marked{&parametric, &traced, 0, true};
      refuse_jump_terms<T>(call, at_random_point<T>(marked, domain), parametric, result);
    }
    return result;
  }
}

}  // namespace clfold::detail
