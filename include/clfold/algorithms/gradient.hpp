// What `gradient` does on each reducer that has it.
#pragma once

#include "clfold/core/hide_macros.hpp"

#include <cstdint>

#include "clfold/algorithms/accurate.hpp"
#include "clfold/algorithms/differentiated.hpp"
#include "clfold/algorithms/monte_carlo.hpp"
#include "clfold/jobs/gradient/map.hpp"

namespace clfold::detail {

/// Forward mode carries a derivative for each parameter, and reverse mode tallies them all.
enum class Mode : std::uint8_t { forward, reverse };

// Defined in gradient/modes.hpp.
template <class T, Mode mode, class Op>
Differentiated<T> sum_gradient(Call& call, ParametricSource<T>& source);
template <class T, Mode mode>
Differentiated<Estimate<T>> mean_gradient(Call& call, ParametricSource<T>& source,
                                          const StoppingRule& rule);
template <class T>
Differentiated<T> exact_sum_gradient(Call& call, ParametricSource<T>& source);

template <class T>
struct Gradients {
  template <class Op, class S, class Range, class M>
  static Differentiated<T> of_sum(Call& call, const S& source, const Range& parameters, M& map) {
    TracedParametricSource<T, S, Range, M> mapped(source, parameters, map);
    if constexpr (fixed_count<Range> > most_directions) {
      if (count_of(parameters) > most_directions)
        return sum_gradient<T, Mode::reverse, Op>(call, mapped);
    }
    return sum_gradient<T, Mode::forward, Op>(call, mapped);
  }

  /// It includes the terms of jumps.
  template <class S, class Range, class M>
  static Differentiated<Estimate<T>> of_mean(Call& call, const S& source, const Range& parameters,
                                             M& map, const StoppingRule& rule) {
    TracedParametricSource<T, S, Range, M> mapped(source, parameters, map);
    if constexpr (fixed_count<Range> > most_directions) {
      if (count_of(parameters) > most_directions)
        return mean_gradient<T, Mode::reverse>(call, mapped, rule);
    }
    return mean_gradient<T, Mode::forward>(call, mapped, rule);
  }

  template <class S, class Range, class M>
  static Differentiated<T> of_exact_sum(Call& call, const S& source, const Range& parameters,
                                        M& map) {
    TracedParametricSource<T, S, Range, M> mapped(source, parameters, map);
    return exact_sum_gradient<T>(call, mapped);
  }
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/gradient/modes.hpp"
#endif

#include "clfold/core/restore_macros.hpp"
