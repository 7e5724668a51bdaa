// The result of an operation as values, for `over`.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "clfold/op/complex.hpp"
#include "clfold/op/covariance.hpp"
#include "clfold/op/extremes.hpp"
#include "clfold/trace/over.hpp"
#include "clfold/trace/smoothness.hpp"

namespace clfold::detail {

/// `Moments` or `Covariance` without a second pass. Beside its state goes a sum of each series,
/// scaled so that only terms that are infinite or NaN can make it so. It is then the mean.
template <class Op>
struct MomentsInMap {
  static constexpr std::size_t inputs = inputs_of<Op>();

  template <class X>
  static auto start(const X& x) {
    const auto own = Op::start(x);
    const auto scaled = [&](std::size_t i) { return own[mean_of(i)] * constant(0x1p-32); };
    return std::tuple{own, array_of<inputs>(scaled)};
  }

  template <class State>
  static State merge(const State& a, const State& b) {
    const auto own = Op::merge(std::get<0>(a), std::get<0>(b));
    const auto sum = [&](std::size_t i) { return std::get<1>(a)[i] + std::get<1>(b)[i]; };
    return {own, array_of<inputs>(sum)};
  }

  template <class State>
  static auto finish(const State& state, const SignedIndex& count) {
    auto own = std::get<0>(state);
    for (std::size_t i = 0; i < inputs; ++i) {
      auto& mean = own[mean_of(i)];
      const auto& sum = std::get<1>(state)[i];
      mean = with_smoothness(Smoothness::smooth, [&] {
        const auto checked = unless_out_of_range(mean, isfinite(mean));
        return select(isfinite(sum), checked, sum);
      });
    }
    return Op::finish(own, count);
  }

 private:
  static constexpr std::size_t mean_of(std::size_t series) { return 1 + 2 * series; }
};

/// The operation that does the work of `op` inside a map.
template <class Op>
auto for_map(const Op& op) {
  if constexpr (std::is_same_v<Op, op::ArgMin> || std::is_same_v<Op, op::ArgMax>) {
    return ArgExtremeInMap<std::is_same_v<Op, op::ArgMin>>{};
  } else if constexpr (std::is_same_v<Op, op::Moments> || std::is_same_v<Op, op::Covariance>) {
    return MomentsInMap<Op>{};
  } else if constexpr (is_all<Op>) {
    return AllAccess::transformed(op, [](const auto& part) { return for_map(part); });
  } else {
    return op;
  }
}

template <class Op, class State>
auto finish_in_map(const Op& op, const State& state, const SignedIndex& count) {
  using Numbers = decltype(numbers_of(state));
  if constexpr (requires { op.finish(state, count); }) {
    return op.finish(state, count);
  } else if constexpr (requires { op.finish(state); }) {
    return op.finish(state);
  } else {
    static_assert(
        !requires(Numbers numbers) { op.finish(numbers); } &&
            !requires(Numbers numbers) { op.finish(numbers, std::uint64_t{}); },
        "clfold: `over` finishes inside the map, so the operation's `finish` must take "
        "values; give it `auto` parameters");
    return state;
  }
}

/// The result of so many `terms`, which may be none.
template <class T, class Op, class State>
auto result_in_map(const Op& op, const State& state, const TermCount& terms) {
  auto result = lift_all(finish_in_map(op, state, as_index(terms.each)));
  if (!terms.may_be_zero) return result;
  const Mask has_terms = terms.each != constant(0);
  if constexpr (requires { op.template empty<T>(); }) {
    const auto empty = as_state<decltype(result)>(op.template empty<T>());
    return as_state<decltype(result)>(select(has_terms, result, empty));
  } else {
    const char* words = "takes `over` of $number terms, and this operation has no answer for that";
    for_each_leaf([&](auto& leaf) { leaf = guarded(leaf, has_terms, terms.each, words); }, result);
    return result;
  }
}

template <class T, class... Ops, class State>
auto result_in_map(const op::All<Ops...>& all, const State& states, const TermCount& terms) {
  const auto part = [&]<std::size_t I>(std::integral_constant<std::size_t, I> /*position*/) {
    return result_in_map<T>(std::get<I>(AllAccess::parts(all)), std::get<I>(states), terms);
  };
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::tuple<decltype(part(std::integral_constant<std::size_t, I>{}))...>{
        part(std::integral_constant<std::size_t, I>{})...};
  }(std::index_sequence_for<Ops...>{});
}

template <class T, class Op, std::size_t K, class State>
auto result_in_map(const Each<Op, K>& each, const State& states, const TermCount& terms) {
  return array_of<K>([&](std::size_t i) { return result_in_map<T>(each.op, states[i], terms); });
}

template <class T, class Op, class State>
ComplexValue<T> result_in_map(const OnComplex<Op>& op, const State& state, const TermCount& terms) {
  const auto [re, im] = result_in_map<T>(op.parts, state, terms);
  if constexpr (!OnComplex<Op>::multiplies) return {re, im};
  return {re, select(terms.each != constant(0), im, constant(T{0}))};
}

}  // namespace clfold::detail
