// Integrals with an estimate of their error.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/algorithms/integrate/gradient.hpp"
#include "clfold/algorithms/integrate/methods.hpp"

namespace clfold {
namespace detail {

template <class G>
concept BoxMethod = std::same_as<G, Sobol> || std::same_as<G, Philox> || std::same_as<G, Vegas>;

template <class G>
inline constexpr Tolerance box_tolerance{.absolute = std::same_as<G, Vegas> ? 0 : 1e-4,
                                         .relative = std::same_as<G, Vegas> ? 1e-3 : 1e-4};

/// The most evaluations as a number, or `Evaluations`.
template <class E>
concept CapOrEvaluations =
    std::convertible_to<E, std::uint64_t> || std::convertible_to<E, Evaluations>;

template <CapOrEvaluations E>
Evaluations as_evaluations(E effort) {
  if constexpr (std::convertible_to<E, Evaluations>) {
    return effort;
  } else {
    return {.most = checked_cap(static_cast<std::uint64_t>(effort))};
  }
}

}  // namespace detail

/// Integrates a generic lambda or `opencl(...)` in `T`. The result is an `Integral<T>`, or an array
/// of them for a lambda that returns several values. It has the same bits at every width and on
/// every device. Calls are thread-safe.
///
/// The `effort` of a call is a cap on its evaluations, or `Evaluations` with a least number too.
template <Real T, int N = auto_width>
  requires Width<N>
class Integrate : public detail::Reducer {
  static constexpr double digits = sizeof(T) == 4 ? 1e-4 : 1e-10;

 public:
  using Reducer::Reducer;

  /// In one dimension, for a call that names no tolerance.
  static constexpr Tolerance default_tolerance{.absolute = digits, .relative = digits};

  /// `f(x)` from `a` to `b` by adaptive Gauss-Kronrod. A limit may be infinite or a singularity.
  template <Map F, detail::CapOrEvaluations E = Evaluations>
  auto operator()(F f, double a, double b, const Tolerance& tolerance = default_tolerance,
                  E effort = {}) const {
    return (*this)(std::move(f), Breaks{a, b}, tolerance, effort);
  }

  /// The same from break to break. The tolerance is for the whole, and the effort for each piece.
  template <Map F, std::same_as<Breaks> B, detail::CapOrEvaluations E = Evaluations>
  auto operator()(F f, const B& breaks, const Tolerance& tolerance = default_tolerance,
                  E effort = {}) const {
    const auto g = detail::line_integrand<T>(f);
    check_adaptive<decltype(g)::outputs>();
    return detail::shaped<decltype(g)::outputs>(run_call(*this, N, [&](detail::Call& call) {
      return detail::integrate_adaptively<T>(call, g, breaks, tolerance,
                                             detail::as_evaluations(effort));
    }));
  }

  /// `f(x, p)` from `a` to `b` for each `p` of `parameters`, as a vector. The tolerance and the
  /// effort are for each.
  template <Map F, detail::ParameterRange Range, detail::CapOrEvaluations E = Evaluations>
  auto operator()(F f, double a, double b, const Range& parameters,
                  const Tolerance& tolerance = default_tolerance, E effort = {}) const {
    return (*this)(std::move(f), Breaks{a, b}, parameters, tolerance, effort);
  }

  /// The same with breaks.
  template <Map F, std::same_as<Breaks> B, detail::ParameterRange Range,
            detail::CapOrEvaluations E = Evaluations>
  auto operator()(F f, const B& breaks, const Range& parameters,
                  const Tolerance& tolerance = default_tolerance, E effort = {}) const {
    using Given = detail::ElementOf<Range>;
    if constexpr (Real<Given> && !std::is_same_v<Given, T>) {
      return (*this)(std::move(f), breaks, converted(parameters), tolerance, effort);
    } else {
      const auto g = detail::line_integrand<T, Given>(f);
      check_adaptive<decltype(g)::outputs>();
      return detail::each_shaped<decltype(g)::outputs>(run_call(*this, N, [&](detail::Call& call) {
        return detail::integrate_family<T>(call, g, breaks, detail::as_source(parameters).array(),
                                           tolerance, detail::as_evaluations(effort));
      }));
    }
  }

  /// `f(x)` by a fixed rule on `steps` equal steps. The tolerance only decides `converged`.
  template <Map F, std::integral I>
  auto operator()(F f, double a, double b, Rule rule, I steps,
                  const Tolerance& tolerance = default_tolerance) const {
    const auto g = detail::line_integrand<T>(f);
    return detail::shaped<decltype(g)::outputs>(run_call(*this, N, [&](detail::Call& call) {
      return by_rule(call, g, a, b, rule, steps, tolerance);
    }));
  }

  /// `f` over a box: on `Sobol` points, with `Philox` by plain Monte Carlo, or by `Vegas`. `f`
  /// takes a point, which has `size()` and `[i]`, or two to four coordinates. The error is three
  /// standard errors.
  template <Map F, detail::BoxMethod G = Sobol, detail::CapOrEvaluations E = Evaluations>
  auto operator()(F f, const Box& box, const G& method = {},
                  const Tolerance& tolerance = detail::box_tolerance<G>, E effort = {}) const {
    const auto g = detail::box_integrand<T>(f);
    return detail::shaped<decltype(g)::outputs>(run_call(*this, N, [&](detail::Call& call) {
      return over_box(call, g, box, method, tolerance, detail::as_evaluations(effort));
    }));
  }

  /// The integral of `f(x, p)`, and that of its derivative by each of the `parameters`. Several
  /// outputs give an array of such results. The other arguments are those of the plain calls.
  template <Map F, detail::ParameterRange Range>
  auto gradient(F f, double a, double b, const Range& parameters,
                const Tolerance& tolerance = default_tolerance,
                const Evaluations& evaluations = {}) const {
    return gradient(std::move(f), Breaks{a, b}, parameters, tolerance, evaluations);
  }

  template <Map F, std::same_as<Breaks> B, detail::ParameterRange Range>
  auto gradient(F f, const B& breaks, const Range& parameters,
                const Tolerance& tolerance = default_tolerance,
                const Evaluations& evaluations = {}) const {
    return run_call(*this, N, [&](detail::Call& call) {
      detail::TracedParametricIntegrand<T, Range, F, Breaks> g(parameters, f);
      check_adaptive<decltype(g)::outputs>();
      return detail::shaped<decltype(g)::outputs>(
          Gradients::adaptive(call, g.erased(), breaks, tolerance, evaluations));
    });
  }

  /// The same for `f(x, member, p)` and each member of a `family`, as a vector.
  template <Map F, detail::ParameterRange Family, detail::ParameterRange Range>
  auto gradient(F f, double a, double b, const Family& family, const Range& parameters,
                const Tolerance& tolerance = default_tolerance,
                const Evaluations& evaluations = {}) const {
    return gradient(std::move(f), Breaks{a, b}, family, parameters, tolerance, evaluations);
  }

  template <Map F, std::same_as<Breaks> B, detail::ParameterRange Family,
            detail::ParameterRange Range>
  auto gradient(F f, const B& breaks, const Family& family, const Range& parameters,
                const Tolerance& tolerance = default_tolerance,
                const Evaluations& evaluations = {}) const {
    using Given = detail::ElementOf<Family>;
    if constexpr (Real<Given> && !std::is_same_v<Given, T>) {
      return gradient(std::move(f), breaks, converted(family), parameters, tolerance, evaluations);
    } else {
      return run_call(*this, N, [&](detail::Call& call) {
        detail::TracedParametricIntegrand<T, Range, F, Breaks, Given> g(parameters, f);
        check_adaptive<decltype(g)::outputs>();
        return detail::each_shaped<decltype(g)::outputs>(Gradients::of_family(
            call, g.erased(), breaks, detail::as_source(family).array(), tolerance, evaluations));
      });
    }
  }

  template <Map F, detail::ParameterRange Range, std::integral I>
  auto gradient(F f, double a, double b, const Range& parameters, Rule rule, I steps,
                const Tolerance& tolerance = default_tolerance) const {
    return run_call(*this, N, [&](detail::Call& call) {
      const auto integrate = [&](const detail::LineIntegrand<T>& one) {
        return by_rule(call, one, a, b, rule, steps, tolerance);
      };
      detail::TracedParametricIntegrand<T, Range, F, Breaks> g(parameters, f);
      return detail::shaped<decltype(g)::outputs>(
          Gradients::by_rule(call, g.erased(), Breaks{a, b}, integrate));
    });
  }

  template <Map F, detail::ParameterRange Range, detail::BoxMethod G = Sobol>
  auto gradient(F f, const Box& box, const Range& parameters, const G& method = {},
                const Tolerance& tolerance = detail::box_tolerance<G>,
                const Evaluations& evaluations = {}) const {
    return run_call(*this, N, [&](detail::Call& call) {
      const auto integrate = [&](const detail::BoxIntegrand<T>& one) {
        return over_box(call, one, box, method, tolerance, evaluations);
      };
      detail::TracedParametricIntegrand<T, Range, F, Box> g(parameters, f);
      return detail::shaped<decltype(g)::outputs>(
          Gradients::over_box(call, g.erased(), box, integrate, std::is_same_v<G, Vegas>));
    });
  }

 private:
  using Results = std::vector<Integral<T>>;
  using Gradients = detail::IntegralGradients<T>;

  template <std::size_t Outputs>
  static void check_adaptive() {
    static_assert(Outputs <= 64, "clfold: an adaptive integral takes up to 64 outputs");
  }

  /// On the host, so that a float integral needs no fp64.
  template <class Range>
  static std::vector<T> converted(const Range& members) {
    std::vector<T> all(detail::count_of(members));
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = static_cast<T>(detail::data_of(members)[i]);
    return all;
  }

  template <class I>
  static Results by_rule(detail::Call& call, const detail::LineIntegrand<T>& f, double a, double b,
                         Rule rule, I steps, const Tolerance& tolerance) {
    return detail::integrate_by_rule<T>(
        call, f, a, b, rule, detail::checked_count(steps, "the count of steps"), tolerance);
  }

  template <class G>
  static Results over_box(detail::Call& call, const detail::BoxIntegrand<T>& f, const Box& box,
                          const G& method, const Tolerance& tolerance,
                          const Evaluations& evaluations) {
    if constexpr (std::is_same_v<G, Vegas>) {
      return detail::integrate_by_vegas<T>(call, f, box, method, tolerance, evaluations);
    } else {
      return detail::integrate_by_points<T>(call, f, box, method, tolerance, evaluations);
    }
  }
};

}  // namespace clfold
