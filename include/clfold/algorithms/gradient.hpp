// What `gradient` does on each reducer that has it.
#pragma once

#include "clfold/core/hide_macros.hpp"

#include <cstdint>
#include <type_traits>
#include <vector>

#include "clfold/algorithms/accurate.hpp"
#include "clfold/algorithms/differentiated.hpp"
#include "clfold/algorithms/monte_carlo.hpp"
#include "clfold/algorithms/tally.hpp"
#include "clfold/jobs/gradient/map.hpp"

namespace clfold::detail {

/// Forward mode carries a derivative for each parameter, and reverse mode tallies them all.
enum class Mode : std::uint8_t { forward, reverse };

// Defined in gradient/modes.hpp. Each gives a result for each output.
template <class T, Mode mode, class Op>
std::vector<Differentiated<T>> sum_gradient(Call& call, ParametricSource<T>& source);
template <class T, Mode mode>
std::vector<Differentiated<Estimate<T>>> mean_gradient(Call& call, ParametricSource<T>& source,
                                                       const StoppingRule& rule);
template <class T>
Differentiated<T> exact_sum_gradient(Call& call, ParametricSource<T>& source);

/// Gives a result for each key of the `plain` job, whose map is still to be traced. Defined in
/// gradient/tally.hpp.
template <class T>
std::vector<Differentiated<T>> tally_gradient(Call& call, TallyJob& plain,
                                              const ElementTrace& trace,
                                              GradientParameters<T>& parameters);

template <class T>
struct Gradients {
  template <class Op, class S, class Range, class M>
  static auto of_sum(Call& call, const S& source, const Range& parameters, M& map) {
    TracedParametricSource<T, S, Range, M> mapped(source, parameters, map);
    if constexpr (fixed_count<Range> > most_directions) {
      if (count_of(parameters) > most_directions)
        return shaped<decltype(mapped)::output_count>(
            sum_gradient<T, Mode::reverse, Op>(call, mapped));
    }
    return shaped<decltype(mapped)::output_count>(sum_gradient<T, Mode::forward, Op>(call, mapped));
  }

  /// It includes the terms of jumps.
  template <class S, class Range, class M>
  static auto of_mean(Call& call, const S& source, const Range& parameters, M& map,
                      const StoppingRule& rule) {
    TracedParametricSource<T, S, Range, M> mapped(source, parameters, map);
    if constexpr (fixed_count<Range> > most_directions) {
      if (count_of(parameters) > most_directions)
        return shaped<decltype(mapped)::output_count>(
            mean_gradient<T, Mode::reverse>(call, mapped, rule));
    }
    return shaped<decltype(mapped)::output_count>(
        mean_gradient<T, Mode::forward>(call, mapped, rule));
  }

  template <class S, class Range, class M>
  static Differentiated<T> of_exact_sum(Call& call, const S& source, const Range& parameters,
                                        M& map) {
    TracedParametricSource<T, S, Range, M> mapped(source, parameters, map);
    static_assert(decltype(mapped)::output_count == 1,
                  "clfold: the map of an ExactSum returns one value");
    return exact_sum_gradient<T>(call, mapped);
  }

  template <class S, class I, class Range, class Body>
  static auto of_tally(Call& call, const S& source, I keys, const Range& parameters, Body& body) {
    ParametricMap<T, Range, Body> parametric(parameters, body);
    const auto seeded = [&](auto&... arguments) {
      if constexpr (std::is_same_v<Body, OpenclMap>) {
        refuse_text();
      } else {
        static_assert(
            decltype(parametric)::template takes<decltype(arguments)...>,
            "clfold: if no error above says more: the body of a tally's gradient takes one "
            "`auto` for each source (`auto&` for samples), `auto& tally`, and `auto p`");
        const auto own = parametric.belonging_to(add_opening_input());
        body(arguments..., own);
      }
    };
    TallyJob plain(type_of<T>, as_source(source).size(), call.launch());
    const KeyCounts<1> counts(&keys);
    return tally_gradient<T>(call, plain, TallyTrace<T>::lay_out(plain, source, counts, seeded),
                             parametric);
  }
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/gradient/modes.hpp"
#include "clfold/algorithms/gradient/tally.hpp"
#endif

#include "clfold/core/restore_macros.hpp"
