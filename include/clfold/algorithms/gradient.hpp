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
