// Integrals with an estimate of their error.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/algorithms/integrate/adaptive.hpp"
#include "clfold/algorithms/integrate/box.hpp"
#include "clfold/algorithms/integrate/rules.hpp"

namespace clfold {

/// Integrates a generic lambda or `opencl(...)` in `T`. A result has the same bits at every width
/// and on every device. Calls are thread-safe.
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
  Integral<T> operator()(F f, double a, double b, const Tolerance& tolerance = default_tolerance,
                         std::uint64_t max_evaluations = line_cap) const {
    return (*this)(std::move(f), a, b, tolerance, at_most(max_evaluations));
  }

  /// The same with a least number of evaluations.
  template <Map F>
  Integral<T> operator()(F f, double a, double b, const Tolerance& tolerance,
                         const Evaluations& evaluations) const try {
    return adaptively(f, a, b, tolerance, evaluations);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// `f(x, p)` from `a` to `b` for each `p` of `parameters`. The tolerance and the cap are for
  /// each.
  template <Map F, detail::Contiguous Range>
    requires Scalar<detail::ElementOf<Range>>
  std::vector<Integral<T>> operator()(F f, double a, double b, const Range& parameters,
                                      const Tolerance& tolerance = default_tolerance,
                                      std::uint64_t max_evaluations = line_cap) const {
    return (*this)(std::move(f), a, b, parameters, tolerance, at_most(max_evaluations));
  }

  /// The same with a least number of evaluations for each.
  template <Map F, detail::Contiguous Range>
    requires Scalar<detail::ElementOf<Range>>
  std::vector<Integral<T>> operator()(F f, double a, double b, const Range& parameters,
                                      const Tolerance& tolerance,
                                      const Evaluations& evaluations) const try {
    using Given = detail::ElementOf<Range>;
    using P = std::conditional_t<Real<Given>, T, Given>;
    detail::check_tolerance(tolerance);
    const Evaluations bounds = detail::checked_bounds(evaluations, line_cap, line_least_bits);
    const detail::Span<T> span = span_of(a, b, true);
    if (span.low == span.high || detail::count_of(parameters) == 0) {
      return std::vector(detail::count_of(parameters), integrator().nothing());
    }
    const auto integrand = [&](const detail::Position& position, const Value<T>& x,
                               const Value<P>& parameter) {
      return detail::integrand_at<T>(f, position, x, parameter);
    };
    const detail::Adaptive<T, P, decltype(integrand)> adaptive(integrator(), integrand, span,
                                                               tolerance, bounds);
    const std::span<const Given> given(detail::data_of(parameters), detail::count_of(parameters));
    if constexpr (std::is_same_v<Given, P>) {
      return adaptive.family(given);
    } else {  // On the host, so that a float integral needs no fp64.
      std::vector<P> converted(given.size());
      for (std::size_t i = 0; i < given.size(); ++i) converted[i] = static_cast<P>(given[i]);
      return adaptive.family(converted);
    }
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// `f(x)` by a fixed rule on `steps` equal steps. The tolerance only decides `converged`.
  template <Map F, std::integral I>
  Integral<T> operator()(F f, double a, double b, Rule rule, I steps,
                         const Tolerance& tolerance = default_tolerance) const try {
    detail::check_tolerance(tolerance);
    return detail::integrate_by_rule(integrator(), f, span_of(a, b, false), rule,
                                     detail::checked_count(steps, "the count of steps"), tolerance);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// `f` over a box, on `Sobol` points or, with `Philox`, by plain Monte Carlo. `f` takes a point,
  /// which has `size()` and `[i]`, or two to four coordinates. The error is three standard errors.
  template <Map F, detail::BoxGenerator G = Sobol>
  Integral<T> operator()(F f, const Box& box, const G& generator = {},
                         const Tolerance& tolerance = {.absolute = 1e-4, .relative = 1e-4},
                         std::uint64_t max_evaluations = box_cap) const {
    return (*this)(std::move(f), box, generator, tolerance, at_most(max_evaluations));
  }

  /// The same with a least number of evaluations.
  template <Map F, detail::BoxGenerator G = Sobol>
  Integral<T> operator()(F f, const Box& box, const G& generator, const Tolerance& tolerance,
                         const Evaluations& evaluations) const try {
    detail::check_tolerance(tolerance);
    return detail::integrate_box(integrator(), f, box, generator, tolerance,
                                 detail::checked_bounds(evaluations, box_cap, 60));
  } catch (...) {
    rethrow_on_all_ranks();
  }

  /// The integral of `f(x, p)`, and that of its derivative by each of the `parameters`. The other
  /// arguments are those of the plain calls.
  template <Map F, detail::ParameterRange Range>
  Differentiated<Integral<T>> gradient(F f, double a, double b, const Range& parameters,
                                       const Tolerance& tolerance = default_tolerance,
                                       const Evaluations& evaluations = {}) const {
    // A steep step of the integrand is a narrow peak of its derivative, which might be missed.
    detail::Mesh<T> mesh;
    return gradient_by(f, parameters, [&](const auto& on, const auto& g, std::uint64_t least) {
      Evaluations bounds = evaluations;
      if (bounds.most != 0) least = detail::smaller(least, bounds.most);
      bounds.least = detail::larger(bounds.least, least);
      return on.adaptively(g, a, b, tolerance, bounds, &mesh);
    });
  }

  template <Map F, detail::ParameterRange Range, std::integral I>
  Differentiated<Integral<T>> gradient(F f, double a, double b, const Range& parameters, Rule rule,
                                       I steps,
                                       const Tolerance& tolerance = default_tolerance) const {
    return gradient_by(f, parameters, [&](const auto& on, const auto& g, std::uint64_t /*least*/) {
      return on(g, a, b, rule, steps, tolerance);
    });
  }

  template <Map F, detail::ParameterRange Range, detail::BoxGenerator G = Sobol>
  Differentiated<Integral<T>> gradient(F f, const Box& box, const Range& parameters,
                                       const G& generator = {},
                                       const Tolerance& tolerance = {.absolute = 1e-4,
                                                                     .relative = 1e-4},
                                       const Evaluations& evaluations = {}) const {
    return gradient_by(f, parameters, [&](const auto& on, const auto& g, std::uint64_t /*least*/) {
      return on(g, box, generator, tolerance, evaluations);
    });
  }

 private:
  template <class F>
  Integral<T> adaptively(F& f, double a, double b, const Tolerance& tolerance,
                         const Evaluations& evaluations, detail::Mesh<T>* mesh = nullptr) const {
    detail::check_tolerance(tolerance);
    const Evaluations bounds = detail::checked_bounds(evaluations, line_cap, line_least_bits);
    const detail::Span<T> span = span_of(a, b, true);
    if (span.low == span.high) return integrator().nothing();
    const auto integrand = [&](const detail::Position& position, const Value<T>& x,
                               const Value<T>& /*parameter*/) {
      return detail::integrand_at<T>(f, position, x);
    };
    std::vector<Integral<T>> results(1);
    detail::Adaptive<T, T, decltype(integrand)>(integrator(), integrand, span, tolerance, bounds,
                                                mesh)
        .subdivide(std::array{T{0}}, std::array{std::size_t{0}}, results);
    return results[0];
  }

  template <class F, class Range, class Method>
  Differentiated<Integral<T>> gradient_by(F& f, const Range& parameters, const Method& method) const
      try {
    return detail::Gradients<T, N>::of_integral(*this, parameters, f, method);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  [[nodiscard]] detail::Integrator<T> integrator() const { return {*this, N}; }

  [[nodiscard]] Evaluations at_most(std::uint64_t max_evaluations) const try {
    return detail::checked_cap(max_evaluations);
  } catch (...) {
    rethrow_on_all_ranks();
  }

  static detail::Span<T> span_of(double a, double b, bool may_be_infinite) {
    return {detail::checked_limit<T>(a, may_be_infinite),
            detail::checked_limit<T>(b, may_be_infinite)};
  }
};

}  // namespace clfold
