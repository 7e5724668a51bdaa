// The driver's math functions. Their results differ between devices, and from the host's.
#pragma once

#include <array>
#include <boost/preprocessor/cat.hpp>
#include <boost/preprocessor/seq/for_each.hpp>
#include <cmath>
#include <numbers>
#include <tuple>
#include <type_traits>

#include "clfold/core/order.hpp"
#include "clfold/math/arithmetic.hpp"
#include "clfold/math/normal.hpp"
#include "clfold/math/trigonometric.hpp"

namespace clfold {

/// What stands in for each OpenCL built-in on the host: `<cmath>`, and what that lacks.
namespace detail::on_host {

// clang-format off
#define CLFOLD_STANDARD_UNARY                                                        \
  (exp)(exp2)(expm1)(log)(log2)(log10)(log1p)(logb)(sin)(cos)(tan)(asin)(acos)(atan) \
  (sinh)(cosh)(tanh)(asinh)(acosh)(atanh)(cbrt)(erf)(erfc)(tgamma)(lgamma)(round)
#define CLFOLD_STANDARD_BINARY \
  (pow)(atan2)(hypot)(fmod)(remainder)(fmin)(fmax)(fdim)(copysign)(nextafter)
// clang-format on

#define CLFOLD_USE(r, data, name) using std::name;
BOOST_PP_SEQ_FOR_EACH(CLFOLD_USE, ~, CLFOLD_STANDARD_UNARY CLFOLD_STANDARD_BINARY(sqrt))
#undef CLFOLD_USE

using clfold::cospi;
using clfold::sinpi;

auto tanpi(Real auto x) { return sinpi(x) / cospi(x); }
auto asinpi(Real auto x) { return asin(x) / std::numbers::pi_v<decltype(x)>; }
auto acospi(Real auto x) { return acos(x) / std::numbers::pi_v<decltype(x)>; }
auto atanpi(Real auto x) { return atan(x) / std::numbers::pi_v<decltype(x)>; }
auto atan2pi(Real auto y, Real auto x) { return atan2(y, x) / std::numbers::pi_v<decltype(x)>; }
auto exp10(Real auto x) { return pow(decltype(x){10}, x); }
auto powr(Real auto x, Real auto y) { return x < 0 ? Format<decltype(x)>::nan : pow(x, y); }
auto rsqrt(Real auto x) { return 1 / sqrt(x); }
auto maxmag(Real auto x, Real auto y) {
  if (std::fabs(x) > std::fabs(y)) return x;
  return std::fabs(y) > std::fabs(x) ? y : fmax(x, y);
}
auto minmag(Real auto x, Real auto y) {
  if (std::fabs(x) < std::fabs(y)) return x;
  return std::fabs(y) < std::fabs(x) ? y : fmin(x, y);
}
auto mad(Real auto a, Real auto b, Real auto c) { return a * b + c; }

/// The `LaneLoop` of a stand-in, for a merge on the host.
template <class T, class Host, std::size_t Count>
void lanes_of(void* to, const void* a, const void* b, const void* c, LaneRows rows) {
  const std::array operands{a, b, c};
  for (std::size_t k = 0; k < rows.count * row_size; ++k) {
    const auto lane = [&](std::size_t i) { return static_cast<const T*>(operands[i])[k]; };
    static_cast<T*>(to)[k] = static_cast<T>(std::apply(Host{}, array_of<Count>(lane)));
  }
}

/// The driver's function `name`, for which `host` stands in on numbers.
template <class T, class Host, class... X>
auto driver_function(const char* name, Host host, const X&... x) {
  const auto apply = [&](const auto&... value) {
    if ((Access::traced(value) || ...)) {
      static const Function function{.graph = {}, .on_host = lanes_of<T, Host, sizeof...(X)>};
      const Operand result = record(Code::driver, type_of<T>, {Access::typed(value)...}, name);
      Recorder::current().graph().nodes[index_of(result.node)].function = &function;
      return Access::from<T>(result);
    }
    Value<T> result = Access::host(rounded(static_cast<T>(host(Access::number(value)...))));
    Access::inherit(result, value...);
    return result;
  };
  return like<X...>(apply(meet<T>(x)...));
}

}  // namespace detail::on_host

namespace fast {

// The prefix is a string literal, often empty, and the sign that lgamma stores is never read.
// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-branch-clone, concurrency-mt-unsafe)

// Defines `name` as the built-in `plain`, which for `float` takes the `prefix`.
#define CLFOLD_DRIVER_FUNCTION(count, name, prefix, plain)                                    \
  template <class... X>                                                                       \
    requires detail::RealArguments<count, X...>                                               \
  auto name(const X&... x) {                                                                  \
    using T = detail::CommonReal<X...>;                                                       \
    const auto host = [](auto... number) { return detail::on_host::plain(number...); };       \
    return detail::on_host::driver_function<T>(sizeof(T) == 4 ? prefix #plain : #plain, host, \
                                               x...);                                         \
  }
#define CLFOLD_PLAIN(r, count, name) CLFOLD_DRIVER_FUNCTION(count, name, "", name)
#define CLFOLD_NATIVE(r, count, name) \
  CLFOLD_DRIVER_FUNCTION(count, BOOST_PP_CAT(native_, name), "native_", name)

/// The built-ins of the same names, within the errors that OpenCL allows them.
BOOST_PP_SEQ_FOR_EACH(CLFOLD_PLAIN, 1, CLFOLD_STANDARD_UNARY)
BOOST_PP_SEQ_FOR_EACH(CLFOLD_PLAIN, 1, (sinpi)(cospi)(tanpi)(asinpi)(acospi)(atanpi)(exp10)(rsqrt))
BOOST_PP_SEQ_FOR_EACH(CLFOLD_PLAIN, 2, CLFOLD_STANDARD_BINARY(atan2pi)(powr)(maxmag)(minmag))
CLFOLD_PLAIN(~, 3, mad)

/// `native_exp` and so on: the hardware's approximations, whose error and range are the device's
/// own choice. For `double` they are the plain built-ins.
BOOST_PP_SEQ_FOR_EACH(CLFOLD_NATIVE, 1,
                      (exp)(exp2)(exp10)(log)(log2)(log10)(sin)(cos)(tan)(sqrt)(rsqrt))
CLFOLD_NATIVE(~, 2, powr)

/// The square root, which for `float` need not be correctly rounded.
CLFOLD_DRIVER_FUNCTION(1, sqrt, "native_", sqrt)
// NOLINTEND(bugprone-macro-parentheses, bugprone-branch-clone, concurrency-mt-unsafe)

#undef CLFOLD_NATIVE
#undef CLFOLD_PLAIN
#undef CLFOLD_DRIVER_FUNCTION
#undef CLFOLD_STANDARD_BINARY
#undef CLFOLD_STANDARD_UNARY

/// `a / b`, which for `float` need not be correctly rounded.
template <class A, class B>
  requires detail::RealArguments<2, A, B>
auto divide(const A& a, const B& b) {
  using T = detail::CommonReal<A, B>;
  if constexpr (std::is_same_v<T, float>) {
    return detail::on_host::driver_function<T>(
        "native_divide", [](T x, T y) { return x / y; }, a, b);
  } else {
    return detail::like<A, B>(detail::to_value<T>(a) / detail::to_value<T>(b));
  }
}

/// The normal distribution function from the driver's `erfc`. The rounding of its argument costs
/// about x^2 ulp in the lower tail.
template <detail::RealArgument X>
auto normal_cdf(const X& x) {
  using T = detail::CommonReal<X>;
  const Value<T> scaled = detail::to_value<T>(x) * constant(-std::numbers::sqrt2_v<T> / 2);
  return detail::like<X>(fast::erfc(scaled) * constant(T{0.5}));
}

/// OpenCL has no such built-in, so this is the portable function.
using clfold::inverse_normal_cdf;

}  // namespace fast
}  // namespace clfold
