// The range of an integer operation, from those of its operands.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>

#include "clfold/trace/range.hpp"

CLFOLD_BEGIN_WARM

inline Range product_of(const Range& a, const Range& b) {
  if (std::isinf(a.high) || std::isinf(b.high)) return {};
  const std::initializer_list<double> corners{a.low * b.low, a.low * b.high, a.high * b.low,
                                              a.high * b.high};
  return {std::min(corners), std::max(corners)};
}

/// Of an operation in `type` on `a` and `b`; for a `select`, on its two sides.
inline Range range_after(Code code, Type type, const Range& a, const Range& b) {
  const bool is_fixed_shift = b.low == b.high && b.is_below(std::uint64_t{8} * size_of(type));
  const double factor =
      is_fixed_shift ? static_cast<double>(std::uint64_t{1} << static_cast<unsigned>(b.low)) : 0;
  Range result;
  switch (code) {
    case Code::add:
      result = {a.low + b.low, a.high + b.high};
      break;
    case Code::subtract:
      result = {a.low - b.high, a.high - b.low, true};
      break;
    case Code::multiply:
      result = product_of(a, b);
      break;
    case Code::select:
      result = {std::min(a.low, b.low), std::max(a.high, b.high)};
      break;
    case Code::shift_left:
      if (is_fixed_shift) result = product_of(a, {factor, factor});
      break;
    case Code::shift_right: {
      const Range given = a.read_as(type);
      if (is_fixed_shift)
        result = {std::floor(given.low / factor), std::floor(given.high / factor)};
      if (!is_fixed_shift && given.low >= 0) result = {0, given.high};
      result.has_difference = given.low < 0;
      break;
    }
    case Code::bit_and: {
      const Range left = a.read_as(type);
      const Range right = b.read_as(type);
      if (left.low < 0 && right.low < 0) return {};
      return {0, left.low < 0    ? right.high
                 : right.low < 0 ? left.high
                                 : std::min(left.high, right.high)};
    }
    case Code::bit_or:
    case Code::bit_xor:
      if (a.low >= 0 && b.low >= 0) result = {0, a.high + b.high};
      break;
    case Code::popcount:
      return {0, 8.0 * size_of(type)};
    default:
      return {};
  }
  result.has_difference = result.has_difference || a.has_difference || b.has_difference;
  return result.rounded_outward();
}

CLFOLD_END
