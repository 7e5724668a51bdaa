// Makes the job for an operation on a map's outputs, and runs it again where squares overflowed.
#pragma once

#include <type_traits>

#include "clfold/jobs/fold/fold.hpp"
#include "clfold/op/combined.hpp"
#include "clfold/op/complex.hpp"
#include "clfold/op/rescaled.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

/// What reduces a map's `Outputs` by `op`: that itself, or that on each of several.
template <class T, class Outputs, class Op>
auto operation_on(const Op& op) {
  if constexpr (std::is_same_v<Outputs, InputOf<Op, T>>) {
    return op;
  } else if constexpr (is_complex_value<Outputs>) {
    return OnComplex<Op>{{op}};
  } else {
    static_assert(inputs_of<Op>() == 1,
                  "clfold: this operation takes several values for each element; give it a zip, or "
                  "a map that returns as many");
    return Each<Op, std::tuple_size_v<Outputs>>{op};
  }
}

/// The job that reduces a mapped source by `op`.
template <class T, class Kind = FoldJob, class Op, class S, class M>
auto make_fold(const Op& op, const Launch& launch, const S& source, M& map) {
  auto whole = operation_on<T, OutputsOf<T, S, M>>(op);
  return Fold<T, decltype(whole), Kind>(std::move(whole), launch, as_source(source), map);
}

template <class Op, class T>
concept HasEmpty = requires(const Op& op) { op.template empty<T>(); };

/// What stands for `map` in a call by `Op`, which may make a second pass.
template <class Op, class M>
decltype(auto) for_passes(M& map) {
  if constexpr (Rescales<Op> && !std::is_same_v<M, Identity>) {
    return TracedOnce(map);
  } else {
    return (map);
  }
}

/// The result of `pass(op)`, mended by a second one where squares left the range of the type.
template <class Op, class Run>
auto in_passes(const Op& op, const Run& pass) {
  auto result = pass(op);
  if constexpr (Rescales<Op>) {
    if (is_doubtful<Op>(result)) mend_result<Op>(result, pass(second_pass_of(op)));
  }
  return result;
}

}  // namespace clfold::detail
