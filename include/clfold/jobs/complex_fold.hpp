// The job that reduces a map whose output is complex.
#pragma once

#include "clfold/jobs/fold/job.hpp"
#include "clfold/op/complex.hpp"

namespace clfold::detail {

/// Outranks the `make_fold` of algorithms/reduce.hpp, and must be declared before its calls.
template <class T, template <class, class> class Kind = Fold, class Op, class S, class M,
          class... More>
  requires is_complex_value<OutputsOf<T, S, M>>
auto make_fold(const Op& op, int width, const Launch& launch, const S& source, M& map,
               More... more) {
  return Kind<T, OnComplex<Op>>(OnComplex<Op>{{op}}, width, launch, as_source(source), map,
                                more...);
}

}  // namespace clfold::detail
