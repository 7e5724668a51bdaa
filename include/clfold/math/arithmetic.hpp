// What the math functions are made of: polynomials, bit fields, double-length sums, rare paths.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <limits>
#include <type_traits>

#include "clfold/core/instances.hpp"
#include "clfold/trace/call.hpp"
#include "clfold/trace/control.hpp"

namespace clfold::detail {

/// The layout of a floating type.
template <Real T>
struct Format {
  static constexpr int width = 8 * sizeof(T);
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Bits<T> sign_bit = Bits<T>{1} << (width - 1);
  static constexpr Bits<T> implicit_bit = Bits<T>{1} << fraction_bits;
  static constexpr Bits<T> fraction_mask = implicit_bit - 1;
  static constexpr T infinity = std::numeric_limits<T>::infinity();
  static constexpr T nan = std::numeric_limits<T>::quiet_NaN();
  /// Adding this rounds a small number to a whole one, which the low bits of the sum then hold.
  static constexpr T shifter = T{1.5} * implicit_bit;
};

template <class T>
Value<Bits<T>> bits_of(const Value<T>& x) {
  return clfold::bit_cast<Bits<T>>(x);
}

/// `x`, negated where the top bit of `sign` is set.
template <class T>
Value<T> flip_sign(const Value<T>& x, const Value<Bits<T>>& sign) {
  return clfold::bit_cast<T>(bits_of(x) ^ (sign & Format<T>::sign_bit));
}

/// A magnitude less the nearest even number, exactly; NaN for infinity. See
/// `slow_rint` in runtime/quirks.hpp.
template <class T>
Value<T> less_nearest_even(const Value<T>& size) {
  constexpr T all_even = T{2} * Format<T>::implicit_bit;
  const Value<T> shifter = select(size < all_even, all_even, T{0});
  return size - ((size + shifter) - shifter);
}

template <class T>
Value<T> horner(const Value<T>& x, const T* coefficients, std::size_t count) {
  Value<T> sum = coefficients[--count];
  while (count > 0) sum = clfold::fma(sum, x, Value<T>(coefficients[--count]));
  return sum;
}

/// The polynomial whose constant term comes first.
template <class T, std::size_t K>
Value<T> polynomial(const Value<T>& x, const std::array<T, K>& coefficients) {
  return horner(x, coefficients.data(), K);
}

/// A number of twice the precision, as the sum of two.
template <class T>
struct Extended {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  Value<T> high;
  Value<T> low;
};

/// Exact where `a` is the larger in magnitude, or any multiple of the last place of `b`.
template <class T>
Extended<T> exact_sum(const Value<T>& a, const Value<T>& b) {
  const Value<T> sum = a + b;
  return {sum, (a - sum) + b};
}

template <class T>
Extended<T> exact_product(const Value<T>& a, const Value<T>& b) {
  const Value<T> product = a * b;
  return {product, clfold::fma(a, b, -product)};
}

/// One type for each body, so that it is traced once whatever the arguments were converted from.
template <auto Body>
struct Invoke {
  auto operator()(const auto&... x) const { return Body(x...); }
};

/// The public form of a function whose `Body` takes and returns values of one floating type.
template <auto Body, class... X>
auto real_function(const char* name, const X&... x) {
  return like<X...>(call(name, Invoke<Body>{}, to_value<CommonReal<X...>>(x)...));
}

/// `Count` arguments. As with one, plain integers and `long double` are left to `<cmath>`.
/// Functions take them as a pack, which yields to the templates of `<cmath>` where both are seen.
template <std::size_t Count, class... X>
concept RealArguments = sizeof...(X) == Count && (Numeric<X> && ...) && (RealArgument<X> || ...) &&
                        ((!Plain<X> || ...) || !(std::is_same_v<X, long double> || ...));

}  // namespace clfold::detail
