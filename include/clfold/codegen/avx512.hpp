// Forms for PoCL on AVX-512 that give the same bits sooner.
#pragma once

#include <string>

#include "clfold/core/fill.hpp"
#include "clfold/ir/graph.hpp"

CLFOLD_BEGIN_COLD

/// Whether the graph leaves the multipliers idle while it waits for the divider.
inline bool waits_for_divider(const Graph& graph) {
  return graph.size < 32 * static_cast<double>(double_divisions(graph));
}

/// Defines `divide` on double_x32, with one half on the divider and the other on the multipliers.
/// Inline assembly could keep the compiler from reordering the halves, but see `crashing_assembly`
/// in runtime/quirks.hpp.
inline constexpr const char* avx512_divide =
    R"(#if defined(__AVX512F__) && __has_builtin(__builtin_ia32_rcp14pd512_mask)
typedef double Zmm __attribute__((vector_size(64)));
#define ZMM(x) __builtin_astype(x, Zmm)

// With an inverse of 42 bits, the exact quotient lies between two sums. Where they round alike, so
// does it. The rest, one in 2^28 or a dividend so small that its remainder underflows, is divided.
CLFOLD_INLINE double8 divide_by_fma(const double8 a, const double8 b) {
  double8 inverse = __builtin_astype(__builtin_ia32_rcp14pd512_mask(ZMM(b), ZMM(b), 255), double8);
  const double8 error = fma(-b, inverse, (double8)(1));
  inverse = fma(inverse, fma(error, error, error), inverse);
  const double8 guess = a * inverse, remainder = fma(-b, guess, a);
  const double8 one = fma(remainder, inverse * (1 - 0x1p-40), guess);
  const double8 other = fma(remainder, inverse * (1 + 0x1p-40), guess);
  const uchar large = __builtin_ia32_cmppd512_mask(ZMM((double8)(0x1p-900)), ZMM(fabs(a)), 1, 255, 4);
  const uchar sure = __builtin_ia32_cmppd512_mask(ZMM(one), ZMM(other), 0, large, 4);
  if (__builtin_expect(sure != 255, 0)) return a / b;
  return one;
}
#else
#define divide_by_fma(a, b) (a / b)
#endif

CLFOLD_INLINE double_x32 divide(const double_x32 a, const double_x32 b) {
  return (double_x32){a.lo / b.lo,
                    (double16)(divide_by_fma(a.hi.lo, b.hi.lo), divide_by_fma(a.hi.hi, b.hi.hi))};
}

)";

inline constexpr const char* if_avx512 =
    "#if defined(__AVX512DQ__) && __has_builtin(__builtin_ia32_scalefps512_mask) && \\\n"
    "    __has_builtin(__builtin_ia32_reduceps512_mask) && "
    "__has_builtin(__builtin_ia32_cvtps2dq512_mask)\n";

inline constexpr const char* avx512_scaling =
    R"(typedef $type Zmm_$type __attribute__((vector_size(64)));
typedef union { $vector all; Zmm_$type parts[$parts]; } Zmms_$type;

CLFOLD_INLINE $vector zmm_less_nearest_$type(const $vector x) {
  Zmms_$type a = {x};
  for (int i = 0; i < $parts; ++i) a.parts[i] = __builtin_ia32_reduce$suffix(a.parts[i], 8, a.parts[i], -1, 4);
  return a.all;
}

CLFOLD_INLINE $vector zmm_times_power_$type(const $vector y, const $vector k) {
  Zmms_$type a = {y}, b = {k};
  for (int i = 0; i < $parts; ++i) a.parts[i] = __builtin_ia32_scalef$suffix(a.parts[i], b.parts[i], a.parts[i], -1, 4);
  return a.all;
}

// A product that underflows takes Intel's processors over 100 cycles. But a denormal's bits are those
// of a whole number of the least ones, and the conversion rounds alike.
CLFOLD_INLINE $vector zmm_times_small_power_$type(const $vector y, const $vector k) {
  typedef $integer Whole __attribute__((vector_size(64)));
  const Zmms_$type b = {k}, least = {($vector)($least)};
  Zmms_$type a = {zmm_times_power_$type(y, k < least.all ? k + $lift : k)};
  for (int i = 0; i < $parts; ++i) {
    const ushort is_small = __builtin_ia32_cmp$suffix(b.parts[i], least.parts[i], 1, -1, 4);
    a.parts[i] = (Zmm_$type)__builtin_ia32_$convert(a.parts[i], (Whole)a.parts[i], is_small, 4);
  }
  return a.all;
}
#endif

)";

/// Defines the functions of math/scaling.hpp on 16 lanes.
inline std::string avx512_functions(Type type) {
  const bool is_float = type == Type::f32;
  return if_avx512 +
         fill(avx512_scaling, {{"type", name_of(type)},
                               {"vector", cat({name_of(type), "16"})},
                               {"parts", is_float ? 1 : 2},
                               {"suffix", is_float ? "ps512_mask" : "pd512_mask"},
                               {"integer", is_float ? "int" : "long"},
                               {"convert", is_float ? "cvtps2dq512_mask" : "cvtpd2qq512_mask"},
                               {"least", is_float ? "-125" : "-1021"},
                               {"lift", is_float ? 149 : 1074}});
}

/// Neighbouring lanes that search for points in ascending order, as in resampling, look at one
/// element in the first steps and at near ones in the last. A gather is no quicker for that.
inline constexpr const char* avx512_gather_near =
    R"(CLFOLD_INLINE float16 gather_near(__global const float* array, const int16 at) {
#if defined(__AVX512F__) && __has_builtin(__builtin_ia32_vpermi2varps512)
  typedef float Reals __attribute__((vector_size(64)));
  typedef int Places __attribute__((vector_size(64)));
  const uint span = at.sf - at.s0;
  const Places offsets = __builtin_astype(at - at.s0, Places), none = __builtin_astype((int16)(0), Places);
  if (__builtin_ia32_cmpd512_mask(offsets, none, 4, -1) == 0) return array[at.s0];
  if (span < 32 && __builtin_ia32_ucmpd512_mask(offsets, __builtin_astype((uint16)(span), Places), 6, -1) == 0) {
    const uint inside = ~0u >> (31 - span);
    const float* first = (const float*)(size_t)(array + at.s0);
    const Reals low = __builtin_ia32_loadups512_mask(first, __builtin_astype(none, Reals), inside);
    const Reals high = __builtin_ia32_loadups512_mask(first + 16, __builtin_astype(none, Reals), inside >> 16);
    return __builtin_astype(__builtin_ia32_vpermi2varps512(low, offsets, high), float16);
  }
#endif
  return (float16)(array[at.s0], array[at.s1], array[at.s2], array[at.s3], array[at.s4], array[at.s5],
      array[at.s6], array[at.s7], array[at.s8], array[at.s9], array[at.sa], array[at.sb], array[at.sc],
      array[at.sd], array[at.se], array[at.sf]);
}

)";

/// Whether a gather is the probe of a binary search among floats.
inline bool is_search_probe(const Graph& graph, NodeId id) {
  const Node& gather = graph[id];
  return gather.type == Type::f32 && graph[gather.a].type == Type::i32 &&
         index_of(id) + 1 < graph.nodes.size() && graph[id + 1].code == Code::less &&
         graph[id + 1].b == id;
}

/// The body of a function that returns a `vector` of `width`, which is 16 or 32.
inline std::string avx512_or(const Function& function, const std::string& vector, int width,
                             const std::string& portable) {
  const auto half = [&](const char* member) {
    return fill(function.avx512, {{"half", member}, {"type", name_of(function.graph[0].type)}});
  };
  return cat(
      {if_avx512, "  return ",
       width == 16 ? half("") : cat({"(", vector, "){", half(".lo"), ", ", half(".hi"), "}"}),
       ";\n#else\n", portable, "#endif\n"});
}

CLFOLD_END
