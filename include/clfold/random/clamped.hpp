// Keeps the true logarithm of a variate that was clamped, and of its products and quotients.
//
// A gamma variate that underflows becomes the least normal number, whose logarithm would be
// plausible and wrong. So the variate is noted with its true one, which costs nothing unless `log`
// asks for it. A trace knows a noted value by its node, and `replay` by a mark that only copies
// keep.
#pragma once

#include "clfold/core/function_ref.hpp"
#include "clfold/trace/value.hpp"

namespace clfold::detail {

/// A variate, and a function that gives the logarithm of its magnitude where it is tiny or huge.
template <class T, class Logarithm>
struct Unclamped {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  Value<T> value;
  Logarithm logarithm;
};

template <class T, class Logarithm>
Unclamped(Value<T>, Logarithm) -> Unclamped<T, Logarithm>;

/// Returns the clamped variate `x`, whose true `logarithm` is known from now on.
template <Real T>
Value<T> note_clamped(const Value<T>& x, const FunctionRef<Value<T>()>& logarithm);

/// The variate in `T`, after `clamp` has kept it in range.
template <class T, class Drawn, class Logarithm, class Clamp>
Value<T> clamped(const Unclamped<Drawn, Logarithm>& variate, const Clamp& clamp) {
  return note_clamped<T>(clamp(convert<T>(variate.value)),
                         [&] { return convert<T>(variate.logarithm()); });
}

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/random/clamped_variates.hpp"
#endif
