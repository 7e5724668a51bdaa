// Reductions as commands of a queue.
#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/inputs/sources.hpp"
#include "clfold/queue/queue.hpp"

namespace clfold {
namespace detail {

/// What `own` makes of an argument that is not a host range. Most borrow nothing.
template <class A>
A without_borrowing(A argument) {
  return argument;
}

template <class E>
ArraySource<E> without_borrowing(ArraySource<E> source) {
  const Array& array = source.array();
  if (array.host == nullptr || source.owns_elements()) return source;
  const E* first = static_cast<const E*>(array.host);
  return keep_source(std::vector<E>(first, first + array.size));
}

template <class... S>
Zip<S...> without_borrowing(const Zip<S...>& zipped) {
  return std::apply([](const auto&... source) { return Zip<S...>(without_borrowing(source)...); },
                    zipped.sources());
}

/// An argument of a reducer that stays valid whatever the caller does next. Only a vector is known
/// to own its elements; any other range may be a view.
template <class A>
auto own(A&& argument) {
  if constexpr (Contiguous<A> && Source<std::remove_cvref_t<A>>) {
    if constexpr (std::same_as<A, std::vector<ElementOf<A>>>) {
      return keep_source(std::forward<A>(argument));
    } else {
      return without_borrowing(as_source(argument));
    }
  } else {
    return without_borrowing(std::forward<A>(argument));
  }
}

/// A function that makes the call later.
template <class Reducer, class... Arguments>
auto deferred_call(Reducer reducer, Arguments&&... arguments) {
  return [reducer = std::move(reducer), ... owned = own(std::forward<Arguments>(arguments))] {
    return reducer(owned...);
  };
}

/// A result as the elements of a `Buffer<T>`.
template <class T, std::same_as<T> Result>
std::array<T, 1> as_elements(const Result& result) {
  return {result};
}
template <class T, std::size_t Count>
std::array<T, Count> as_elements(const std::array<T, Count>& results) {
  return results;
}

}  // namespace detail

/// Makes the call `reducer(arguments...)` as a command of `queue`, and returns its `Future` at
/// once. Host data is copied, or moved if it is a temporary vector. The map is called when the
/// command starts, so it should capture by value.
template <class Reducer, class... Arguments>
  requires std::invocable<const Reducer&, Arguments&...>
[[nodiscard]] auto reduce_async(const Queue& queue, Reducer reducer, Arguments&&... arguments) {
  return detail::QueueAccess::reduce(
      queue, detail::deferred_call(std::move(reducer), std::forward<Arguments>(arguments)...));
}

/// As `reduce_async`, but the result goes to `result`, for later commands to read. That has one
/// element, or one for each output of the map.
template <class T, class Reducer, class... Arguments>
  requires requires(const Reducer& reducer, Arguments&... arguments) {
    detail::as_elements<T>(reducer(arguments...));
  }
Event reduce_into(const Queue& queue, Buffer<T> result, Reducer reducer, Arguments&&... arguments) {
  auto call = detail::deferred_call(std::move(reducer), std::forward<Arguments>(arguments)...);
  constexpr std::size_t count = std::tuple_size_v<decltype(detail::as_elements<T>(call()))>;
  if (result.size() != count) {
    detail::fail<InvalidArgument>(
        {"the result needs a buffer of ", count, " elements, not ", result.size()});
  }
  return detail::QueueAccess::reduce(queue, [result, call = std::move(call)]() mutable {
    result.write(detail::as_elements<T>(call()));
  });
}

}  // namespace clfold
