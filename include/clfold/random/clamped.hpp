// Keeps the true logarithm of a variate that was clamped, and of its products and quotients.
//
// A gamma variate that underflows becomes the least normal number, whose logarithm would be
// plausible and wrong. So the variate is noted with its true one, which costs nothing unless `log`
// asks for it. A trace knows a noted value by its node, and `replay` by a mark that only copies
// keep.
#pragma once

#include <limits>

#include "clfold/math/exp_log.hpp"
#include "clfold/trace/clamping.hpp"

namespace clfold::detail {

/// A variate, and a function that gives the logarithm of its magnitude where it is tiny or huge.
template <class T, class Logarithm>
struct Unclamped {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  Value<T> value;
  Logarithm logarithm;
};

template <class T, class Logarithm>
Unclamped(Value<T>, Logarithm) -> Unclamped<T, Logarithm>;

/// `otherwise`, but where `mask` is set what `compute` gives, which is seldom run.
template <class T>
Value<T> where(const Mask& mask, const Value<T>& otherwise,
               const FunctionRef<Value<T>()>& compute) {
  Variable<T> result(otherwise);
  when(mask, [&] { result.set(compute()); }, 0);
  return result.get();
}

/// Whether `x` has been clamped, has underflowed or has overflowed.
template <class T>
Mask is_at_range_end(const Value<T>& x) {
  const Value<T> size = abs(x);
  return (size <= constant(std::numeric_limits<T>::min())) |
         (size >= constant(std::numeric_limits<T>::max()));
}

/// Whether 1 / x, the slope of its logarithm, may overflow in a product.
template <class T>
Mask is_tiny(const Value<T>& x) {
  return abs(x) < constant(sizeof(T) == 4 ? 0x1p-63 : 0x1p-511);
}

/// Returns `x`, of which the innermost recorder knows these `facts` from now on.
template <Real T>
Value<T> note_clamped(const Value<T>& x, const ClampedValues::Facts& facts);

/// The variate in `T`, after `clamp` has kept it in range.
template <class T, class Drawn, class Logarithm, class Clamp>
Value<T> clamped(const Unclamped<Drawn, Logarithm>& variate, const Clamp& clamp) {
  const Value<T> kept = clamp(convert<T>(variate.value));
  const auto facts = [&]() -> ClampedValues::Facts {
    const Mask lost = is_at_range_end(kept);
    const Value<T> logarithm = where<T>(lost | is_tiny(kept), constant(Format<T>::nan),
                                        [&] { return convert<T>(variate.logarithm()); });
    return {Access::typed(lost), Access::typed(logarithm)};
  };
  return note_clamped(kept,
                      Recorder::recording() ? Recorder::current().without_work(facts) : facts());
}

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/random/clamped_variates.hpp"
#endif
