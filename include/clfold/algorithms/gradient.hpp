// What `gradient` does on each reducer that has it.
#pragma once

#include "clfold/core/hide_macros.hpp"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "clfold/algorithms/accurate.hpp"
#include "clfold/algorithms/differentiated.hpp"
#include "clfold/algorithms/gradient/jumps.hpp"
#include "clfold/algorithms/integrate.hpp"
#include "clfold/algorithms/monte_carlo.hpp"
#include "clfold/jobs/gradient/forward.hpp"
#include "clfold/jobs/gradient/reverse.hpp"

namespace clfold::detail {

/// Stands for the map in a reducer's plain call, and makes that call run a job of this `Kind`.
template <template <class, class> class Kind, class Parametric>
struct InMode : FoldMaker {
  template <class T, class Op, class S>
  [[nodiscard]] Kind<T, Op> fold(const Op& op, const Launch& launch, const S& source) const {
    return {op, launch, source, *parametric};
  }

  Parametric* parametric;
};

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
  bool is_marked = false;  // For a `MarkedMap`.
};

template <class T>
struct Gradients {
  /// `fold(mode)` makes a reducer's plain call, with `mode` for its map.
  template <class Range, class M, class Folding>
  static auto of_fold(const Range& parameters, M& map, const Folding& fold) {
    ParametricMap<T, Range, M> parametric(parameters, map);
    return in_best_mode<Range>(parametric, fold);
  }

  /// The same for a mean, which also gets the terms of jumps.
  template <class S, class Range, class M, class Folding>
  static auto of_mean(Call& call, const S& source, const Range& parameters, M& map,
                      const std::optional<Tolerance>& tolerance, const Folding& fold) {
    ParametricMap<T, Range, M> parametric(parameters, map);
    auto result = in_best_mode<Range>(parametric, fold);
    add_jump_terms(call, source, parametric, result, tolerance);
    return result;
  }

  template <class S, class Range, class M>
  static Differentiated<T> of_exact_sum(Call& call, const S& source, const Range& parameters,
                                        M& map) {
    ParametricMap<T, Range, M> parametric(parameters, map);
    auto mapping = parametric.plain();
    ExactJob<T> plain(source.size(), call.launch());
    record_values(plain, source, mapping);
    const ReverseJob<T> job(plain, source, parametric);
    const auto value = [](const Partial& sum) { return ExactJob<T>::unpack(sum).nearest(); };
    return packed(job.sums(call.run(job), value), parametric);
  }

  /// Each derivative is an integral of its own, by `integrate(call, integrand, least)`.
  /// The `domain` is a `Box` or `Breaks`.
  template <class Range, class F, class Domain, class Method>
  static Differentiated<Integral<T>> of_integral(Call& call, const Range& parameters, F& f,
                                                 const Domain& domain, const Method& integrate) {
    if constexpr (std::is_same_v<F, OpenclMap>) {
      refuse_text();
    } else {
      using Parametric = ParametricMap<T, Range, F>;
      Parametric parametric(parameters, f);
      Subgraph traced;
      std::vector all{integrate(call, IntegrandOf<T, Parametric, false>{&parametric, &traced}, 0)};
      // A node of a curve matters only near its place, which the first points must not miss.
      const std::uint64_t least = parametric.is_indexed() ? 64 * parametric.size() : 0;
      for (std::uint32_t i = 0; i < parametric.size(); ++i) {
        all.push_back(
            parametric.reads(i)
                ? integrate(call, IntegrandOf<T, Parametric, true>{&parametric, &traced, i}, least)
                : Integral<T>{});
      }
      auto result = packed(std::move(all), parametric);
      if (may_add(parametric)) {
        const IntegrandOf<T, Parametric, false> marked{&parametric, &traced, 0, true};
        refuse_jump_terms(call, MarkedMap<T>(at_random_point<T>(marked, domain)), parametric,
                          result);
      }
      return result;
    }
  }

 private:
  template <class Range, class Parametric, class Folding>
  static auto in_best_mode(Parametric& parametric, const Folding& fold) {
    const auto run = [&]<template <class, class> class Kind>() {
      InMode<Kind, Parametric> mode{{}, &parametric};
      return packed(fold(mode), parametric);
    };
    if constexpr (fixed_count<Range> > most_directions) {
      if (parametric.size() > most_directions) return run.template operator()<ReverseFold>();
    }
    return run.template operator()<ForwardFold>();
  }

  template <class Result, class Parametric>
  static Differentiated<Result> packed(std::vector<Result> all, const Parametric& parametric) {
    const Result value = all[0];
    all.erase(all.begin());
    Differentiated<Result> result{value, std::move(all)};
    name_jumps(result, parametric, false);
    return result;
  }
};

}  // namespace clfold::detail

#include "clfold/core/restore_macros.hpp"
