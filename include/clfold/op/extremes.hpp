// The least and greatest element, and where they are.
#pragma once

#include <cstdint>
#include <limits>
#include <tuple>

#include "clfold/math/exact.hpp"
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
    if constexpr (std::is_integral_v<T>) {
      return {rank, index};
    } else {
      return {number_of(clfold::bit_cast<T>(reflect_negative(lift(rank)))), index};
    }
  }

 private:
  /// Its own inverse.
  template <class Rank>
  static Value<Rank> reflect_negative(const Value<Rank>& bits) {
    return bits ^
           ((bits >> constant(8 * sizeof(Rank) - 1)) & constant(std::numeric_limits<Rank>::max()));
  }
};

/// The same for `over`, whose state has the value itself, so that it has a derivative.
template <bool Least>
struct ArgExtremeInMap {
  template <class T>
  using State = std::tuple<Value<T>, Value<std::uint32_t>>;

  template <class T>
  static State<T> start(const Value<T>& x, const Index& index) {
    return {x, convert<std::uint32_t>(index)};
  }

  template <class T>
  static State<T> merge(const State<T>& a, const State<T>& b) {
    const auto& [x, i] = a;
    const auto& [y, j] = b;
    const Mask x_leads = leads(x, y);
    const Mask y_leads = leads(y, x);
    const Value<std::uint32_t> index = select(y_leads | (!x_leads & (j < i)), j, i);
    return {Least ? min(x, y) : max(x, y), index};
  }

  template <class T>
  static ExtremeValue<T> finish(const State<T>& state) {
    return {std::get<0>(state), as_index(std::get<1>(state))};
  }

 private:
  template <class T>
  static Mask leads(const Value<T>& x, const Value<T>& y) {
    const auto before = [](const Value<T>& u, const Value<T>& v) { return Least ? u < v : u > v; };
    const Mask by_size = before(x, y);
    if constexpr (std::is_integral_v<T>) {
      return by_size;
    } else {
      const Value<T> one = constant(T{1});
      const Value<T> x_sign = copysign(one, x);
      const Mask by_sign = before(x_sign, copysign(one, y));
      const Mask is_tie = x == y;
      const Mask is_nan = isnan(x);
      return by_size | (is_tie & by_sign) | (is_nan & !isnan(y));
    }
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
