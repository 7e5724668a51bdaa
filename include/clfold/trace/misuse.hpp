// One message where a value meets std::min or std::max, in place of a list of candidates.
#pragma once

#include "clfold/trace/value.hpp"

// These serve only calls that would not compile otherwise: as packs, they yield to every other
// match.
namespace std {

template <class... X>
  requires(sizeof...(X) == 2 && (clfold::detail::IsValue<X> || ...))
auto min(const X&... x) {
  static_assert(clfold::detail::always_false<X...>, "clfold: write min(a, b), without std::");
  return (x + ...);
}

template <class... X>
  requires(sizeof...(X) == 2 && (clfold::detail::IsValue<X> || ...))
auto max(const X&... x) {
  static_assert(clfold::detail::always_false<X...>, "clfold: write max(a, b), without std::");
  return (x + ...);
}

}  // namespace std
