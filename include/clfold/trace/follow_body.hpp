// A loop's start that takes its floating type from the body.
#pragma once

#include <cstdint>
#include <type_traits>

#include "clfold/trace/tree.hpp"

namespace clfold {
namespace detail {

template <class Start>
struct Following {
  // NOLINTNEXTLINE(modernize-pass-by-value): values are never moved.
  explicit Following(const Start& given) : start(given) {}
  Start start;
};

/// The tree as values, with the floating ones in `T`.
template <class T, class X>
auto with_reals_in(const X& tree) {
  return map_leaves(
      []<class Leaf>(const Leaf& leaf) {
        return to_value<
            std::conditional_t<std::is_floating_point_v<Element<Leaf>>, T, Element<Leaf>>>(leaf);
      },
      tree);
}

template <class X>
consteval bool holds_double_value() {
  if constexpr (TupleLike<X>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (holds_double_value<std::remove_cvref_t<std::tuple_element_t<I, X>>>() || ...);
    }(std::make_index_sequence<std::tuple_size_v<X>>{});
  } else {
    return std::is_same_v<X, Value<double>>;
  }
}

/// Double if the start has a traced double, or the body makes one of a state of floats.
template <class Start, class Body>
consteval auto find_followed_type() {
  using InFloat = decltype(with_reals_in<float>(std::declval<Start>()));
  if constexpr (holds_double_value<Start>()) {
    return double{};
  } else {
    using Next = std::remove_cvref_t<std::invoke_result_t<Body&, SignedIndex, InFloat>>;
    return std::conditional_t<holds_double_value<Next>(), double, float>{};
  }
}

template <class Start, class Body>
using FollowedType = decltype(find_followed_type<Start, Body>());

}  // namespace detail

/// A start for `loop` whose floating parts are double if the body computes in double, and otherwise
/// float. One map then serves both types.
template <detail::Tree Start>
  requires(!detail::Struct<Start>)
detail::Following<Start> follow_body(const Start& start) {
  return detail::Following<Start>(start);
}

}  // namespace clfold
