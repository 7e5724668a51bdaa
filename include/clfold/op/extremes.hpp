// The least and greatest element, and where they are.
#pragma once

#include <cstdint>
#include <limits>
#include <tuple>

#include "clfold/op/operation.hpp"

namespace clfold {

/// The result of `ArgMin` and `ArgMax`.
template <Scalar T>
struct Extreme {
  T value;
  std::uint64_t index;
};

/// The result of their `over`.
template <Scalar T>
struct ExtremeValue {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  Value<T> value;
  Value<std::int64_t> index;
};

namespace detail {

/// The state is an integer that sorts as the value does, and the index. For a floating value,
/// -0 comes below +0, and every NaN ahead of all.
template <bool Least>
struct ArgExtreme {
  template <class T>
  static auto start(const Value<T>& x, const Index& index) {
    if constexpr (std::is_integral_v<T>) {
      return std::tuple{x, index};
    } else {
      using Rank = std::make_signed_t<Bits<T>>;
      constexpr Rank highest = std::numeric_limits<Rank>::max();
      const auto rank = reflect_negative(clfold::bit_cast<Rank>(x));
      return std::tuple{select(isnan(x), constant(Least ? ~highest : highest), rank), index};
    }
  }

  template <class State>
  static State merge(const State& a, const State& b) {
    const auto& [a_rank, a_index] = a;
    const auto& [b_rank, b_index] = b;
    const Mask b_wins =
        (Least ? b_rank < a_rank : b_rank > a_rank) | ((b_rank == a_rank) & (b_index < a_index));
    return {select(b_wins, b_rank, a_rank), select(b_wins, b_index, a_index)};
  }

  template <class T, class Rank>
  static Extreme<T> finish(const std::tuple<Rank, std::uint64_t>& state, std::uint64_t /*count*/,
                           std::type_identity<T> /*type*/) {
    const auto [rank, index] = state;
    return {number_of(value_of<T>(lift(rank))), index};
  }

  template <class T, class Rank>
  static ExtremeValue<T> in_map(const std::tuple<Value<Rank>, Index>& state,
                                const SignedIndex& /*count*/, std::type_identity<T> /*type*/) {
    return {value_of<T>(std::get<0>(state)), as_index(convert<std::uint32_t>(std::get<1>(state)))};
  }

 private:
  template <class T, class Rank>
  static Value<T> value_of(const Value<Rank>& rank) {
    if constexpr (std::is_integral_v<T>) {
      return rank;
    } else {
      return clfold::bit_cast<T>(reflect_negative(rank));
    }
  }

  /// Its own inverse.
  template <class Rank>
  static Value<Rank> reflect_negative(const Value<Rank>& bits) {
    return bits ^
           ((bits >> constant(8 * sizeof(Rank) - 1)) & constant(std::numeric_limits<Rank>::max()));
  }
};

}  // namespace detail

namespace op {

/// NaN propagates, and -0 is below +0.
struct Min {
  static auto merge(auto a, auto b) { return min(a, b); }
};

struct Max {
  static auto merge(auto a, auto b) { return max(a, b); }
};

/// As `Min` and `Max`, with the index. The first index wins a tie.
struct ArgMin : detail::ArgExtreme<true> {};
struct ArgMax : detail::ArgExtreme<false> {};

}  // namespace op
}  // namespace clfold
