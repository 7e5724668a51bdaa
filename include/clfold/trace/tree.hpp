// States: a value, or tuples, pairs, arrays and structs of them, to any depth.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "clfold/trace/complex.hpp"
#include "clfold/trace/members.hpp"

namespace clfold::detail {

template <class X>
inline constexpr bool is_array = false;
template <class T, std::size_t K>
inline constexpr bool is_array<std::array<T, K>> = true;
template <class X>
inline constexpr bool is_pair = false;
template <class A, class B>
inline constexpr bool is_pair<std::pair<A, B>> = true;
template <class X>
inline constexpr bool is_long_array = false;
template <class T, std::size_t K>
inline constexpr bool is_long_array<std::array<T, K>> = K > 16;

/// `make(0)` to `make(K - 1)`, in order. A loop keeps a long array quick to compile.
template <std::size_t K, class Make>
auto array_of(const Make& make) {
  using Item = decltype(make(std::size_t{0}));
  if constexpr (K > 16 && std::is_default_constructible_v<Item> &&
                std::is_move_assignable_v<Item>) {
    std::array<Item, K> items{};
    for (std::size_t i = 0; i < K; ++i) items[i] = make(i);
    return items;
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::array<Item, K>{make(I)...};
    }(std::make_index_sequence<K>{});
  }
}

template <class X>
consteval bool find_is_tree() {
  if constexpr (ComplexNumber<X>) {
    return true;
  } else if constexpr (is_array<X>) {
    return std::tuple_size_v<X> > 0 && find_is_tree<std::remove_cv_t<typename X::value_type>>();
  } else if constexpr (TupleLike<X>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return sizeof...(I) > 0 &&
             (find_is_tree<std::remove_cvref_t<std::tuple_element_t<I, X>>>() && ...);
    }(std::make_index_sequence<std::tuple_size_v<X>>{});
  } else if constexpr (Struct<X>) {
    return find_is_tree<decltype(members_of(std::declval<X&>()))>();
  } else {
    return Numeric<X> || Logical<X>;
  }
}

/// Numbers, values and masks, alone or in tuples, pairs, arrays and structs.
template <class X>
concept Tree = find_is_tree<X>();

/// Calls `visit` on the leaves at each position of equally shaped trees, in order.
template <class Visit, class First, class... Rest>
void for_each_leaf(const Visit& visit, First& first, Rest&... rest) {
  using Shape = std::remove_const_t<First>;
  if constexpr (Struct<Shape> || (Struct<std::remove_const_t<Rest>> || ...)) {
    [&](auto&&... parts) { for_each_leaf(visit, parts...); }(parts_of(first), parts_of(rest)...);
  } else if constexpr (is_long_array<Shape> && (is_array<std::remove_const_t<Rest>> && ...)) {
    static_assert(((std::tuple_size_v<Rest> >= std::tuple_size_v<Shape>) && ...));
    for (std::size_t i = 0; i < first.size(); ++i) for_each_leaf(visit, first[i], rest[i]...);
  } else if constexpr (TupleLike<Shape>) {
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

/// A tree of the same shape with `change` applied to each leaf, in order. A struct becomes a tuple.
template <class Change, class X>
auto map_leaves(const Change& change, const X& tree) {
  if constexpr (Struct<X>) {
    return map_leaves(change, members_of(tree));
  } else if constexpr (!TupleLike<X>) {
    return change(tree);
  } else if constexpr (is_array<X>) {
    return array_of<std::tuple_size_v<X>>(
        [&](std::size_t i) { return map_leaves(change, tree[i]); });
  } else {
    return std::apply(
        [&](const auto&... part) {
          return std::tuple<decltype(map_leaves(change, part))...>{map_leaves(change, part)...};
        },
        tree);
  }
}

template <class A>
using AsValue =
    std::conditional_t<Number<A>, Value<std::conditional_t<Number<A>, Element<A>, int>>, A>;

// Not lambdas, on which Clang 14 crashes in a `decltype` of a precompiled header.
struct KeepLeaf {
  auto operator()(const auto& leaf) const { return leaf; }
};
struct LiftLeaf {
  auto operator()(const auto& leaf) const { return lift(leaf); }
};

/// The tree with every leaf as a `Value`.
template <class X>
auto lift_all(const X& tree) {
  if constexpr (Complex<X>) {
    return to_complex<CommonPart<X>>(tree);
  } else if constexpr (Struct<X>) {
    constexpr bool has_numbers = !std::is_same_v<decltype(map_leaves(KeepLeaf{}, tree)),
                                                 decltype(map_leaves(LiftLeaf{}, tree))>;
    // NOLINTNEXTLINE(misc-const-correctness, modernize-type-traits)
    typename std::conditional_t<has_numbers, Rebound<X, AsValue>, std::type_identity<X>>::type
        lifted;
    for_each_leaf(
        []<class To>(To& to, const auto& from) {
          static_assert(IsValue<To>,
                        "clfold: a struct that is a state needs members such as Value<float>, "
                        "or a template parameter for their type");
          if constexpr (IsValue<To>) to = from;
        },
        lifted, tree);
    return lifted;
  } else if constexpr (!TupleLike<X>) {
    return lift(tree);
  } else if constexpr (is_array<X>) {
    return array_of<std::tuple_size_v<X>>([&](std::size_t i) { return lift_all(tree[i]); });
  } else if constexpr (is_pair<X>) {
    return std::pair{lift_all(tree.first), lift_all(tree.second)};
  } else {
    return std::apply(
        [](const auto&... part) {
          return std::tuple<decltype(lift_all(part))...>{lift_all(part)...};
        },
        tree);
  }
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
                      "clfold: an integer member of a state cannot take a floating value; "
                      "declare it as Value<float> or Value<double>");
        to = from;
      },
      state, next);
  return state;
}

/// A tree of new inputs of the graph being recorded.
template <class State>
State inputs() {
  State state;
  for_each_leaf([]<class T>(Value<T>& leaf) { leaf = input<T>(); }, state);
  return state;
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

/// `combine` of the leaves at each position of two equally shaped trees.
template <class Combine, class A, class B>
auto zip_leaves(const Combine& combine, const A& a, const B& b) {
  if constexpr (Struct<A>) {
    return as_state<decltype(lift_all(a))>(zip_leaves(combine, members_of(a), parts_of(b)));
  } else if constexpr (!TupleLike<A>) {
    return combine(a, b);
  } else if constexpr (is_array<A> && is_array<B>) {
    return array_of<std::tuple_size_v<A>>(
        [&](std::size_t i) { return zip_leaves(combine, a[i], b[i]); });
  } else if constexpr (is_pair<A> && is_pair<B>) {
    return std::pair{zip_leaves(combine, a.first, b.first),
                     zip_leaves(combine, a.second, b.second)};
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple<decltype(zip_leaves(combine, std::get<I>(a), std::get<I>(b)))...>{
          zip_leaves(combine, std::get<I>(a), std::get<I>(b))...};
    }(std::make_index_sequence<std::tuple_size_v<A>>{});
  }
}

}  // namespace clfold::detail

namespace clfold {

/// `select` on each member of two tuples, pairs or arrays.
template <detail::Logical M, detail::Tree A, detail::Tree B>
  requires detail::TupleLike<A> && detail::TupleLike<B> &&
           (std::tuple_size_v<A> == std::tuple_size_v<B>)
auto select(const M& mask, const A& a, const B& b) {
  return detail::zip_leaves([&](const auto& x, const auto& y) { return select(mask, x, y); }, a, b);
}

/// `select` on each member of two structs.
template <detail::Logical M, detail::Tree A, detail::Tree B>
  requires detail::Struct<A> && detail::Struct<B> && (!detail::Complex<A> || !detail::Complex<B>) &&
           (detail::member_count<A>() == detail::member_count<B>())
auto select(const M& mask, const A& a, const B& b) {
  return detail::zip_leaves([&](const auto& x, const auto& y) { return select(mask, x, y); }, a, b);
}

}  // namespace clfold
