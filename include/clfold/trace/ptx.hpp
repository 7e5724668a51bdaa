// Forms for NVIDIA's compiler that give the same bits in fewer instructions.
#pragma once

#include <string>

#include "clfold/source/program_text.hpp"
#include "clfold/trace/graph.hpp"

namespace clfold::detail {

/// `pattern` for each lane, with `$0` as the lane's member and `$1` as `more`.
CLFOLD_COLD inline std::string each_lane(const char* pattern, int width, const char* more = "") {
  std::string text;
  for (unsigned lane = 0; lane < static_cast<unsigned>(width); ++lane) {
    text += fill(pattern, {width == 1 ? "" : cat({".s", hexadecimal(lane)}), more});
  }
  return text;
}

/// The body of a function that has a `ptx` form.
CLFOLD_COLD inline std::string ptx_body(const Function& function, int width) {
  const char* lane =
      function.graph[1].code == Code::input
          ? "  __asm__(\"$1\" : \"=f\"(lane) : \"f\"(x0$0), \"f\"(x1$0));\n  y$0 = lane;\n"
          : "  __asm__(\"$1\" : \"=f\"(lane) : \"f\"(x0$0));\n  y$0 = lane;\n";
  return fill("  $0 y;\n  float lane;\n$1  return y;\n",
              {vector_name(Type::f32, width), each_lane(lane, width, function.ptx)});
}

/// Defines `divide` on vectors of double. The compiler's own division branches in every lane, which
/// costs as much as its arithmetic; this one branches once.
CLFOLD_COLD inline std::string ptx_divide(int width) {
  return fill(
      R"(// Whether |x| is within 2^-500 and 2^500, judged by its upper half.
CLFOLD_INLINE bool is_moderate(const double x) {
  const float upper = fabs(as_float((uint)(as_ulong(x) >> 32)));
  return (upper >= as_float(0x20B00000)) & (upper < as_float(0x5F300000));
}

// Markstein's correctly rounded division. The estimate's last bit is set for the sake of a divisor
// whose mantissa is all ones.
CLFOLD_INLINE $0 divide(const $0 a, const $0 b) {
  $0 inverse;
  double estimate;
  bool moderate = true;
$1  $0 error = fma(-b, inverse, ($0)(1));
  inverse = fma(inverse, fma(error, error, error), inverse);
  inverse = fma(inverse, fma(-b, inverse, ($0)(1)), inverse);
  $0 quotient = inverse * a;
  quotient = fma(inverse, fma(-b, quotient, a), quotient);
  if (!moderate) {  // Volatile, or the compiler would compute it always.
$2  }
  return quotient;
}

)",
      {vector_name(Type::f64, width),
       each_lane("  __asm__(\"rcp.approx.ftz.f64 %0, %1;\" : \"=d\"(estimate) : \"d\"(b$0));\n"
                 "  inverse$0 = as_double(as_ulong(estimate) & ~0xFFFFFFFFul | 1);\n"
                 "  moderate &= is_moderate(a$0) & is_moderate(b$0);\n",
                 width),
       each_lane("    __asm__ volatile(\"div.rn.f64 %0, %1, %2;\" : \"=d\"(estimate) : \"d\"(a$0), "
                 "\"d\"(b$0));\n"
                 "    quotient$0 = estimate;\n",
                 width)});
}

}  // namespace clfold::detail
