// The two public forms of a math function whose name programs may already use for another.
#pragma once

#include "clfold/math/arithmetic.hpp"

namespace clfold::detail {

using bases::Yielding;

template <Scalar T>
const Value<T>& value_of(const Yielding<T>& x) {
  return static_cast<const Value<T>&>(x);
}

}  // namespace clfold::detail

// `portable::name` takes numbers and values. `clfold::name` takes a value by its base, which is a
// worse match than `fast::name` or a user's own overload, and a better one than the `long double`
// overloads of <cmath>. Both compute `detail::name_of`.
#define CLFOLD_PORTABLE_FUNCTION(count, name)                                               \
  CLFOLD_REAL_INSTANCES(detail::name##_of)                                                  \
  namespace portable {                                                                      \
  template <class... X>                                                                     \
    requires detail::RealArguments<count, X...>                                             \
  auto name(const X&... x) {                                                                \
    return detail::real_function<detail::name##_of<detail::CommonReal<X...>>>(#name, x...); \
  }                                                                                         \
  }

#define CLFOLD_YIELDING_FUNCTION(name)          \
  template <Scalar T>                           \
  auto name(const detail::Yielding<T>& x) {     \
    return portable::name(detail::value_of(x)); \
  }

#define CLFOLD_UNARY_FUNCTION(name) \
  CLFOLD_PORTABLE_FUNCTION(1, name) \
  CLFOLD_YIELDING_FUNCTION(name)

#define CLFOLD_BINARY_FUNCTION(name)                                      \
  CLFOLD_PORTABLE_FUNCTION(2, name)                                       \
  template <Scalar T, Scalar U>                                           \
  auto name(const detail::Yielding<T>& a, const detail::Yielding<U>& b) { \
    return portable::name(detail::value_of(a), detail::value_of(b));      \
  }                                                                       \
  template <Scalar T, detail::Number B>                                   \
  auto name(const detail::Yielding<T>& a, const B& b) {                   \
    return portable::name(detail::value_of(a), b);                        \
  }                                                                       \
  template <detail::Number A, Scalar U>                                   \
  auto name(const A& a, const detail::Yielding<U>& b) {                   \
    return portable::name(a, detail::value_of(b));                        \
  }
