// Host ranges whose elements lie side by side, known by their members rather than their headers.
#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>

#include "clfold/core/error.hpp"

namespace clfold::detail {

template <class R>
concept HasData = requires(const R& range) {
  { std::data(range) } -> std::convertible_to<const void*>;
  { std::size(range) } -> std::convertible_to<std::size_t>;
};

/// An expression on valarrays has the same members, but no elements in memory.
template <class R>
concept Valarray = requires(const R& range) {
  range.cshift(0);
  { range[0] } -> std::same_as<const typename std::remove_cvref_t<R>::value_type&>;
};

/// A vector, array, span, string, valarray or other range whose elements lie side by side.
template <class R>
concept Contiguous = HasData<R> || Valarray<R>;

template <Contiguous R>
std::size_t count_of(const R& range) {
  return static_cast<std::size_t>(std::size(range));
}

/// The first element. Eigen's rows, blocks and maps have `data()` even where there are gaps.
template <Contiguous R>
auto data_of(const R& range) {
  if constexpr (requires { range.innerStride() * range.outerStride() * range.innerSize(); }) {
    const bool apart = range.innerSize() > 1 && range.innerStride() != 1;
    const bool gaps = range.outerSize() > 1 && range.outerStride() != range.innerSize();
    if (range.size() > 1 && (apart || gaps)) {
      fail<InvalidArgument>({"the elements of this matrix expression are not contiguous (its ",
                             apart ? "inner" : "outer", " stride is ",
                             apart ? range.innerStride() : range.outerStride(),
                             "); copy it into a vector, or use strided() on the whole matrix"});
    }
  }
  if constexpr (HasData<R>) {
    return std::data(range);
  } else {
    return range.size() == 0 ? nullptr : &range[0];
  }
}

template <class R>
struct RangeElement {};
template <HasData R>
struct RangeElement<R> {
  using type = std::remove_cvref_t<decltype(*std::data(std::declval<const R&>()))>;
};
template <Valarray R>
  requires(!HasData<R>)
struct RangeElement<R> {
  using type = typename std::remove_cvref_t<R>::value_type;
};

template <class R>
using ElementOf = typename RangeElement<R>::type;

template <class R, class T>
concept ContiguousOf = Contiguous<R> && std::same_as<ElementOf<R>, T>;

}  // namespace clfold::detail
