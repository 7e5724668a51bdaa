// Reduces the terms of a function inside a map.
#pragma once

#include <type_traits>

#include "clfold/algorithms/fold_passes.hpp"
#include "clfold/op/in_map.hpp"

namespace clfold::detail {

template <class T, class Op, class Count, class Term>
auto over(const Op& given, const Count& count, Term& term) {
  using Outputs = decltype(outputs_as<T>(term(SignedIndex{})));
  const auto op = operation_on<T, Outputs>(for_map(with_checked_sums<T>(given)));
  using State = decltype(start(op, Outputs{}, Index{}));
  const TermCount terms = term_count(whole_count(count));
  const auto one = [&](const Value<std::uint32_t>& j) {
    const Outputs outputs = outputs_as<T>(term(as_index(j)));
    return start(op, outputs, convert<std::uint64_t>(j));
  };
  const auto join = [&](const State& a, const State& b) { return merge(op, a, b); };
  return result_in_map<T>(op, fold_terms<State>(terms, one, join), terms);
}

}  // namespace clfold::detail
