// A kernel that runs each AVX-512 form beside plain OpenCL C, for which the known answers vouch.
#pragma once

#include <string>

#include "clfold/codegen/avx512.hpp"
#include "clfold/runtime/known_answers.hpp"

CLFOLD_BEGIN_COLD

/// Over all work-items, `k` takes each exponent from below the denormals to above the greatest.
inline constexpr const char* avx512_scaling_probe =
    R"(CLFOLD_INLINE bool scales_$type(const $type16 x, const int16 place) {
  const int16 k = place % (2 * $bias + 2 * $digits) - $bias - $digits - 4;
  const $type16 y = as_$type16(as_$bits16(x) & (($bits)1 << $digits) - 1 | ($bits)$bias << $digits);
  const $type16 power = convert_$type16(k), shifter = ($type)((ulong)3 << $digits - 1), wide = y * power;
  const $type16 scaled = y * as_$type16(convert_$bits16(k / 2 + $bias) << $digits) *
                         as_$type16(convert_$bits16(k - k / 2 + $bias) << $digits);
$guard  return all(zmm_less_nearest_$type(wide) == wide - (wide + shifter - shifter) &
             zmm_times_power_$type(y, power) == scaled & zmm_times_small_power_$type(y, power) == scaled);
#else
  return true;
#endif
}

)";

inline constexpr const char* avx512_probe_text =
    R"(#define OPERANDS(row) vload16(0, data + (row) + i % ($cases - 15))

// It gives the known answers too, which spares a build. After those, each work-item says whether all agreed.
__kernel void avx512_forms(__global ulong* data) {
  known_answers(data);
  const int i = get_global_id(0);
  const int16 lanes = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  bool right = scales_float(as_float16(convert_uint16(OPERANDS(0))), 16 * i + lanes);
#if $doubles
  const double16 a = as_double16(OPERANDS($words)), b = as_double16(OPERANDS($words + $cases));
  const double8 found = divide_by_fma(a.lo, b.hi), quotient = a.lo / b.hi;
  right &= scales_double(a, 16 * i + lanes) & all(as_long8(found) == as_long8(quotient) | isnan(found) & isnan(quotient));
#endif
  __global const float* array = (__global const float*)data;
  const int16 at = i + lanes * (i % 40) / 15;
  int gathered[16], places[16];
  vstore16(as_int16(gather_near(array, at)), 0, gathered);
  vstore16(at, 0, places);
  for (int lane = 0; lane < 16; ++lane) right &= gathered[lane] == as_int(array[places[lane]]);
  data[2 * $words + i] = right;
}
)";

inline std::string avx512_scaling_source(Type type) {
  const bool is_float = type == Type::f32;
  return avx512_functions(type) + fill(avx512_scaling_probe, {{"type", name_of(type)},

                                                              {"bits", is_float ? "uint" : "ulong"},
                                                              {"bias", is_float ? 127 : 1023},
                                                              {"digits", is_float ? 23 : 52},
                                                              {"guard", if_avx512}});
}

/// Follows the text of the known answers.
inline std::string avx512_probe_source(bool with_double) {
  std::string text = cat({"\n", avx512_gather_near, avx512_scaling_source(Type::f32)});
  if (with_double) {
    append(text, {"typedef struct { double16 lo, hi; } double_x32;\n", avx512_divide,
                  avx512_scaling_source(Type::f64)});
  }
  return text + fill(avx512_probe_text, {{"cases", KnownAnswers::cases},
                                         {"words", KnownAnswers::words},
                                         {"doubles", with_double ? 1 : 0}});
}

CLFOLD_END
