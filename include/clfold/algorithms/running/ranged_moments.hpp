// Gets the states of both passes of `Moments` from the first, where scaling would change no digit.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "clfold/core/host.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/op/rescaled.hpp"

namespace clfold::detail {

/// The state of `Moments`, then the greatest size of an element, and the least that is not 0.
struct RangedMoments {
  template <Real T>
  static std::array<Value<T>, 5> start(const Value<T>& x) {
    const auto [count, mean, squares] = op::Moments::start(x);
    const Value<T> size = abs(x);
    const Value<T> none = constant(std::numeric_limits<T>::max());
    return {count, mean, squares, size, select(size == constant(T{0}), none, size)};
  }

  template <class V>
  static std::array<V, 5> merge(const std::array<V, 5>& a, const std::array<V, 5>& b) {
    const auto [count, mean, squares] =
        op::Moments::merge(std::array{a[0], a[1], a[2]}, std::array{b[0], b[1], b[2]});
    return {count, mean, squares, select(a[3] > b[3], a[3], b[3]), select(a[4] < b[4], a[4], b[4])};
  }

  /// From the rows of a subtree's states, those of `Moments` and `ScaledMoments`, or else no bytes.
  ///
  /// A subtree's merges halve exactly. So all that they compute for `n` elements is a multiple of
  /// `digit * digit / n`, with the last digit of the least. If `T` holds that number in both units,
  /// underflow rounds nothing, and without overflow the two passes differ only in their exponents.
  template <Real T>
  static Partial in_both_units(const Partial& ranged) {
    using Limits = std::numeric_limits<T>;
    const DefaultArithmetic arithmetic;
    Partial all;
    std::array<std::array<T, row_size>, 5> from{};
    for (std::size_t at = 0; at < ranged.size(); at += sizeof from) {
      std::memcpy(from.data(), &ranged[at], sizeof from);
      const auto& [count, mean, squares, greatest, least] = from;
      std::array to{count, mean, squares, count, mean, squares, greatest};
      for (std::size_t k = 0; k < row_size; ++k) {
        if (!std::isfinite(mean[k]) || !std::isfinite(squares[k])) return {};
        const int unit = std::ilogb(std::clamp(greatest[k], Limits::min(), 1 / Limits::min()));
        const int digit = std::ilogb(least[k]) - Limits::digits - std::max(unit, 0);
        if (2 * digit - std::ilogb(count[k]) < Limits::min_exponent - Limits::digits) return {};
        to[4][k] = std::ldexp(mean[k], -unit);
        to[5][k] = std::ldexp(squares[k], -2 * unit);
        to[6][k] = std::ldexp(T{1}, unit);
      }
      all.append(reinterpret_cast<const char*>(to.data()), sizeof to);
    }
    return all;
  }
};

}  // namespace clfold::detail
