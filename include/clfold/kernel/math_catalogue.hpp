// The portable functions by name, for OpenCL C that users write.
#pragma once

#include <string>
#include <string_view>

#include "clfold/codegen/emitter.hpp"
#include "clfold/kernel/catalogues.hpp"
#include "clfold/math/exp_log.hpp"
#include "clfold/math/normal.hpp"
#include "clfold/math/pow.hpp"
#include "clfold/math/trigonometric.hpp"

namespace clfold::detail {

/// The function that `use` calls when it is traced on values of the types `T`.
template <class... T, class Use>
CLFOLD_COLD const Function& function_called_by(const Use& use) {
  Graph graph;
  const Recorder recorder(&graph);
  std::apply(use, inputs<std::tuple<Value<T>...>>());
  return *graph[graph.nodes.back().a].function;
}

template <Real T>
CLFOLD_COLD const Function& portable_function(std::string_view name) {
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

/// Defines `clfold_NAME` as an overload of `function` on vectors of up to 16 lanes.
CLFOLD_COLD inline void define_overload(Emitter& emitter, const Function& function,
                                        std::string_view name, int lanes) {
  const std::string type = vector_name(function.graph[0].type, lanes);
  if (!emitter.is_new(cat({"clfold_", name, "_", type}))) return;
  const bool binary = function.graph[1].code == Code::input;
  emitter.define(
      fill(R"(CLFOLD_INLINE __attribute__((overloadable)) $type clfold_$name($type x$second) {
  return $function($arguments);
}

)",
           {{"type", type},
            {"name", name},
            {"second", binary ? cat({", ", type, " y"}) : ""},
            {"function", emitter.function(function, lanes)},
            {"arguments", binary ? "x, y" : "x"}}));
}

}  // namespace clfold::detail
