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

namespace detail {

template <bool Least>
struct ArgExtreme {
  template <class T>
  static auto start(const Value<T>& x, const Index& index) {
    return std::tuple{x, index};
  }

  template <class State>
  static State merge(const State& a, const State& b) {
    const auto& [a_value, a_index] = a;
    const auto& [b_value, b_index] = b;
    const auto a_rank = rank(a_value);
    const auto b_rank = rank(b_value);
    const Mask b_wins =
        (Least ? b_rank < a_rank : b_rank > a_rank) | ((b_rank == a_rank) & (b_index < a_index));
    return {select(b_wins, b_value, a_value), select(b_wins, b_index, a_index)};
  }

  template <class T>
  static Extreme<T> finish(const std::tuple<T, std::uint64_t>& state) {
    return {std::get<0>(state), std::get<1>(state)};
  }

 private:
  /// An integer that sorts as the value does, with -0 below +0 and every NaN ahead of all.
  template <class T>
  static auto rank(const Value<T>& x) {
    if constexpr (std::is_integral_v<T>) {
      return x;
    } else {
      using Signed = std::make_signed_t<Bits<T>>;
      constexpr Signed highest = (std::numeric_limits<Signed>::max)();
      const auto bits = clfold::bit_cast<Signed>(x);
      return select(isnan(x), constant(Least ? ~highest : highest),
                    select(bits < constant(0), bits ^ constant(highest), bits));
    }
  }
};

}  // namespace detail

namespace op {

/// NaN propagates, and -0 is below +0.
struct Min {
  static auto merge(auto a, auto b) { return (min)(a, b); }
};

struct Max {
  static auto merge(auto a, auto b) { return (max)(a, b); }
};

/// As `Min` and `Max`, with the index. The first index wins a tie.
struct ArgMin : detail::ArgExtreme<true> {};
struct ArgMax : detail::ArgExtreme<false> {};

}  // namespace op
}  // namespace clfold
