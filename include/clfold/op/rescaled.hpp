// A second pass for moments whose squares or differences left the range of their type.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>

#include "clfold/op/combined.hpp"
#include "clfold/op/moments.hpp"

namespace clfold::detail {

/// Says how to mend the results of `Op`. Only these very types have it: a type that derives from
/// one may mean something else by its state.
///
///   second(op)            an operation with the same type of result, right at any scale
///   doubts(result)        whether the first pass may be wrong
///   mend(first, second)   replaces what was wrong, and keeps the other bits
template <class Op>
struct Rescaling {};

template <class Op>
concept Rescales = requires(const Op& op) { Rescaling<Op>::second(op); };

/// `Rescaling`'s members, for any operation, and for the arrays and vectors of several results.
template <class Op>
auto second_pass_of(const Op& op) {
  if constexpr (Rescales<Op>) {
    return Rescaling<Op>::second(op);
  } else {
    return op;
  }
}

template <class Op, class Result>
bool is_doubtful(const Result& result) {
  if constexpr (!Rescales<Op>) {
    return false;
  } else if constexpr (requires { result.size(); }) {
    for (const auto& one : result) {
      if (is_doubtful<Op>(one)) return true;
    }
    return false;
  } else {
    return Rescaling<Op>::doubts(result);
  }
}

template <class Op, class Result>
void mend_result(Result& first, const Result& second) {
  if constexpr (Rescales<Op> && requires { first.size(); }) {
    for (std::size_t i = 0; i < first.size(); ++i) mend_result<Op>(first[i], second[i]);
  } else if constexpr (Rescales<Op>) {
    if (Rescaling<Op>::doubts(first)) Rescaling<Op>::mend(first, second);
  }
}

/// Moments in units of a power of two that is near the greatest element so far. The state is the
/// count, the mean, the squared deviations and that unit.
struct ScaledMoments {
  template <Real T>
  static std::array<Value<T>, 4> start(const Value<T>& x) {
    using Limits = std::numeric_limits<T>;
    const auto power = clfold::bit_cast<T>(clfold::bit_cast<Bits<T>>(x) &
                                           constant(std::bit_cast<Bits<T>>(Limits::infinity())));
    const Value<T> most = constant(1 / Limits::min());
    const Value<T> unit = greater(select(power < most, power, most), constant(Limits::min()));
    return {constant(1), x * inverse(unit), constant(-0.0), unit};
  }

  template <class State>
  static State merge(const State& a, const State& b) {
    const auto unit = greater(a[3], b[3]);
    return merge_in(unit, in_units(a, unit), in_units(b, unit));
  }

  /// Of two units. Neither is NaN or 0, so this is quicker than `max`.
  template <class T>
  static Value<T> greater(const Value<T>& a, const std::type_identity_t<Value<T>>& b) {
    return select(a > b, a, b);
  }

  /// Of a unit, exactly and without a division.
  template <class T>
  static Value<T> inverse(const Value<T>& unit) {
    constexpr Bits<T> twice_one = 2 * std::bit_cast<Bits<T>>(T{1});
    return clfold::bit_cast<T>(constant(twice_one) - clfold::bit_cast<Bits<T>>(unit));
  }

  /// Of states that are already in `unit`.
  template <class V>
  static std::array<V, 4> merge_in(const V& unit, const std::array<V, 3>& a,
                                   const std::array<V, 3>& b) {
    const auto joined = op::Moments::merge(a, b);
    const V sum = a[1] + b[1];  // Not finite only where an element is not.
    return {joined[0], select(isfinite(sum), joined[1], sum), joined[2], unit};
  }

  template <class V>
  static std::array<V, 3> in_units(const std::array<V, 4>& state, const V& unit) {
    const V ratio = state[3] * inverse(unit);
    return {state[0], state[1] * ratio, state[2] * ratio * ratio};
  }

  template <class T>
  static Statistics<T> finish(const std::array<T, 4>& state, std::uint64_t count) {
    return {count, with_quiet_nan(state[1] * state[3]),
            times_units(unbiased(state[2], count), state[3], state[3])};
  }

  template <class T>
  static T times_units(T x, T first, T second) {
    return with_quiet_nan(std::ldexp(x, std::ilogb(first) + std::ilogb(second)));
  }
};

/// Whether a variance may have lost squares that underflowed. A variance of 0 has lost none if even
/// the mean's last digit has a square.
template <class T>
bool may_have_underflowed(const Statistics<T>& moments) {
  using Limits = std::numeric_limits<T>;
  if (moments.variance != 0) return moments.variance < Limits::min();
  const double digit = double{moments.mean} * Limits::epsilon() / 4;
  return digit * digit / static_cast<double>(moments.count) < Limits::min();
}

template <>
struct Rescaling<op::Moments> {
  static ScaledMoments second(const op::Moments& /*op*/) { return {}; }

  /// Squares that underflow change a variance by its last digit at most.
  template <class T>
  static bool doubts(const Statistics<T>& moments) {
    return !std::isfinite(moments.mean) || (moments.count > 1 && !std::isfinite(moments.variance));
  }

  template <class T>
  static void mend(Statistics<T>& first, const Statistics<T>& second) {
    if (!std::isfinite(first.mean)) first.mean = second.mean;
    if (!std::isfinite(first.variance) && std::isfinite(second.mean))
      first.variance = second.variance;
  }
};

template <class... Ops>
  requires(Rescales<Ops> || ...)
struct Rescaling<op::All<Ops...>> {
  static auto second(const op::All<Ops...>& all) {
    return AllAccess::transformed(all, [](const auto& op) { return second_pass_of(op); });
  }

  static bool doubts(const auto& results) {
    return std::apply([](const auto&... result) { return (is_doubtful<Ops>(result) || ...); },
                      results);
  }

  template <class Results>
  static void mend(Results& first, const Results& second) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (mend_result<Ops>(std::get<I>(first), std::get<I>(second)), ...);
    }(std::index_sequence_for<Ops...>{});
  }
};

}  // namespace clfold::detail
