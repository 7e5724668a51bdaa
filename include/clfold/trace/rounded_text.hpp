// Gives users' OpenCL C the correctly rounded division and square root of rounded.hpp.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clfold/source/division_rewriter.hpp"
#include "clfold/trace/emitter.hpp"

namespace clfold::detail {

/// Defines `clfold_divide` and `clfold_sqrt` on all scalars, and on vectors of `lanes` floats.
template <class Lazy>
CLFOLD_COLD void define_rounded_overloads(Emitter& emitter, int lanes) {
  if (!emitter.is_new(cat({"clfold_divide_", lanes}))) return;
  const std::string own = vector_name(Type::f32, lanes);
  const std::string divide = emitter.rounded_function(true, lanes);
  const std::string root = emitter.rounded_function(false, lanes);
  constexpr const char* start = "CLFOLD_INLINE __attribute__((overloadable)) ";
  std::string text = cat({start, fill("$0 clfold_sqrt($0 a) { return $1(a); }\n", {own, root})});
  std::string doubles = cat({start, "double clfold_sqrt(double a) { return sqrt(a); }\n"});
  // In the order in which C converts them. A vector of floats takes in any scalar but a double.
  const std::vector<std::string> types{"int",   "uint",  "long",
                                       "ulong", "float", lanes == 1 ? "double" : own};
  for (std::size_t a = 0; a < types.size(); ++a) {
    for (std::size_t b = 0; b < types.size(); ++b) {
      const std::string& result = types[larger(a, b)];
      if (lanes > 1 && result != own) continue;
      const std::string value =
          result == own ? fill("$0(($1)(a), ($1)(b))", {divide, own}) : "a / b";
      append(result == "double" ? doubles : text,
             {start, fill("$0 clfold_divide($1 a, $2 b) { return $3; }\n",
                          {result, types[a], types[b], value})});
    }
  }
  if (lanes == 1) append(text, {"#ifdef cl_khr_fp64\n", doubles, "#endif\n"});
  emitter.define(text += "\n");
}

/// Users' `text` as this device needs it. The text works on `lanes` values of `type` at once.
template <class Lazy>
CLFOLD_COLD std::string with_rounded_division(Emitter& emitter, std::string text, Type type,
                                              int lanes) {
  if (emitter.rounding() == Rounding::driver) return text;
  std::optional<std::string> rewritten = DivisionRewriter<Lazy>(text).rewritten();
  if (!rewritten || *rewritten == text) return text;
  define_rounded_overloads<Lazy>(emitter, 1);
  if (lanes > 1 && type == Type::f32) define_rounded_overloads<Lazy>(emitter, lanes);
  if (lanes > 1 && type == Type::f64 && emitter.is_new("clfold_divide_doubles")) {
    const std::string doubles = vector_name(type, lanes);
    constexpr const char* start = "CLFOLD_INLINE __attribute__((overloadable)) ";
    emitter.define(cat({start, fill("$0 clfold_sqrt($0 a) { return sqrt(a); }\n", {doubles})}));
    emitter.define(
        cat({start, fill("$0 clfold_divide($0 a, $0 b) { return a / b; }\n", {doubles})}));
    for (const char* scalar : {"int", "uint", "long", "ulong", "float", "double"}) {
      emitter.define(
          fill("$0$1 clfold_divide($1 a, $2 b) { return a / ($1)(b); }\n"
               "$0$1 clfold_divide($2 a, $1 b) { return ($1)(a) / b; }\n",
               {start, doubles, scalar}));
    }
  }
  return std::move(*rewritten);
}

}  // namespace clfold::detail
