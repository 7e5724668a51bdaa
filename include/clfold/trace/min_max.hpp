// The lesser and greater of two values.
#pragma once

#include <algorithm>
#include <bit>

#include "clfold/core/instances.hpp"
#include "clfold/ir/ptx_forms.hpp"
#include "clfold/trace/call.hpp"
#include "clfold/trace/misuse.hpp"

namespace clfold {
namespace detail {

template <bool Least>
struct RealExtreme {
  static constexpr const char* ptx = Least ? ptx_forms::minimum : ptx_forms::maximum;

  /// `a < b ? a : b` is one instruction, and yields `b` for a NaN or two zeros. Taken both ways
  /// round, the results differ only then, and their bits merge into the right answer.
  template <class T>
  Value<T> operator()(const Value<T>& a, const Value<T>& b) const {
    const auto x = clfold::bit_cast<Bits<T>>(select(Least ? a < b : a > b, a, b));
    const auto y = clfold::bit_cast<Bits<T>>(select(Least ? b < a : b > a, b, a));
    if constexpr (Least) return clfold::bit_cast<T>(x | y);
    return clfold::bit_cast<T>((x | y) ^ ((x ^ y) & std::bit_cast<Bits<T>>(T{-0.0})));
  }
};

template <bool Least, class T>
Value<T> extreme(const Value<T>& a, const Value<T>& b) {
  if constexpr (std::is_integral_v<T>) {
    const Range x = range_of(a);
    const Range y = range_of(b);
    const auto pick = [](double p, double q) { return Least ? std::min(p, q) : std::max(p, q); };
    return within(select(Least ? a < b : a > b, a, b),
                  {pick(x.low, y.low), pick(x.high, y.high), x.has_difference || y.has_difference});
  } else {
    return call(Least ? "minimum" : "maximum", RealExtreme<Least>{}, a, b);
  }
}

CLFOLD_REAL_INSTANCES(extreme, true)
CLFOLD_REAL_INSTANCES(extreme, false)

}  // namespace detail

/// The lesser. NaN propagates, and -0 is below +0.
template <detail::Numeric A, detail::Numeric B>
auto min(const A& a, const B& b) {
  using T = detail::Common<A, B>;
  return detail::like<A, B>(detail::extreme<true>(detail::meet<T>(a), detail::meet<T>(b)));
}

/// The greater. NaN propagates, and +0 is above -0.
template <detail::Numeric A, detail::Numeric B>
auto max(const A& a, const B& b) {
  using T = detail::Common<A, B>;
  return detail::like<A, B>(detail::extreme<false>(detail::meet<T>(a), detail::meet<T>(b)));
}

// These two outrank std::min and std::max under `using namespace std`.
template <Scalar T>
auto min(const Value<T>& a, const Value<T>& b) {
  return detail::extreme<true>(+a, +b);
}
template <Scalar T>
auto max(const Value<T>& a, const Value<T>& b) {
  return detail::extreme<false>(+a, +b);
}

}  // namespace clfold
