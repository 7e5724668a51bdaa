// States: a value, or tuples, pairs and arrays of them, to any depth.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "clfold/trace/functions.hpp"

namespace clfold::detail {

template <class X>
concept TupleLike = requires { std::tuple_size<X>::value; };

template <class X>
inline constexpr bool is_array = false;
template <class T, std::size_t K>
inline constexpr bool is_array<std::array<T, K>> = true;

template <class X>
consteval bool find_is_tree() {
  if constexpr (TupleLike<X>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return sizeof...(I) > 0 &&
             (find_is_tree<std::remove_cvref_t<std::tuple_element_t<I, X>>>() && ...);
    }(std::make_index_sequence<std::tuple_size_v<X>>{});
  } else {
    return Numeric<X> || Logical<X>;
  }
}

/// Numbers, values and masks, alone or in tuples, pairs and arrays.
template <class X>
concept Tree = find_is_tree<X>();

/// Calls `visit` on the leaves at each position of equally shaped trees, in order.
template <class Visit, class First, class... Rest>
void for_each_leaf(const Visit& visit, First& first, Rest&... rest) {
  using Shape = std::remove_const_t<First>;
  if constexpr (TupleLike<Shape>) {
    const auto at = [&]<std::size_t I>(std::integral_constant<std::size_t, I> /*position*/) {
      for_each_leaf(visit, std::get<I>(first), std::get<I>(rest)...);
    };
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (at(std::integral_constant<std::size_t, I>{}), ...);
    }(std::make_index_sequence<std::tuple_size_v<Shape>>{});
  } else {
    visit(first, rest...);
  }
}

/// A tree of the same shape with `change` applied to each leaf, in order.
template <class Change, class X>
auto map_leaves(const Change& change, const X& tree) {
  if constexpr (!TupleLike<X>) {
    return change(tree);
  } else {
    return std::apply(
        [&](const auto&... part) {
          if constexpr (is_array<X>) {
            using Part = decltype(map_leaves(change, tree[0]));
            return std::array<Part, sizeof...(part)>{map_leaves(change, part)...};
          } else {
            return std::tuple<decltype(map_leaves(change, part))...>{map_leaves(change, part)...};
          }
        },
        tree);
  }
}

/// The tree with every leaf as a `Value`.
template <class X>
auto lift_all(const X& tree) {
  return map_leaves([](const auto& leaf) { return lift(leaf); }, tree);
}

/// The tree with every leaf as a plain number.
template <class X>
auto numbers_of(const X& tree) {
  return map_leaves([](const auto& leaf) { return number_of(lift(leaf)); }, tree);
}

/// Whether the trees hold the very same nodes and numbers.
template <class X>
bool is_same_tree(const X& a, const X& b) {
  bool same = true;
  for_each_leaf(
      [&](const auto& left, const auto& right) {
        const Operand x = Access::typed(left).value;
        const Operand y = Access::typed(right).value;
        same = same && (x.node >= 0 || y.node >= 0 ? x.node == y.node : x.bits == y.bits);
      },
      a, b);
  return same;
}

/// `next` in the types of `State`, which undoes the promotion of narrow integers.
template <class State, class Next>
State as_state(const Next& next) {
  State state;
  for_each_leaf(
      [](auto& to, const auto& from) {
        static_assert(std::is_assignable_v<decltype(to), decltype(from)>,
                      "clfold: a state that starts as an integer cannot take a floating value; "
                      "start it as 0.0f or 0.0");
        to = from;
      },
      state, next);
  return state;
}

/// A tree of new inputs of the graph being recorded.
template <class State>
State inputs() {
  return map_leaves([]<class T>(const Value<T>& /*leaf*/) { return input<T>(); }, State{});
}

/// Makes the leaves outputs of the graph being recorded.
template <class State>
void output(const State& state) {
  for_each_leaf(
      [](const auto& leaf) {
        const Typed typed = Access::typed(leaf);
        Recorder::current().output(typed.value, typed.type);
      },
      state);
}

}  // namespace clfold::detail
