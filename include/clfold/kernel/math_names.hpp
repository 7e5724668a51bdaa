// The names under which users' OpenCL C calls the portable math functions.
#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <string>
#include <string_view>

#include "clfold/codegen/emitter.hpp"

CLFOLD_BEGIN_WARM

// clang-format off
#define CLFOLD_EXTRA_UNARY                                                                 \
  (tan)(asin)(acos)(atan)(sinh)(cosh)(tanh)(asinh)(acosh)(atanh)(exp2)(expm1)(log2)(log10) \
  (log1p)(cbrt)(erf)(lgamma)(tgamma)(round)
#define CLFOLD_EXTRA_BINARY (atan2)(hypot)(fmod)(copysign)
// clang-format on

/// The functions whose plain names mean the portable ones in `opencl(...)` text.
inline bool is_basic_math_name(std::string_view name) {
  return is_one_of(name, "exp log sin cos sinpi cospi pow erfc normal_cdf inverse_normal_cdf");
}

/// The rest, whose plain names are the driver's.
inline bool is_extra_math_name(std::string_view name) {
#define CLFOLD_WORD(r, data, known) BOOST_PP_STRINGIZE(known) " "
  return is_one_of(
      name, "clamp " BOOST_PP_SEQ_FOR_EACH(CLFOLD_WORD, ~, CLFOLD_EXTRA_UNARY CLFOLD_EXTRA_BINARY));
#undef CLFOLD_WORD
}

/// NAME, if `token` is `clfold_NAME` for any portable function, and otherwise nothing.
inline std::string_view prefixed_math_name(std::string_view token) {
  const std::string_view name = token.starts_with("clfold_") ? token.substr(7) : "";
  return is_basic_math_name(name) || is_extra_math_name(name) ? name : "";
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

CLFOLD_END
