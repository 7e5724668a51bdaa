// Runs a map on the host, for one element.
#pragma once

#include <concepts>
#include <cstdint>

#include "clfold/trace/purity.hpp"
#include "clfold/trace/tree.hpp"

namespace clfold {
namespace detail {

/// An argument of `replay`.
template <class X>
auto as_argument(const X& x) {
  if constexpr (Plain<X> && type_of<Element<X>> == Type::u64) {
    return as_index(as_own(lift(x)));
  } else {
    return Plain<X> ? as_own(lift(x)) : lift(x);
  }
}

/// The plain numbers of what `run()` returns, unless a device would refuse it.
template <class Run>
auto replayed(const Run& run) {
  const Checking users_code(true);
  ReplayState state;  // NOLINT(misc-const-correctness): the map writes to it.
  const Recorder suspended(nullptr);
  const auto result = run();
  if (state.have_steps_differed) {
    PurityCheck::run([&] { output(map_leaves(LiftLeaf{}, run())); }, false);
  }
  for_each_leaf([&](const auto& leaf) { state.raise(Access::fault(lift(leaf))); }, result);
  return numbers_of(result);
}

}  // namespace detail

/// What `function` gives on a device, computed on the host: the arguments become values, and the
/// result comes back as plain numbers. A `std::uint64_t` stands for an index.
template <class Function, class... X>
  requires((Scalar<X> || detail::Traits<X>::is_constant) && ...) &&
          std::invocable<Function&, decltype(detail::as_argument(X{}))...>
auto replay(Function function, X... arguments) {
  return detail::replayed([&] { return function(detail::as_argument(arguments)...); });
}

}  // namespace clfold
