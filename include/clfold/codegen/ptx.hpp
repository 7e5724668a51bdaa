// Forms for NVIDIA's compiler that give the same bits in fewer instructions.
#pragma once

#include <string>

#include "clfold/codegen/expression_writer.hpp"
#include "clfold/codegen/layout.hpp"
#include "clfold/codegen/program_text.hpp"

CLFOLD_BEGIN_COLD

/// `pattern` for each lane, with the hole `lane` for its member, and perhaps `code`.
inline std::string each_lane(const char* pattern, int width, const char* code = "") {
  std::string text;
  for (int lane = 0; lane < width; ++lane) {
    text += fill(pattern, {{"lane", lane_member(lane, width)}, {"code?", code}});
  }
  return text;
}

/// The body of a function that has a `ptx` form.
inline std::string ptx_body(const Function& function, int width) {
  const Type type = function.graph[0].type;
  const bool is_binary = function.graph.nodes.size() > 1 && function.graph[1].code == Code::input;
  const char* kind = is_real(type) ? "\"f\"" : "\"r\"";
  const std::string pattern =
      cat({R"(  __asm__("$code" : "=" )", kind, "(lane) : ", kind, "(x0$lane)",
           is_binary ? cat({", ", kind, "(x1$lane)"}) : "", ");\n  y$lane = lane;\n"});
  return cat({"  ", vector_name(type, width), " y;\n  ", name_of(type), " lane;\n",
              each_lane(pattern.c_str(), width, function.ptx), "  return y;\n"});
}

/// Defines `divide` on vectors of double. The compiler's own division branches in every lane, which
/// costs as much as its arithmetic; this one branches once.
inline std::string ptx_divide(int width) {
  const char* estimate = R"(  __asm__("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(b$lane));
  inverse$lane = as_double(as_ulong(estimate) & ~0xFFFFFFFFul | 1);
  moderate &= is_moderate(a$lane) & is_moderate(b$lane);
)";
  const char* in_full =
      R"(    __asm__ volatile("div.rn.f64 %0, %1, %2;" : "=d"(estimate) : "d"(a$lane), "d"(b$lane));
    quotient$lane = estimate;
)";
  return fill(
      R"(// Whether |x| is within 2^-500 and 2^500, judged by its upper half.
CLFOLD_INLINE bool is_moderate(const double x) {
  const float upper = fabs(as_float((uint)(as_ulong(x) >> 32)));
  return (upper >= as_float(0x20B00000)) & (upper < as_float(0x5F300000));
}

// Markstein's correctly rounded division. The estimate's last bit is set for the sake of a divisor
// whose mantissa is all ones.
CLFOLD_INLINE $type divide(const $type a, const $type b) {
  $type inverse;
  double estimate;
  bool moderate = true;
  $estimates
  $type error = fma(-b, inverse, ($type)(1));
  inverse = fma(inverse, fma(error, error, error), inverse);
  inverse = fma(inverse, fma(-b, inverse, ($type)(1)), inverse);
  $type quotient = inverse * a;
  quotient = fma(inverse, fma(-b, quotient, a), quotient);
  if (!moderate) {  // Volatile, or the compiler would compute it always.
    $divisions
  }
  return quotient;
}

)",
      {{"type", vector_name(Type::f64, width)},
       {"estimates", each_lane(estimate, width)},
       {"divisions", each_lane(in_full, width)}});
}

/// NVIDIA's compiler then uses up to so many for each work-item, in place of what it would choose.
inline void ask_for_registers(ProgramText& text, const Layout& layout, int count) {
  if (layout.gpu && layout.dialect == Dialect::ptx)
    append(text.options, {" -cl-nv-maxrregcount=", count});
}

CLFOLD_END
