// Sees a user's plain struct as the tuple of its members.
#pragma once

#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include "clfold/trace/value.hpp"

namespace clfold::detail {

template <class X>
concept TupleLike =
    requires { std::tuple_size<X>::value; };  // NOLINT(*-type-traits): _v fails hard.

inline constexpr std::size_t member_limit = 24;

struct AnyMember {
  template <class T>
  operator T() const;
};

/// The most initialisers that the struct takes.
template <class S, class... Any>
consteval std::size_t member_count() {
  if constexpr (sizeof...(Any) <= member_limit && requires { S{Any{}..., AnyMember{}}; }) {
    return member_count<S, Any..., AnyMember>();
  } else {
    return sizeof...(Any);
  }
}

template <class X>
concept Struct = std::is_class_v<X> && std::is_aggregate_v<X> && !TupleLike<X> && !Number<X> &&
                 member_count<X>() >= 1 && member_count<X>() <= member_limit;

/// References to the members, in order.
template <class S>
auto members_of(S& object) {
  constexpr std::size_t count = member_count<std::remove_const_t<S>>();
#define CLFOLD_MEMBERS(z, n, data)               \
  if constexpr (count == (n)) {                  \
    auto& [BOOST_PP_ENUM_PARAMS(n, m)] = object; \
    return std::tie(BOOST_PP_ENUM_PARAMS(n, m)); \
  }
  BOOST_PP_REPEAT_FROM_TO(1, 25, CLFOLD_MEMBERS, ~)
#undef CLFOLD_MEMBERS
}

/// A struct's members, and anything else as it is.
template <class X>
decltype(auto) parts_of(X& x) {
  if constexpr (Struct<std::remove_const_t<X>>) {
    return members_of(x);
  } else {
    return (x);
  }
}

/// `S` with other template arguments, for a struct such as `Photon<float>`.
template <class S, template <class> class Change>
struct Rebound {
  using type = S;
};
template <template <class...> class S, class... A, template <class> class Change>
struct Rebound<S<A...>, Change> {
  using type = S<Change<A>...>;
};

}  // namespace clfold::detail
