// A kernel that runs each PTX form beside plain OpenCL C, for which the known answers vouch.
#pragma once

#include <string>

#include "clfold/codegen/element_text.hpp"
#include "clfold/codegen/exchange.hpp"
#include "clfold/codegen/ptx.hpp"
#include "clfold/codegen/tile_count.hpp"
#include "clfold/ir/ptx_forms.hpp"
#include "clfold/runtime/known_answers.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* ptx_probe_text = R"(#define CASES $cases
#define FORM(name, code) \
  CLFOLD_INLINE float name(const float a, const float b) { float y; __asm__(code : "=f"(y) : "f"(a), "f"(b)); return y; }
FORM(least_of, "$minimum")
FORM(most_of, "$maximum")
FORM(at_most, "$most")
FORM(at_least, "$least")
FORM(root_of, "$root")
FORM(log_limits, "$limits")
FORM(near_quotient, "$quotient")
// A driver's own square root and division may be loose.
FORM(exact_root, "sqrt.rn.f32 %0, %1;")
FORM(exact_quotient, "div.rn.f32 %0, %1, %2;")
#define SAME(x, y) (((x) == (y) & signbit(x) == signbit(y)) | (isnan(x) & isnan(y)))
#define DIGIT_OF(i) ((i) * (i) / 9 * 37 % 1024)

// It takes the operands of the known answers. After those, each work-item says whether all agreed.
// As many words again are spare.
__kernel void ptx_forms(__global ulong* data) {
  __local uint shared[32];
  __local ulong wide[32];
  const uint i = get_global_id(0), item = get_local_id(0), lane = item % 32, size = get_local_size(0);
  const float a = as_float((uint)data[i]), b = as_float((uint)data[CASES + i]);
  const float lesser = a < b | isnan(a) | (a == b & signbit(a)) ? a : b;
  const float greater = a > b | isnan(a) | (a == b & signbit(b)) ? a : b;
  bool right = SAME(least_of(a, b), lesser) & SAME(most_of(a, b), greater);
  if (b != 0 && !isnan(b)) right &= at_most(a, b) == (a < b ? a : b) & at_least(a, b) == (a > b ? a : b);
  if (a == 0 || !(fabs(a) < FLT_MIN)) right &= SAME(log_limits(a, b), a > 0 ? (isinf(a) ? a : b) : a == 0 ? -INFINITY : NAN);
  // The hardware's estimates depend on the fraction and on whether the exponent is odd. These are all such cases.
  _Pragma("unroll 2") for (uint k = i; k < 1u << 24; k += CASES) {
    const float x = as_float(0x3F800000 + k);
    right &= root_of(x, x) == exact_root(x, x) & abs(as_int(near_quotient(0.7f, x)) - as_int(exact_quotient(0.7f, x))) <= 1;
  }
#if $doubles
  __global const double* operands = (__global const double*)data + $words;
  _Pragma("unroll 1") for (uint k = 0; k < CASES; ++k) {
    const double2 above = operands[i], below = (double2)(operands[CASES + k], as_double(0x3FFFFFFFFFFFFFFFul - k));
    const double2 quotient = divide(above, below);
    right &= SAME(quotient.x, above.x / below.x) & SAME(quotient.y, above.y / below.y);
  }
#endif
  uint word, all, peers = 0;
  ulong wide_all;
  __asm__("$kept" : "=r"(word) : "r"(i));
  right &= word == i & shuffled(i, lane ^ 21) == (i ^ 21);
  right &= sum_before(item, shared, &all) == item * (item - 1) / 2 & all == size * (size - 1) / 2;
  right &= sum_before_wide(0xFFFFFFFFul, wide, &wide_all) == item * 0xFFFFFFFFul & wide_all == size * 0xFFFFFFFFul;
  for (uint k = 0; k < 32; ++k) peers |= (uint)(DIGIT_OF(i - lane + k) == DIGIT_OF(i)) << k;
  right &= peers_of(DIGIT_OF(i), 10, shared) == peers;
  __global ulong* verdict = data + 2 * $words + i, * alarm = verdict + CASES;
  report_fault(i % 2, (volatile __global uint*)verdict, 32 * i, 7);
  barrier(CLK_GLOBAL_MEM_FENCE);
  *verdict = right & *verdict == (i % 2 ? upsample(~i, 7u) : 0) & *alarm == *verdict;
}
)";

/// Follows the text of the known answers.
inline std::string ptx_probe_source(bool with_double) {
  const std::string text = fill(ptx_probe_text, {{"cases", KnownAnswers::cases},
                                                 {"words", KnownAnswers::words},
                                                 {"doubles", with_double ? 1 : 0},
                                                 {"minimum", ptx_forms::minimum},
                                                 {"maximum", ptx_forms::maximum},
                                                 {"most", ptx_forms::at_most},
                                                 {"least", ptx_forms::at_least},
                                                 {"root", ptx_forms::root_of_normal},
                                                 {"limits", ptx_forms::log_limits},
                                                 {"quotient", ptx_forms::near_quotient},
                                                 {"kept", ptx_forms::kept_word}});
  return cat({"\n", with_double ? ptx_divide(2) : "", shuffle_ptx, report_fault_ptx,
              peers_text(Dialect::ptx), sum_before_text(Dialect::ptx, "uint"),
              "#define sum_before sum_before_wide\n",
              fill(sum_before_in_warps, {{"word", "ulong"}}), "#undef sum_before\n\n", text});
}

CLFOLD_END
