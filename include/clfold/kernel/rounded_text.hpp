// Gives users' OpenCL C the correctly rounded division and square root of rounded.hpp.
#pragma once

#include <optional>
#include <string>

#include "clfold/codegen/emitter.hpp"
#include "clfold/kernel/division_rewriter.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* divide_overload =
    "CLFOLD_INLINE __attribute__((overloadable)) $result clfold_divide($left a, $right b) {\n"
    "  return $function(($result)(a)$between($result)(b));\n}\n";
inline constexpr const char* sqrt_overload =
    "CLFOLD_INLINE __attribute__((overloadable)) $type clfold_sqrt($type a) { return $function(a); "
    "}\n";

/// Defines `clfold_divide` and `clfold_sqrt` for results that are `lanes` values of `type`. The
/// other operand of a division may be any scalar that C converts to that type.
inline void define_rounded_overloads(Emitter& emitter, Type type, int lanes) {
  const std::string own = vector_name(type, lanes);
  if (!emitter.is_new(cat({"clfold_divide_", own}))) return;
  const bool rounds = type == Type::f32;
  std::string text;
  if (is_real(type)) {
    text = fill(
        sqrt_overload,
        {{"type", own}, {"function", rounds ? emitter.rounded_function(false, lanes) : "sqrt"}});
  }
  const auto add = [&](std::string_view left, std::string_view right) {
    text +=
        fill(divide_overload, {{"result", own},
                               {"left", left},
                               {"right", right},
                               {"function", rounds ? emitter.rounded_function(true, lanes) : ""},
                               {"between", rounds ? ", " : " / "}});
  };
  add(own, own);
  // `Type` is in the order in which C converts.
  for (auto other = static_cast<int>(Type::i32);
       other < static_cast<int>(type) + (lanes > 1 ? 1 : 0); ++other) {
    add(own, name_of(static_cast<Type>(other)));
    add(name_of(static_cast<Type>(other)), own);
  }
  emitter.define(type == Type::f64 ? cat({"#ifdef cl_khr_fp64\n", text, "#endif\n\n"})
                                   : text + "\n");
}

/// Users' `text` as this device needs it. The text works on `lanes` values of `type` at once.
inline std::string with_rounded_division(Emitter& emitter, std::string text, Type type, int lanes) {
  if (emitter.rounding() == Rounding::driver) return text;
  std::optional<std::string> rewritten = DivisionRewriter(text).rewritten();
  if (!rewritten || *rewritten == text) return text;
  for (const Type scalar : {Type::i32, Type::u32, Type::i64, Type::u64, Type::f32, Type::f64}) {
    define_rounded_overloads(emitter, scalar, 1);
  }
  if (lanes > 1) define_rounded_overloads(emitter, type, lanes);
  return std::move(*rewritten);
}

CLFOLD_END
