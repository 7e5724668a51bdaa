// The methods of integration, which know of an integrand only how to trace it.
//
// Each gives one result for each output of the integrand; with parameters, those of the first
// parameter, then those of the second, and so on.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/algorithms/integral.hpp"
#include "clfold/algorithms/integrate/integrand.hpp"
#include "clfold/random/philox.hpp"
#include "clfold/random/sobol.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

template <class T>
std::vector<Integral<T>> integrate_adaptively(Call& call, const LineIntegrand<T>& f,
                                              const Breaks& breaks, const Tolerance& tolerance,
                                              const Evaluations& evaluations);

/// The `parameters` are on the host, in `T` or in an integer type.
template <class T>
std::vector<Integral<T>> integrate_family(Call& call, const LineIntegrand<T>& f,
                                          const Breaks& breaks, const Array& parameters,
                                          const Tolerance& tolerance,
                                          const Evaluations& evaluations);

template <class T>
std::vector<Integral<T>> integrate_by_rule(Call& call, const LineIntegrand<T>& f, double a,
                                           double b, Rule rule, std::uint64_t steps,
                                           const Tolerance& tolerance);

/// `G` is `Sobol` or `Philox`.
template <class T, class G>
std::vector<Integral<T>> integrate_by_points(Call& call, const BoxIntegrand<T>& f, const Box& box,
                                             const G& generator, const Tolerance& tolerance,
                                             const Evaluations& evaluations);

template <class T>
std::vector<Integral<T>> integrate_by_vegas(Call& call, const BoxIntegrand<T>& f, const Box& box,
                                            const Vegas& vegas, const Tolerance& tolerance,
                                            const Evaluations& evaluations);

/// Traces the first output at a random point, weighted so that its mean is the integral.
template <class T>
Value<T> at_random_point(const BoxIntegrand<T>& f, const Box& box, const Position& position);

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/integrate/adaptive.hpp"
#include "clfold/algorithms/integrate/box.hpp"
#include "clfold/algorithms/integrate/rules.hpp"
#include "clfold/algorithms/integrate/vegas.hpp"
#endif
