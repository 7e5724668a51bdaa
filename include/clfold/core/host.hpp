// What the host's processor can be asked to do.
#pragma once

#include <cfenv>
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

// The same for AVX-512. It would lengthen every header-only file's compilation, so only the
// compiled library has it.
#if defined(CLFOLD_COMPILED) && defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
#ifdef __clang__
#define CLFOLD_WIDEST                                                    \
  [[gnu::target("avx512f,avx512dq,avx512vl,avx512bw,fma"), gnu::flatten, \
    clang::min_vector_width(512)]]
#else
#define CLFOLD_WIDEST \
  [[gnu::target("avx512f,avx512dq,avx512vl,avx512bw,fma,prefer-vector-width=512"), gnu::flatten]]
#endif
#endif

namespace clfold::detail {

inline bool has_wide_vectors() { return CLFOLD_HAS_WIDE; }
#undef CLFOLD_HAS_WIDE

#ifdef CLFOLD_WIDEST
inline bool has_widest_vectors() {
  // NOLINTBEGIN(readability-implicit-bool-conversion): GCC gives an int, and Clang a bool.
  return __builtin_cpu_supports("avx512dq") != 0 && __builtin_cpu_supports("avx512vl") != 0 &&
         __builtin_cpu_supports("avx512bw") != 0;
  // NOLINTEND(readability-implicit-bool-conversion)
}
#endif

/// For a turn of a loop that waits for another thread.
inline void pause_processor() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");  // NOLINT(hicpp-no-assembler)
#endif
}

/// Keeps this thread's later reads behind its earlier writes. GCC refuses `atomic_thread_fence`
/// under its thread sanitizer.
inline void full_fence() { __sync_synchronize(); }

/// Whether the compiler reassociates floating operations, as -ffast-math lets it. Clang has no
/// macro for that. An optimised build knows the answer at compile time.
inline bool compiler_reassociates(float one = 1) { return (one + 0x1p30F) - 0x1p30F == one; }

/// Whether the host's loops, as they were compiled, round each operation once and in order.
inline bool host_keeps_order() {
#if defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ > 0
  return false;
#else
  return !compiler_reassociates();
#endif
}

/// Whether this thread rounds to the nearest, keeps denormals and traps nothing. A library that was
/// built with -ffast-math can change that for the whole process.
inline bool has_default_arithmetic() {
#ifdef __x86_64__
  constexpr unsigned modes = 0xFFC0;
  constexpr unsigned all_masked = 0x1F80;
  return (__builtin_ia32_stmxcsr() & modes) == all_masked;
#else
  const volatile float tiny = std::numeric_limits<float>::denorm_min();
  const volatile float one = 1;
  return tiny + tiny > 0 && one + 0x1p-30F == 1 && one - 0x1p-30F == 1;
#endif
}

/// Gives the thread that arithmetic for as long as it lives.
class DefaultArithmetic {
 public:
  DefaultArithmetic() : is_changed_(!has_default_arithmetic() && std::fegetenv(&before_) == 0) {
    if (is_changed_) std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() {
    if (is_changed_) std::fesetenv(&before_);
  }

 private:
  std::fenv_t before_{};
  bool is_changed_;
};

/// How many times slower the host's loops are than with an optimising compiler.
#if defined(__GNUC__) && !defined(__OPTIMIZE__)
inline constexpr double host_handicap = 30;
#else
inline constexpr double host_handicap = 1;
#endif

}  // namespace clfold::detail
