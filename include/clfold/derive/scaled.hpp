// Slopes whose exponents are kept apart, so that their products neither overflow nor vanish.
#pragma once

#include <array>
#include <optional>
#include <type_traits>

#include "clfold/math/arithmetic.hpp"
#include "clfold/trace/min_max.hpp"

namespace clfold::detail {

template <class T>
using ExponentOf = Value<std::make_signed_t<Bits<T>>>;

/// `mantissa` times 2^`exponent`. A power of two changes no rounding, so a product of these has the
/// bits of the plain one wherever that stays in range.
template <class T>
struct Scaled {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  Value<T> mantissa;
  std::optional<ExponentOf<T>> exponent{};  // None for a number that has not been taken apart.

  /// A normal number's mantissa is then from 1 to 4.
  static Scaled split(const Value<T>& x) {
    const Value<Bits<T>> biased =
        clfold::bit_cast<Bits<T>>(field_of(x)) >> Format<T>::fraction_bits;
    return {x * normaliser(x), clfold::bit_cast<Whole>(biased) - bias};
  }

  /// The power of two that takes `x` to its mantissa.
  static Value<T> normaliser(const Value<T>& x) {
    return clfold::bit_cast<T>(2 * bias * unit - field_of(x));
  }

  /// 2^`exponent` as two factors, which between them reach twice as far as `T` does.
  static std::array<Value<T>, 2> powers_of(const ExponentOf<T>& exponent) {
    const ExponentOf<T> raised = max(min(exponent, 2 * bias), 2 - 2 * bias) + 2 * bias;
    const Value<Bits<T>> both = clfold::bit_cast<Bits<T>>(raised);
    const Value<Bits<T>> half = both >> 1;
    const Value<T> first = clfold::bit_cast<T>(half << Format<T>::fraction_bits);
    return {first, clfold::bit_cast<T>((both - half) << Format<T>::fraction_bits)};
  }

  friend Scaled operator-(const Scaled& a) { return {-a.mantissa, a.exponent}; }
  friend Scaled operator*(const Scaled& a, T factor) { return {a.mantissa * factor, a.exponent}; }

  friend Scaled operator*(const Scaled& a, const Scaled& b) {
    return a.times(b, a.mantissa * b.mantissa);
  }

  friend Scaled operator/(const Scaled& a, const Scaled& b) {
    return a.times(b.reciprocal(b.mantissa), a.mantissa / b.mantissa);
  }

  friend Scaled operator/(T above, const Scaled& b) { return b.reciprocal(above / b.mantissa); }

  /// For a product of the mantissas that the caller has formed.
  [[nodiscard]] Scaled times(const Scaled& other, const Value<T>& product) const {
    if (!exponent || !other.exponent) return {product, exponent ? exponent : other.exponent};
    return {product, *exponent + *other.exponent};
  }

  /// The same for a quotient by this mantissa.
  [[nodiscard]] Scaled reciprocal(const Value<T>& quotient) const {
    if (!exponent) return {quotient};
    return {quotient, -*exponent};
  }

 private:
  using Whole = std::make_signed_t<Bits<T>>;
  static constexpr Whole unit = Format<T>::implicit_bit;
  static constexpr Whole bias = Format<T>::bias;

  /// The bits of the exponent, kept to those whose power of two has a normal inverse.
  static ExponentOf<T> field_of(const Value<T>& x) {
    return min(clfold::bit_cast<Whole>(x) & ((2 * bias + 1) * unit), (2 * bias - 1) * unit);
  }
};

}  // namespace clfold::detail
