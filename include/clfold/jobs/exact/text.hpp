// The OpenCL C that adds floating numbers exactly.
//
// A work-item holds a window of a few fixed-point levels in registers, placed just above its
// greatest element. Only full windows, and bits that fall outside, go to a superaccumulator.
#pragma once

#include <bit>
#include <string>

#include "clfold/codegen/program_writer.hpp"
#include "clfold/op/superaccumulator.hpp"

namespace clfold::detail {

/// In memory, a sum is its positive and its negative part, digit by digit, and then the flags.
/// Keeping the parts apart keeps carries short, and 32-bit atomics are quick on every device.
inline constexpr const char* exact_atomic_add =
    R"(CLFOLD_INLINE void add_$space(volatile __$space uint* sum, const uint stride, const long value,
    const uint position) {
  const ulong magnitude = value < 0 ? -value : value;
  uint word = (uint)magnitude << position % 32;
  ulong rest = magnitude >> (32 - position % 32);
  for (uint at = position / 32 * 2 + (value < 0); word != 0 || rest != 0; at += 2) {
    if (word != 0) rest += atomic_add(sum + at * stride, word) > ~word;
    word = (uint)rest;
    rest >>= 32;
  }
}

)";

inline constexpr const char* exact_cpu_store =
    R"(// Each work-item has its own digits, wide enough to put off all carries.
#define STORE long*
#define OPEN_STORE if (begin + get_global_id(0) * ((ulong)vectors * WIDTH) >= end) return; \
  long store[DIGITS] = {0};

CLFOLD_INLINE void deposit(STORE store, const long value, const uint position) {
  const long rest = value >> (32 - position % 32);
  store[position / 32] += (uint)value << position % 32;
  store[position / 32 + 1] += (uint)rest;
  store[position / 32 + 2] += rest >> 32;
}

CLFOLD_INLINE void close_store(STORE store, const uint flags, __global uint* out) {
  for (uint digit = 0; digit < DIGITS; ++digit) add_global(out, 1, store[digit], 32 * digit);
  atomic_or(out + 2 * DIGITS, flags);
}

)";

inline constexpr const char* exact_gpu_store =
    R"(// A group shares a few interleaved sums, so that neighbours seldom wait for each other.
#define COPIES $copies
#define STORE __local uint*
#define OPEN_STORE __local uint store[(2 * DIGITS + 1) * COPIES]; \
  for (uint k = get_local_id(0); k < (2 * DIGITS + 1) * COPIES; k += get_local_size(0)) store[k] = 0; \
  barrier(CLK_LOCAL_MEM_FENCE);

CLFOLD_INLINE void deposit(STORE store, const long value, const uint position) {
  add_local(store + get_local_id(0) % COPIES, COPIES, value, position);
}

CLFOLD_INLINE void close_store(STORE store, const uint flags, __global uint* out) {
  atomic_or(store + 2 * DIGITS * COPIES + get_local_id(0) % COPIES, flags);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint digit = get_local_id(0); digit < DIGITS; digit += get_local_size(0)) {
    long value = 0;
    for (uint k = 0; k < COPIES; ++k) {
      value += (long)store[2 * digit * COPIES + k] - store[(2 * digit + 1) * COPIES + k];
    }
    add_global(out, 1, value, 32 * digit);
  }
  if (get_local_id(0) == 0) {
    uint all_flags = 0;
    for (uint k = 0; k < COPIES; ++k) all_flags |= store[2 * DIGITS * COPIES + k];
    atomic_or(out + 2 * DIGITS, all_flags);
  }
}

)";

inline constexpr const char* exact_kernel =
    R"(#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)
#define SIGN ((Word)1 << (8 * sizeof(Word) - 1))
#define LOWEST_ANCHOR (1 + (LEVELS - 1) * FRACTION)
#define ROUND 128  // Vectors that a window takes before its sums could overflow.

// Level l counts in units of the last place of the exponent `anchor - l * FRACTION`.
typedef struct {
  Words sums[LEVELS];
  uint anchor;
} Window;

// Adds the first `count` lanes one by one, and returns their flags.
CLFOLD_INLINE uint spill(STORE store, const Words bits, const uint count) {
  const union { Words whole; Word lane[WIDTH]; } lanes = {bits};
  uint flags = 0;
  _Pragma("unroll 1") for (uint k = 0; k < count; ++k) {
    const Word magnitude = lanes.lane[k] & ~SIGN;
    const bool negative = lanes.lane[k] != magnitude;
    const uint exponent = magnitude >> FRACTION, position = max(exponent, 1u) - 1;
    const long value = magnitude - ((Word)position << FRACTION);
    if (exponent != TOP_EXPONENT) deposit(store, negative ? -value : value, position);
    else if (value != 1L << FRACTION) flags |= PLUS_INFINITY | MINUS_INFINITY;
    else flags |= negative ? MINUS_INFINITY : PLUS_INFINITY;
    flags |= negative ? 0 : PLUS_SIGN;
  }
  return flags;
}

CLFOLD_INLINE void move_window(Window* window, STORE store, const uint anchor) {
  EACH(level, LEVELS) {
    deposit(store, lane_sum(window->sums[level]), window->anchor - level * FRACTION - 1);
    window->sums[level] = 0;
  }
  window->anchor = anchor;
}

// Adding 1.5 times a power of two rounds x to that level's unit. The bits of the result then count
// the units, and what was rounded away goes on to the next level.
CLFOLD_INLINE Vector absorb(Window* window, Vector x) {
  EACH(level, LEVELS) {
    const Word pivot = (Word)(2 * (window->anchor - level * FRACTION) + 1) << (FRACTION - 1);
    const Vector shifted = x + AS_NUMBER(pivot);
    window->sums[level] += AS_WORDS(shifted) - pivot;
    x -= shifted - AS_NUMBER(pivot);
  }
  return x;
}

CLFOLD_INLINE uint add_block(Window* window, STORE store, Vector* x) {
  Words sizes = 0;
  EACH(u, UNROLL) sizes = max(sizes, AS_WORDS(x[u]) & ~SIGN);
  const uint needed = (uint)(lane_max(sizes) >> FRACTION) + 2;
  if (needed < TOP_EXPONENT - 1) {
    // With 8 binades to spare, the window seldom has to move again.
    if (needed > window->anchor) move_window(window, store, min(needed + 8, TOP_EXPONENT - 2u));
    Words left = 0;
    EACH(u, UNROLL) {
      x[u] = absorb(window, x[u]);
      left |= AS_WORDS(x[u]);
    }
    if (lane_max(left & ~SIGN) == 0) return 0;
  }
  uint flags = 0;
  EACH(u, UNROLL) flags |= spill(store, AS_WORDS(x[u]), WIDTH);
  return flags & ~PLUS_SIGN;
}

#define ELEMENT(at, access) LOAD_TILE(at, access).f0

// Each work-item takes `vectors` vectors, a multiple of UNROLL, interleaved with those of its TEAM.
__kernel void exact_sum(INPUTS, __global uint* out, const uint vectors, const int aligned) {
  OPEN_INPUTS
  OPEN_STORE
  const uint member = get_global_id(0) % TEAM, stride = TEAM * WIDTH;
  ulong at = begin + ((ulong)(get_global_id(0) - member) * vectors + member) * WIDTH;
  const ulong stop = min(end, at + (ulong)vectors * stride);
  TAKE_TILES_UNTIL(stop)
  Window window = {{0}, LOWEST_ANCHOR};
  Words signs = SIGN;
  uint flags = 0;
  while (at + (UNROLL - 1) * stride + WIDTH <= stop) {
    for (uint taken = 0; taken < ROUND && at + (UNROLL - 1) * stride + WIDTH <= stop;
         taken += UNROLL, at += UNROLL * stride) {
      Vector x[UNROLL];
      if (MAY_ALIGN && aligned) EACH(u, UNROLL) x[u] = ELEMENT(at + u * stride, ALIGNED);
      else EACH(u, UNROLL) x[u] = ELEMENT(at + u * stride, UNALIGNED);
      EACH(u, UNROLL) signs &= AS_WORDS(x[u]);
      flags |= add_block(&window, store, x);
    }
    move_window(&window, store, LOWEST_ANCHOR);
  }
  for (; at < stop; at += stride) {
    flags |= spill(store, AS_WORDS(ELEMENT(at, EDGE)), (uint)min(stop - at, (ulong)WIDTH));
  }
  if (lane_max(~signs & SIGN) != 0) flags |= PLUS_SIGN;
  close_store(store, flags, out);
}
)";

inline constexpr const char* exact_definitions = R"(typedef $vector Vector;
typedef $word Word;
typedef $words Words;
#define AS_NUMBER as_$scalar
#define AS_WORDS as_$words
#define FRACTION $fraction
#define TOP_EXPONENT $top
#define DIGITS $digits
#define LEVELS $levels
#define UNROLL $unroll
#define TEAM $team
#define MAY_ALIGN $aligns
enum { PLUS_INFINITY = $plus, MINUS_INFINITY = $minus, PLUS_SIGN = $sign };

CLFOLD_INLINE Word lane_max(const Words v$width) {
$maxima  return v1;
}

CLFOLD_INLINE long lane_sum(const Words sums) {
  const $longs v$width = convert_$longs(as_$signed(sums));
$sums  return v1;
}

)";

/// Writes the kernel `exact_sum`. The layout is at most 16 wide.
template <Real T>
CLFOLD_COLD void write_exact_sum(ProgramWriter& program, std::uint64_t local_memory) {
  using Sum = Superaccumulator<T>;
  const Layout& layout = program.layout();
  const Type word = type_of<Bits<T>>;
  program.add(
      exact_definitions,
      {{"vector", program.vector(type_of<T>)},
       {"word", name_of(word)},
       {"words", program.vector(word)},
       {"scalar", name_of(type_of<T>)},
       {"fraction", Sum::fraction_bits},
       {"top", Sum::top_exponent},
       {"digits", Sum::size},
       {"levels", layout.levels},
       {"unroll", layout.unroll},
       {"team", layout.gpu ? "(uint)get_local_size(0)" : "1"},
       {"aligns",
        layout.gpu && layout.width > 1 && widest_load(program.map()) != 0 ? "true" : "false"},
       {"plus", Sum::saw_plus_infinity},
       {"minus", Sum::saw_minus_infinity},
       {"sign", Sum::saw_plus_sign},
       {"width", layout.width},
       {"longs", program.vector(Type::i64)},
       {"signed", program.vector(integer_type(sizeof(T), true))},
       {"maxima", fold_by_halves(word, program.width(),
                                 "  const $type v$half = max(v$whole.lo, v$whole.hi);\n")},
       {"sums", fold_by_halves(Type::i64, program.width(),
                               "  const $type v$half = v$whole.lo + v$whole.hi;\n")}});
  program.add(exact_atomic_add, {{"space", "global"}});
  if (layout.gpu) {
    const std::uint64_t fitting = local_memory / (4 * (2 * Sum::size + 1) + 16);
    program.add(exact_atomic_add, {{"space", "local"}});
    program.add(exact_gpu_store, {{"copies", std::bit_floor(smaller(larger(fitting, 1), 8))}});
  } else {
    program.add(exact_cpu_store);
  }
  program.add(exact_kernel);
}

}  // namespace clfold::detail
