// The OpenCL C that adds floating numbers exactly.
//
// A work-item holds a window of a few fixed-point levels in registers, placed just above its
// greatest element. Only full windows, and bits that fall outside, go to a superaccumulator.
#pragma once

#include <bit>
#include <string>

#include "clfold/engine/element_text.hpp"
#include "clfold/op/superaccumulator.hpp"

namespace clfold::detail {

/// In memory, a sum is its positive and its negative part, digit by digit, and then the flags.
/// Keeping the parts apart keeps carries short, and 32-bit atomics are quick on every device.
inline constexpr const char* exact_atomic_add =
    R"(CLFOLD_INLINE void add_$0(volatile __$0 uint* sum, const uint stride, const long value,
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
#define COPIES $0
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

#define ELEMENT(at, access) element((at) & ~255ul, (at) & 224, (at) & 31, access, ARGUMENTS).f0

// Each work-item takes `vectors` vectors, a multiple of UNROLL, interleaved with those of its TEAM.
__kernel void exact_sum(INPUTS, __global uint* out, const uint vectors, const int aligned) {
  OPEN_INPUTS
  OPEN_STORE
  const uint member = get_global_id(0) % TEAM, stride = TEAM * WIDTH;
  ulong at = begin + ((ulong)(get_global_id(0) - member) * vectors + member) * WIDTH;
  const ulong stop = min(end, at + (ulong)vectors * stride);
  Window window = {{0}, LOWEST_ANCHOR};
  Words signs = SIGN;
  uint flags = 0;
  while (at + (UNROLL - 1) * stride + WIDTH <= stop) {
    for (uint taken = 0; taken < ROUND && at + (UNROLL - 1) * stride + WIDTH <= stop;
         taken += UNROLL, at += UNROLL * stride) {
      Vector x[UNROLL];
      $0EACH(u, UNROLL) x[u] = ELEMENT(at + u * stride, UNALIGNED);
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

/// Statements that fold the vector `v<width>` of `type` by halves, and return the result.
CLFOLD_COLD inline std::string fold_by_halves(Type type, int width, const char* combination) {
  std::string text;
  for (; width > 1; width /= 2) {
    text += fill("  const $0 v$1 = $2;\n",
                 {vector_name(type, width / 2), width / 2, fill(combination, {width})});
  }
  return text += "  return v1;\n";
}

/// The kernel `exact_sum`. The layout is at most 16 wide.
template <Real T>
CLFOLD_COLD ProgramText exact_text(const Job& job, const Layout& layout, const Device& device) {
  using Sum = Superaccumulator<T>;
  const bool gpu = layout.gpu != 0;
  ProgramWriter program(job, layout);
  const Type word = type_of<Bits<T>>;
  program.add(R"(typedef $0 Vector;
typedef $1 Word;
typedef $2 Words;
#define AS_NUMBER as_$3
#define AS_WORDS as_$2
#define FRACTION $4
#define TOP_EXPONENT $5
#define DIGITS $6
#define LEVELS $7
#define UNROLL $8
#define TEAM $9
)",
              {program.vector(job.type), name_of(word), program.vector(word), name_of(job.type),
               Sum::fraction_bits, Sum::top_exponent, Sum::size, layout.levels, layout.unroll,
               gpu ? "(uint)get_local_size(0)" : "1"});
  program.add("enum { PLUS_INFINITY = $0, MINUS_INFINITY = $1, PLUS_SIGN = $2 };\n\n",
              {Sum::saw_plus_infinity, Sum::saw_minus_infinity, Sum::saw_plus_sign});
  program.add("CLFOLD_INLINE Word lane_max(const Words v$0) {\n$1}\n\n",
              {layout.width, fold_by_halves(word, layout.width, "max(v$0.lo, v$0.hi)")});
  program.add(
      "CLFOLD_INLINE long lane_sum(const Words sums) {\n  const $0 v$1 = convert_$0(as_$2(sums));\n"
      "$3}\n\n",
      {program.vector(Type::i64), layout.width, program.vector(integer_type(sizeof(T), true)),
       fold_by_halves(Type::i64, layout.width, "v$0.lo + v$0.hi")});
  program.add(exact_atomic_add, {"global"});
  if (gpu) program.add(exact_atomic_add, {"local"});
  const std::uint64_t fitting = device.info().local_memory / (4 * (2 * Sum::size + 1) + 16);
  program.add(gpu ? exact_gpu_store : exact_cpu_store,
              {std::bit_floor(smaller(larger(fitting, 1), 8))});
  program.add(exact_kernel,
              {gpu && layout.width > 1 && widest_load(job.map) != 0
                   ? "if (aligned) EACH(u, UNROLL) x[u] = ELEMENT(at + u * stride, ALIGNED);\n"
                     "      else "
                   : ""});
  return program.finish(device);
}

}  // namespace clfold::detail
