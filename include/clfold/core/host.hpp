// What the host's processor can be asked to do.
#pragma once

#include <limits>

// Marks a function that may use the vectors of today's processors. It is called only where
// `has_wide_vectors`.
#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32) && !defined(__FMA__)
#define CLFOLD_WIDE [[gnu::target("avx2,fma"), gnu::flatten]]
#define CLFOLD_HAS_WIDE (__builtin_cpu_supports("avx2") != 0 && __builtin_cpu_supports("fma") != 0)
#else
#define CLFOLD_WIDE
#define CLFOLD_HAS_WIDE false
#endif

namespace clfold::detail {

inline bool has_wide_vectors() { return CLFOLD_HAS_WIDE; }
#undef CLFOLD_HAS_WIDE

/// Whether it has `rdtscp`, which also gives the number of the core. A virtual one may lack it.
inline bool host_tells_core() {
#if defined(__GNUC__) && defined(__x86_64__)
  // NOLINTBEGIN(misc-const-correctness, hicpp-no-assembler): <cpuid.h> would give users its macros.
  unsigned leaf = 0x80000001;
  unsigned features = 0;
  __asm__("cpuid" : "+a"(leaf), "=d"(features) : : "rbx", "rcx");
  // NOLINTEND(misc-const-correctness, hicpp-no-assembler)
  return (features >> 27U & 1U) != 0;
#else
  return false;
#endif
}

/// Whether the compiler reassociates floating operations, as -ffast-math lets it. Clang has no
/// macro for that. An optimised build knows the answer at compile time.
inline bool compiler_reassociates(float one = 1) { return (one + 0x1p30F) - 0x1p30F != 0; }

/// Whether the host's loops keep their order, and this thread rounds to the nearest and keeps
/// denormals. A library that was built with -ffast-math can change the latter for the whole
/// process.
inline bool host_keeps_promise() {
#if defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ > 0
  return false;
#else
  const volatile float tiny = std::numeric_limits<float>::denorm_min();
  const volatile float one = 1;
  return !compiler_reassociates() && tiny + tiny > 0 && one + 0x1p-30F == 1 && one - 0x1p-30F == 1;
#endif
}

/// How many times slower the host's loops are than with an optimising compiler.
#if defined(__GNUC__) && !defined(__OPTIMIZE__)
inline constexpr double host_handicap = 30;
#else
inline constexpr double host_handicap = 1;
#endif

}  // namespace clfold::detail
