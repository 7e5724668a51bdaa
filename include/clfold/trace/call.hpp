// Library functions that are traced once per process and emitted as named OpenCL C functions.
#pragma once

#include <array>
#include <tuple>
#include <type_traits>

#include "clfold/trace/tree.hpp"

namespace clfold::detail {

/// The graph of `Body` on values of the types `T`. Every number in it is written into the source.
/// A body may offer the other forms of a `Function` as a type `OnCpu` and a string `ptx`.
template <class Body, class... T>
const Function& function_of(const char* name) {
  // Never destroyed: graphs point at it, and may be traced during static destruction.
  static const Function* const function = [&] {
    auto made = std::make_unique<Function>();
    made->name = name;
    made->graph.numbers_are_constants = true;
    if constexpr (requires { typename Body::OnCpu; }) {
      made->on_cpu = &function_of<typename Body::OnCpu, T...>(name);
    }
    if constexpr (requires { Body::ptx; } && ((sizeof(T) == 4) && ...)) made->ptx = Body::ptx;
    made->shares_ties = !requires { Body::ignores_ties; };
    const Recorder recorder(&made->graph);
    output(std::apply(Body{}, inputs<std::tuple<Value<T>...>>()));
    return made.release();
  }();
  return *function;
}

inline NodeId record_call(const Function& function, std::initializer_list<NodeId> arguments) {
  Recorder& recorder = Recorder::current();
  Graph& graph = recorder.graph();
  graph.uses_float = graph.uses_float || function.graph.uses_float;
  graph.uses_double = graph.uses_double || function.graph.uses_double;
  return recorder.add_call({.code = Code::call, .function = &function}, arguments.begin(),
                           arguments.size(), function.graph.size);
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
        result = value_at<R>(Recorder::current().add(
            {.code = Code::result, .type = type_of<R>, .a = id, .data = position++}, 0));
      },
      results);
  return results;
}

}  // namespace clfold::detail
