// The error function.
#pragma once

#include "clfold/math/exp_log.hpp"
#include "clfold/math/extended.hpp"
#include "clfold/math/overloads.hpp"

namespace clfold {
namespace detail {

/// Above 1, erfc is wanted only to the last place of 1, which spares its division.
template <class T>
Value<T> erf_of(const Value<T>& x) {
  using C = Coefficients<T>;
  const Value<T> size = capped(clfold::abs(x), C::erf_limit);
  const Value<T> inner = clfold::fma(size, polynomial(size * size, C::erf), size);
  const Value<T> outer = T{1} - clfold::exp(polynomial(size - T{1}, C::log_erfc));
  return flip_sign(select(size > T{1}, outer, inner), bits_of(x));
}

}  // namespace detail

/// The error function, within 4 ulp.
CLFOLD_UNARY_FUNCTION(erf)

}  // namespace clfold
