// Arithmetic between a float value and a number that float would turn into 0 or infinity.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "clfold/trace/promotion.hpp"

namespace clfold::detail {

template <class A, class B>
concept RoundsSecond =
    std::same_as<A, Value<float>> && Number<B> && std::same_as<Element<B>, double>;

/// One operand is a float value, and the other a double that is rounded to meet it.
template <class A, class B>
concept RoundsNumber = RoundsSecond<A, B> || RoundsSecond<B, A>;

inline bool is_lost_in_float(double number) {
  const double size = std::fabs(number);
  return size != 0 && std::isfinite(size) && (size <= 0x1p-150 || size >= 0x1.ffffffp127);
}

/// A sum in double could hold what float loses, so there the number is refused.
inline void require_float_sum(double number) {
  if (Recorder::recording() && Recorder::current().graph().accumulates_double) {
    fail<InvalidArgument>({"the number ", decimal(number),
                           " does not fit the float that it meets; "
                           "convert the value, as with cast<double>"});
  }
}

/// `apply(a, b)`, which is the operation `code`. A lost factor is applied in three parts that float
/// holds, so that the result is right wherever float holds that.
template <class A, class B, class Apply>
Value<float> with_rounded_number(Code code, const A& a, const B& b, const Apply& apply) {
  constexpr bool second = RoundsSecond<A, B>;
  const auto& [value, given] = [&] {
    if constexpr (second) {
      return std::pair<const A&, const B&>{a, b};
    } else {
      return std::pair<const B&, const A&>{b, a};
    }
  }();
  const double number = Access::number(lift(given));
  if (!is_lost_in_float(number)) return apply(a, b);
  const bool scales = code == Code::multiply || code == Code::divide;
  if (scales || std::fabs(number) > 1) require_float_sum(number);
  if (!scales) return apply(a, b);

  const Value<float>& x = value;
  int exponent = 0;
  const double fraction = std::frexp(number, &exponent);
  exponent = std::clamp(exponent, -330, 330);  // Beyond that, every result is lost as well.
  const auto rest = static_cast<float>(std::ldexp(fraction, exponent - exponent / 3 * 2));
  const Value<float> part =
      std::ldexp(1.0F, (code == Code::divide && second ? -exponent : exponent) / 3);
  const auto scaled = [&](const Value<float>& y) {
    return operate<Code::multiply, float>(operate<Code::multiply, float>(y, part), part);
  };
  if constexpr (second) {
    return apply(scaled(x), rest);
  } else {
    return code == Code::divide ? scaled(apply(rest, x)) : apply(rest, scaled(x));
  }
}

}  // namespace clfold::detail
