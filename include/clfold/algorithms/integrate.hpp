// Integrals with an estimate of their error.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/algorithms/integrate/box.hpp"
#include "clfold/algorithms/integrate/breaks.hpp"
#include "clfold/algorithms/integrate/gradient.hpp"
#include "clfold/algorithms/integrate/rules.hpp"
#include "clfold/algorithms/integrate/vegas/run.hpp"

namespace clfold {
namespace detail {

template <class G>
concept BoxMethod = std::same_as<G, Sobol> || std::same_as<G, Philox> || std::same_as<G, Vegas>;

template <class G>
inline constexpr Tolerance box_tolerance{.absolute = std::same_as<G, Vegas> ? 0 : 1e-4,
                                         .relative = std::same_as<G, Vegas> ? 1e-3 : 1e-4};

}  // namespace detail

/// Integrates a generic lambda or `opencl(...)` in `T`. The result is an `Integral<T>`, or an array
/// of them for a lambda that returns several values. It has the same bits at every width and on
/// every device. Calls are thread-safe.
template <Real T, int N = auto_width>
  requires Width<N>
class Integrate : public detail::Reducer {
  static constexpr double digits = sizeof(T) == 4 ? 1e-4 : 1e-10;
  static constexpr std::uint64_t line_cap = 100'000;
  static constexpr unsigned line_least_bits = 26;  // The panels for more would take gigabytes.
  static constexpr std::uint64_t box_cap = 1U << 24U;

 public:
  using Reducer::Reducer;

  /// In one dimension, for a call that names no tolerance.
  static constexpr Tolerance default_tolerance{.absolute = digits, .relative = digits};

  /// `f(x)` from `a` to `b` by adaptive Gauss-Kronrod. A limit may be infinite or a singularity.
  template <Map F>
  auto operator()(F f, double a, double b, const Tolerance& tolerance = default_tolerance,
                  std::uint64_t max_evaluations = line_cap) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return adaptively(call, f, {a, b}, tolerance, detail::checked_cap(max_evaluations));
    });
  }

  /// The same with a least number of evaluations.
  template <Map F>
  auto operator()(F f, double a, double b, const Tolerance& tolerance,
                  const Evaluations& evaluations) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return adaptively(call, f, {a, b}, tolerance, evaluations);
    });
  }

  /// The same from break to break. The tolerance is for the whole, and the cap for each piece.
  template <Map F, std::same_as<Breaks> B>
  auto operator()(F f, const B& breaks, const Tolerance& tolerance = default_tolerance,
                  std::uint64_t max_evaluations = line_cap) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return adaptively(call, f, breaks, tolerance, detail::checked_cap(max_evaluations));
    });
  }

  template <Map F, std::same_as<Breaks> B>
  auto operator()(F f, const B& breaks, const Tolerance& tolerance,
                  const Evaluations& evaluations) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return adaptively(call, f, breaks, tolerance, evaluations);
    });
  }

  /// `f(x, p)` from `a` to `b` for each `p` of `parameters`, as a vector. The tolerance and the cap
  /// are for each.
  template <Map F, detail::ParameterRange Range>
  auto operator()(F f, double a, double b, const Range& parameters,
                  const Tolerance& tolerance = default_tolerance,
                  std::uint64_t max_evaluations = line_cap) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return family(call, f, {a, b}, parameters, tolerance, detail::checked_cap(max_evaluations));
    });
  }

  /// The same with a least number of evaluations for each.
  template <Map F, detail::ParameterRange Range>
  auto operator()(F f, double a, double b, const Range& parameters, const Tolerance& tolerance,
                  const Evaluations& evaluations) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return family(call, f, {a, b}, parameters, tolerance, evaluations);
    });
  }

  /// The same with breaks.
  template <Map F, std::same_as<Breaks> B, detail::ParameterRange Range>
  auto operator()(F f, const B& breaks, const Range& parameters,
                  const Tolerance& tolerance = default_tolerance,
                  const Evaluations& evaluations = {}) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return family(call, f, breaks, parameters, tolerance, evaluations);
    });
  }

  /// `f(x)` by a fixed rule on `steps` equal steps. The tolerance only decides `converged`.
  template <Map F, std::integral I>
  auto operator()(F f, double a, double b, Rule rule, I steps,
                  const Tolerance& tolerance = default_tolerance) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return by_rule(call, f, a, b, rule, steps, tolerance);
    });
  }

  /// `f` over a box: on `Sobol` points, with `Philox` by plain Monte Carlo, or by `Vegas`. `f`
  /// takes a point, which has `size()` and `[i]`, or two to four coordinates. The error is three
  /// standard errors.
  template <Map F, detail::BoxMethod G = Sobol>
  auto operator()(F f, const Box& box, const G& method = {},
                  const Tolerance& tolerance = detail::box_tolerance<G>,
                  std::uint64_t max_evaluations = box_cap) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return over_box(call, f, box, method, tolerance, detail::checked_cap(max_evaluations));
    });
  }

  /// The same with a least number of evaluations.
  template <Map F, detail::BoxMethod G = Sobol>
  auto operator()(F f, const Box& box, const G& method, const Tolerance& tolerance,
                  const Evaluations& evaluations) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return over_box(call, f, box, method, tolerance, evaluations);
    });
  }

  /// The integral of `f(x, p)`, and that of its derivative by each of the `parameters`. The other
  /// arguments are those of the plain calls.
  template <Map F, detail::ParameterRange Range>
  Differentiated<Integral<T>> gradient(F f, double a, double b, const Range& parameters,
                                       const Tolerance& tolerance = default_tolerance,
                                       const Evaluations& evaluations = {}) const {
    return gradient(std::move(f), Breaks{a, b}, parameters, tolerance, evaluations);
  }

  template <Map F, std::same_as<Breaks> B, detail::ParameterRange Range>
  Differentiated<Integral<T>> gradient(F f, const B& breaks, const Range& parameters,
                                       const Tolerance& tolerance = default_tolerance,
                                       const Evaluations& evaluations = {}) const {
    // A steep step of the integrand is a narrow peak of its derivative, which might be missed.
    std::vector<detail::Mesh<T>> meshes;
    return gradient_by(f, breaks, parameters,
                       [&](detail::Call& call, const auto& g, std::uint64_t least) {
                         Evaluations bounds = evaluations;
                         if (bounds.most != 0) least = std::min(least, bounds.most);
                         bounds.least = std::max(bounds.least, least);
                         return adaptively(call, g, breaks, tolerance, bounds, &meshes);
                       });
  }

  template <Map F, detail::ParameterRange Range, std::integral I>
  Differentiated<Integral<T>> gradient(F f, double a, double b, const Range& parameters, Rule rule,
                                       I steps,
                                       const Tolerance& tolerance = default_tolerance) const {
    return gradient_by(f, Breaks{a, b}, parameters,
                       [&](detail::Call& call, const auto& g, std::uint64_t /*least*/) {
                         return by_rule(call, g, a, b, rule, steps, tolerance);
                       });
  }

  template <Map F, detail::ParameterRange Range, detail::BoxMethod G = Sobol>
  Differentiated<Integral<T>> gradient(F f, const Box& box, const Range& parameters,
                                       const G& method = {},
                                       const Tolerance& tolerance = detail::box_tolerance<G>,
                                       const Evaluations& evaluations = {}) const {
    return gradient_by(f, box, parameters,
                       [&](detail::Call& call, const auto& g, std::uint64_t /*least*/) {
                         return over_box(call, g, box, method, tolerance, evaluations);
                       });
  }

 private:
  template <class F, class I>
  static auto by_rule(detail::Call& call, F& f, double a, double b, Rule rule, I steps,
                      const Tolerance& tolerance) {
    detail::check_tolerance(tolerance);
    const detail::Span<T> span{detail::checked_limit<T>(a, false),
                               detail::checked_limit<T>(b, false)};
    call.agree_on(tolerance.absolute, tolerance.relative);
    detail::TracedIntegrand traced(f);
    return detail::integrate_by_rule(detail::Integrator<T>{call}, traced, span, rule,
                                     detail::checked_count(steps, "the count of steps"), tolerance);
  }

  template <class F>
  static auto adaptively(detail::Call& call, F& f, const Breaks& breaks, const Tolerance& tolerance,
                         const Evaluations& evaluations,
                         std::vector<detail::Mesh<T>>* meshes = nullptr) {
    detail::TracedIntegrand traced(f);
    const auto integrand = [&](const detail::Position& position, const Value<T>& x,
                               const Value<T>& /*parameter*/) {
      return detail::integrand_at<T>(traced, position, x);
    };
    const T none = 0;
    return along_line<false>(call, integrand, breaks, std::span(&none, 1), tolerance, evaluations,
                             meshes)[0];
  }

  template <class F, class Range>
  static auto family(detail::Call& call, F& f, const Breaks& breaks, const Range& parameters,
                     const Tolerance& tolerance, const Evaluations& evaluations) {
    using Given = detail::ElementOf<Range>;
    using P = std::conditional_t<Real<Given>, T, Given>;
    detail::TracedIntegrand traced(f);
    const auto integrand = [&](const detail::Position& position, const Value<T>& x,
                               const Value<P>& parameter) {
      return detail::integrand_at<T>(traced, position, x, parameter);
    };
    const std::span<const Given> given(detail::data_of(parameters), detail::count_of(parameters));
    if constexpr (std::is_same_v<Given, P>) {
      return along_line<true>(call, integrand, breaks, given, tolerance, evaluations, nullptr);
    } else {  // On the host, so that a float integral needs no fp64.
      std::vector<P> converted(given.size());
      for (std::size_t i = 0; i < given.size(); ++i) converted[i] = static_cast<P>(given[i]);
      return along_line<true>(call, integrand, breaks, std::span<const P>(converted), tolerance,
                              evaluations, nullptr);
    }
  }

  template <bool IsFamily, class Trace, class P>
  static auto along_line(detail::Call& call, const Trace& integrand, const Breaks& breaks,
                         std::span<const P> parameters, const Tolerance& tolerance,
                         const Evaluations& evaluations, std::vector<detail::Mesh<T>>* meshes) {
    using namespace detail;
    using Outputs = std::invoke_result_t<Trace, Position, Value<T>, Value<P>>;
    check_tolerance(tolerance);
    const Evaluations bounds = checked_bounds(evaluations, line_cap, line_least_bits);
    const std::vector<Span<T>> pieces = pieces_of<T>(breaks);
    call.agree_on(tolerance.absolute, tolerance.relative, bounds.least, bounds.most);
    if (pieces.empty() || parameters.empty())
      return std::vector(parameters.size(),
                         detail::Integrator<T>{call}.template nothing<Outputs>());
    const std::uint64_t integrals = pieces.size() * parameters.size() * output_count<Outputs>;
    call.begin_series(std::min(bounds.most, count_limit / integrals) * integrals);
    const auto all = [&](const auto&... arguments) { return as_array(integrand(arguments...)); };
    Adaptive<T, P, decltype(all)> method(detail::Integrator<T>{call}, all, bounds.most);
    const bool is_cross_checked = method.affords_cross_check(pieces.size() * parameters.size());
    std::vector<decltype(detail::Integrator<T>{call}.template nothing<Outputs>())> results;
    if constexpr (IsFamily && !is_array<Outputs>) {
      if (pieces.size() == 1 &&
          bounds.least <= Kronrod::points)  // A sweep may stop after one panel.
        results =
            method.family(brief_for(pieces[0], tolerance, bounds, is_cross_checked), parameters);
    }
    if (results.empty()) {
      for (const auto& one : Piecewise(method, pieces, tolerance, bounds, is_cross_checked, meshes)
                                 .integrate(parameters))
        results.push_back(shaped_as<Outputs>(one));
    }
    call.end_series();
    return results;
  }

  template <class F, class G>
  static auto over_box(detail::Call& call, F& f, const Box& box, const G& method,
                       const Tolerance& tolerance, const Evaluations& evaluations) {
    detail::check_tolerance(tolerance);
    const Evaluations bounds = detail::checked_bounds(evaluations, box_cap, 60);
    const detail::BoxMap<T> map(box);
    call.agree_on(tolerance.absolute, tolerance.relative, bounds.least, bounds.most);
    detail::TracedIntegrand traced(f);
    if constexpr (std::is_same_v<G, Vegas>) {
      return detail::VegasRun<T, decltype(traced)>(detail::Integrator<T>{call}, traced, map, method,
                                                   tolerance, bounds)
          .integrate();
    } else {
      return detail::integrate_box(detail::Integrator<T>{call}, traced, map, method, tolerance,
                                   bounds);
    }
  }

  template <class F, class Domain, class Range, class Method>
  Differentiated<Integral<T>> gradient_by(F& f, const Domain& domain, const Range& parameters,
                                          const Method& method) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return detail::integral_gradient<T>(call, parameters, f, domain, method);
    });
  }
};

}  // namespace clfold
