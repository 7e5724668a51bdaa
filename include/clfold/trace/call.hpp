// Library functions that are traced once per process and emitted as named OpenCL C functions.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "clfold/trace/tree.hpp"

namespace clfold::detail {

/// The graph of `Body` on values of the types `T`. Every number in it is written into the source.
/// A body may offer the other forms of a `Function` as the types `OnCpu`, `OnNvidia` and
/// `Interpreted`, and the strings `ptx` and `avx512`.
template <class Body, class... T>
const Function& function_of(const char* name) {
  static const Function* const function = [&]<std::size_t... I>(std::index_sequence<I...>) {
    Function* made = new_function(name, [] {
      (Recorder::current().input(type_of<T>, true), ...);
      output(Body{}(value_at<T>(I)...));
    });
    if constexpr (requires { typename Body::OnCpu; }) {
      made->on_cpu = &function_of<typename Body::OnCpu, T...>(name);
    }
    if constexpr (requires { typename Body::OnNvidia; }) {
      made->on_nvidia = &function_of<typename Body::OnNvidia, T...>(name);
    }
    if constexpr (requires { typename Body::Interpreted; }) {
      made->interpreted = &function_of<typename Body::Interpreted, T...>(name);
    }
    if constexpr (requires { Body::ptx; } && ((sizeof(T) == 4) && ...)) made->ptx = Body::ptx;
    if constexpr (requires { Body::avx512; }) made->avx512 = Body::avx512;
    made->shares_ties = !requires { Body::ignores_ties; };
    return made;
  }(std::index_sequence_for<T...>{});
  return *function;
}

/// `body(arguments...)`, for a body without captures that returns a tree of values. In a trace it
/// is a call of the function `name`, which must be unique for its first argument's type.
template <class Body, class... T>
  requires std::is_empty_v<Body>
auto call(const char* name, Body body, const Value<T>&... arguments) {
  if (!(Access::traced(arguments) || ...)) {
    const Recorder suspended(nullptr);
    const ReplayState::Unseen inside;
    auto results = body(arguments...);
    for_each_leaf([&](auto& result) { Access::inherit(result, arguments...); }, results);
    return results;
  }
  const NodeId id = record_call(function_of<Body, T...>(name), {node_of(arguments)...});
  decltype(body(arguments...)) results;
  std::uint64_t position = 0;
  for_each_leaf(
      [&]<class R>(Value<R>& result) {
        result = Access::from<R>(record_result(id, type_of<R>, position++));
      },
      results);
  return results;
}

}  // namespace clfold::detail
