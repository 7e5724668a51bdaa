// What an operation is, and the defaults for the members that it leaves out.
//
//   merge(a, b)                 joins the states of two neighbouring runs of elements
//   start(x) or start(x, i)     the state of one element; x itself if left out
//   finish(s) or finish(s, n)   the result from the last state, in plain numbers; s if left out
//   empty<T>()                  the result for no elements; an InvalidArgument if left out
//   inputs                      how many values make one x, which is then an array; 1 if left out
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <utility>

#include "clfold/trace/min_max.hpp"

namespace clfold {
namespace detail {

using Index = Value<std::uint64_t>;

template <class Op>
consteval std::size_t inputs_of() {
  if constexpr (requires { Op::inputs; }) {
    return Op::inputs;
  } else {
    return 1;
  }
}

template <class Op, class T>
using InputOf =
    std::conditional_t<inputs_of<Op>() == 1, Value<T>, std::array<Value<T>, inputs_of<Op>()>>;

template <class Op, class X>
concept StartsWithIndex =
    requires(const Op& op, const X& x, const Index& index) { op.start(x, as_index(index)); };

template <class Op, class X>
auto start(const Op& op, const X& x, const Index& index) {
  if constexpr (StartsWithIndex<Op, X>) {
    return lift_all(op.start(x, as_index(index)));
  } else if constexpr (requires { op.start(x); }) {
    return lift_all(op.start(x));
  } else {
    return x;
  }
}

template <class Op, class T>
using StateOf = decltype(start(std::declval<Op>(), InputOf<Op, T>{}, Index{}));

template <class Op, class State>
State merge(const Op& op, const State& a, const State& b) {
  return as_state<State>(op.merge(a, b));
}

template <class T, class Op, class Numbers>
auto finish(const Op& op, const Numbers& state, std::uint64_t count) {
  if constexpr (requires { op.finish(state, count, std::type_identity<T>{}); }) {
    return op.finish(state, count, std::type_identity<T>{});  // Where the state does not tell `T`.
  } else if constexpr (requires { op.finish(state, count); }) {
    return op.finish(state, count);
  } else if constexpr (requires { op.finish(state); }) {
    return op.finish(state);
  } else {
    return state;
  }
}

template <class Op, class T>
using ResultOf = decltype(finish<T>(std::declval<Op>(), numbers_of(StateOf<Op, T>{}), 0));

template <class T, class Op>
ResultOf<Op, T> empty_result(const Op& op) {
  if constexpr (requires { op.template empty<T>(); }) {
    return op.template empty<T>();
  } else {
    fail<InvalidArgument>({"the input is empty, and this operation has no answer for that"});
  }
}

}  // namespace detail

/// A type with a `merge` for the states that it makes of values of `T`.
template <class Op, class T>
concept Operation =
    std::copy_constructible<Op> && requires(const Op& op, const detail::StateOf<Op, T>& state) {
      { op.merge(state, state) } -> detail::Tree;
    };

}  // namespace clfold
