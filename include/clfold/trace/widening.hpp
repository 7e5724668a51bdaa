// The types of a loop's state: those of its start, widened to what its body returns.
#pragma once

#include <cstdint>
#include <type_traits>

#include "clfold/trace/tree.hpp"

namespace clfold::detail {

/// The type that holds both an `S` and what an `X` holds. A plain number follows a value.
template <class S, class X>
consteval auto find_wider() {
  if constexpr (std::is_same_v<S, bool> || !Numeric<X>) {  // NOLINT(bugprone-branch-clone)
    return S{};
  } else if constexpr (std::is_integral_v<S> != std::is_integral_v<Element<X>>) {
    return decltype(S{} + Element<X>{}){};
  } else if constexpr (Number<X> || sizeof(Element<X>) < sizeof(S)) {
    return S{};
  } else {
    // An index that the body hashes loses its sign, but an `int` that it adds bits to does not.
    constexpr bool hashes = type_of<Element<X>> == Type::u64;
    return std::conditional_t<(sizeof(Element<X>) > sizeof(S)) || hashes, Element<X>, S>{};
  }
}

template <class X>
using PartsOf = std::remove_cvref_t<decltype(parts_of(std::declval<X&>()))>;

template <std::size_t I, class X>
using PartOf = std::remove_cvref_t<std::tuple_element_t<I, PartsOf<X>>>;

template <class State, class Next>
auto find_widened();

template <class State, class Next>
using Widened = decltype(find_widened<State, Next>());

/// An array's element must hold every part of `Next` from `I` on.
template <class Item, class Next, std::size_t I = 0>
auto find_widened_item() {
  if constexpr (I == (is_array<Next> ? 1 : std::tuple_size_v<PartsOf<Next>>)) {
    return Item{};
  } else {
    return find_widened_item<Widened<Item, PartOf<I, Next>>, Next, I + 1>();
  }
}

/// A `Next` of another shape leaves the state as it is, for an error that says more.
template <class State, class Next>
auto find_widened() {
  if constexpr (IsValue<State>) {
    return Value<decltype(find_wider<Element<State>, Next>())>{};
  } else if constexpr (!TupleLike<PartsOf<Next>>) {  // NOLINT(bugprone-branch-clone)
    return State{};
  } else if constexpr (std::tuple_size_v<PartsOf<State>> > std::tuple_size_v<PartsOf<Next>>) {
    return State{};
  } else if constexpr (Struct<State>) {
    // Only the body can name a struct with wider members, as `Market<V>` with another `V`.
    using Own = decltype(map_leaves(KeepLeaf{}, State{}));
    using Wider = Widened<Own, Next>;
    if constexpr (!std::is_same_v<Wider, Own> && Struct<Next> &&
                  std::is_same_v<Wider, decltype(map_leaves(KeepLeaf{}, std::declval<Next>()))>) {
      return Next{};
    } else {
      return State{};
    }
  } else if constexpr (is_array<State>) {
    return std::array<decltype(find_widened_item<typename State::value_type, Next>()),
                      std::tuple_size_v<State>>{};
  } else if constexpr (is_pair<State>) {
    return std::pair<Widened<PartOf<0, State>, PartOf<0, Next>>,
                     Widened<PartOf<1, State>, PartOf<1, Next>>>{};
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple<Widened<PartOf<I, State>, PartOf<I, Next>>...>{};
    }(std::make_index_sequence<std::tuple_size_v<State>>{});
  }
}

template <class Body, class State>
concept LoopBodyFor = std::is_invocable_v<Body&, SignedIndex, State> &&
                      !std::is_void_v<std::invoke_result_t<Body&, SignedIndex, State>>;

/// One part that widens may widen another in the next step.
template <class State, class Body>
auto find_loop_state() {
  if constexpr (!LoopBodyFor<Body, State>) {
    return State{};
  } else {
    using Next = std::remove_cvref_t<std::invoke_result_t<Body&, SignedIndex, State>>;
    using Wider = Widened<State, Next>;
    if constexpr (std::is_same_v<Wider, State> || !LoopBodyFor<Body, Wider>) {
      return State{};  // NOLINT(bugprone-branch-clone)
    } else {
      return find_loop_state<Wider, Body>();
    }
  }
}

/// The start of a loop, as its state.
template <class Body, class Start>
auto widened_start(const Start& start) {
  using Given = decltype(lift_all(start));
  using State = decltype(find_loop_state<Given, Body>());
  if constexpr (std::is_same_v<State, Given>) {
    return lift_all(start);
  } else {
    return as_state<State>(lift_all(start));
  }
}

}  // namespace clfold::detail
