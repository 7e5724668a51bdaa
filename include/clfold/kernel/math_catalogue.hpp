// The portable functions by name, for OpenCL C that users write.
#pragma once

#include <boost/preprocessor/cat.hpp>
#include <boost/preprocessor/seq/enum.hpp>
#include <string>
#include <string_view>

#include "clfold/codegen/emitter.hpp"
#include "clfold/kernel/catalogues.hpp"
#include "clfold/math/portable.hpp"

namespace clfold::detail {

/// The function that `use` calls when it is traced on values of the types `T`.
template <class... T, class Use>
const Function& function_called_by(const Use& use) {
  Graph graph;
  const Recorder recorder(&graph);
  std::apply(use, inputs<std::tuple<Value<T>...>>());
  return *graph[graph.nodes.back().a].function;
}

template <Real T>
const Function& portable_function(std::string_view name) {
  return function_called_by<T, T>([name](const Value<T>& x, const Value<T>& y) {
    if (name == "exp") return clfold::exp(x);
    if (name == "log") return clfold::log(x);
    if (name == "sin") return clfold::sin(x);
    if (name == "cos") return clfold::cos(x);
    if (name == "sinpi") return clfold::sinpi(x);
    if (name == "cospi") return clfold::cospi(x);
    if (name == "pow") return clfold::pow(x, y);
    if (name == "erfc") return clfold::erfc(x);
    if (name == "normal_cdf") return clfold::normal_cdf(x);
    return clfold::inverse_normal_cdf(x);
  });
}

template <class Lazy>
const Function& portable_function(std::string_view name, Type type) {
  using Float = std::conditional_t<std::is_void_v<Lazy>, float, Lazy>;
  using Double = std::conditional_t<std::is_void_v<Lazy>, double, Lazy>;
  return type == Type::f32 ? portable_function<Float>(name) : portable_function<Double>(name);
}

template <Real T>
const Function& further_function(std::string_view name) {
#define CLFOLD_ENTRY(r, types, known)                                       \
  if (const char* spelling = BOOST_PP_STRINGIZE(known); name == spelling) { \
    return function_of<Invoke<BOOST_PP_CAT(known, _of) < T>>,               \
           BOOST_PP_SEQ_ENUM(types) > (spelling);                           \
  }
  BOOST_PP_SEQ_FOR_EACH(CLFOLD_ENTRY, (T), CLFOLD_FURTHER_UNARY)
  BOOST_PP_SEQ_FOR_EACH(CLFOLD_ENTRY, (T)(T), CLFOLD_FURTHER_BINARY)
#undef CLFOLD_ENTRY
  return function_of<Invoke<portable::clamp<Value<T>, Value<T>, Value<T>>>, T, T, T>("clamp");
}

template <class Lazy>
const Function& any_portable_function(std::string_view name, Type type) {
  using Float = std::conditional_t<std::is_void_v<Lazy>, float, Lazy>;
  using Double = std::conditional_t<std::is_void_v<Lazy>, double, Lazy>;
  if (is_portable_name(name)) return portable_function<Lazy>(name, type);
  return type == Type::f32 ? further_function<Float>(name) : further_function<Double>(name);
}

/// Defines `clfold_NAME` as an overload of `function` on vectors of up to 16 lanes.
inline void define_overload(Emitter& emitter, const Function& function, std::string_view name,
                            int lanes) {
  const std::string type = vector_name(function.graph[0].type, lanes);
  if (!emitter.is_new(cat({"clfold_", name, "_", type}))) return;
  std::string parameters = cat({type, " x"});
  std::string arguments = "x";
  for (NodeId id = 1; function.graph[id].code == Code::input; ++id) {
    append(parameters, {", ", type, id == 1 ? " y" : " z"});
    arguments += id == 1 ? ", y" : ", z";
  }
  emitter.define(
      fill(R"(CLFOLD_INLINE __attribute__((overloadable)) $type clfold_$name($parameters) {
  return $function($arguments);
}

)",
           {{"type", type},
            {"name", name},
            {"parameters", parameters},
            {"function", emitter.function(function, lanes)},
            {"arguments", arguments}}));
}

}  // namespace clfold::detail
