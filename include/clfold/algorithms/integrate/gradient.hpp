// The gradient of an integral by the parameters of its integrand.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/algorithms/differentiated.hpp"
#include "clfold/algorithms/integrate/methods.hpp"
#include "clfold/jobs/gradient/map.hpp"

namespace clfold::detail {

/// An `Integrand` whose parameters belong to `opening` in its next trace.
template <class T, class Plain>
struct ParametricIntegrand {
  Plain f;
  NodeId& opening;
  GradientParameters<T>& parameters;
};

template <class T>
using ParametricLine = ParametricIntegrand<T, LineIntegrand<T>>;

template <class T>
using ParametricBox = ParametricIntegrand<T, BoxIntegrand<T>>;

/// Each gives a result for each output of the integrand, as the methods do. Defined in
/// gradient_inl.hpp.
template <class T>
struct IntegralGradients {
  using Results = std::vector<Differentiated<Integral<T>>>;
  template <class Plain>
  using Method = FunctionRef<std::vector<Integral<T>>(const Plain&)>;

  static Results adaptive(Call& call, const ParametricLine<T>& f, const Breaks& breaks,
                          const Tolerance& tolerance, const Evaluations& evaluations);
  static Results of_family(Call& call, const ParametricLine<T>& f, const Breaks& breaks,
                           const Array& members, const Tolerance& tolerance,
                           const Evaluations& evaluations);
  static Results by_rule(Call& call, const ParametricLine<T>& f, const Breaks& limits,
                         const Method<LineIntegrand<T>>& integrate);
  /// A method that `adapts` its points takes one parameter at a time.
  static Results over_box(Call& call, const ParametricBox<T>& f, const Box& box,
                          const Method<BoxIntegrand<T>>& integrate, bool adapts);
};

/// Gives a user's integrand its parameters.
template <class Parametric>
struct WithParameters {
  template <class... X>
    requires(Parametric::template takes<const X...> || Parametric::is_text)
  auto operator()(const X&... x) const {
    return parametric.call(add_opening_input(), x...);
  }

  Parametric& parametric;
};

/// A user's integrand with its parameters. `Members` is the type of those of a family, if any.
template <class T, class Range, class F, class Domain, class... Members>
class TracedParametricIntegrand {
  using Parametric = ParametricMap<T, Range, F>;
  using Seeded = WithParameters<Parametric>;
  static constexpr bool is_box = std::is_same_v<Domain, Box>;

  static auto integrand_of(const Seeded& f, const NodeId* opening) {
    if constexpr (is_box) {
      return box_integrand<T>(f, opening);
    } else {
      return line_integrand<T, Members...>(f, opening);
    }
  }

  using Typed = decltype(integrand_of(std::declval<const Seeded&>(), nullptr));

 public:
  static constexpr std::size_t outputs = Typed::outputs;

  TracedParametricIntegrand(const Range& parameters, F& f) : parametric_(parameters, f) {
    if (std::is_same_v<F, OpenclMap>) refuse_text();
  }

  std::conditional_t<is_box, ParametricBox<T>, ParametricLine<T>> erased() {
    return {typed_, opening_, parametric_};
  }

 private:
  Parametric parametric_;
  Seeded seeded_{parametric_};
  NodeId opening_ = no_node;
  Typed typed_ = integrand_of(seeded_, &opening_);
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/integrate/gradient_inl.hpp"
#endif
