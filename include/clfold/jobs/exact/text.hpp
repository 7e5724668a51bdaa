// The OpenCL C that adds floating numbers exactly, in either shape.
//
// There is a bin for each 8 binades, which counts in the last place of the least of them, and is
// wide enough to put off all carries.
#pragma once

#include <cstdint>

#include "clfold/codegen/program_writer.hpp"
#include "clfold/op/superaccumulator.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* exact_definitions = R"(typedef $vector Vector;
typedef $word Word;
typedef $words Words;
typedef $signed Signed;
#define AS_NUMBER as_$scalar
#define AS_WORDS as_$words
#define FRACTION $fraction
#define TOP_EXPONENT $top
#define DIGITS $digits
#define BINS $bins
#define UNROLL $unroll
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)
#define SIGN ((Word)1 << (8 * sizeof(Word) - 1))
#define HIDDEN ((Word)1 << FRACTION)
enum { PLUS_INFINITY = $plus, MINUS_INFINITY = $minus, PLUS_SIGN = $sign };

CLFOLD_INLINE Word lane_max(const Words v$width) {
  $maxima
  return v1;
}

// In memory, a sum is its positive and its negative part, digit by digit, and then the flags.
// Keeping the parts apart keeps carries short, and 32-bit atomics are quick on every device.
CLFOLD_INLINE void publish(volatile __global uint* sum, const long value, const uint bin) {
  // Bin 0 counts in halves of the least denormal.
  const ulong magnitude = (ulong)(value < 0 ? -value : value) >> (bin == 0);
  const uint position = max(8 * bin, 1u) - 1;
  uint word = (uint)magnitude << position % 32;
  ulong rest = magnitude >> (32 - position % 32);
  for (uint at = position / 32 * 2 + (value < 0); word != 0 || rest != 0; at += 2) {
    if (word != 0) rest += atomic_add(sum + at, word) > ~word;
    word = (uint)rest;
    rest >>= 32;
  }
}

// What the bins cannot say about the first `count` lanes.
CLFOLD_INLINE uint flags_of(const Words bits, const uint count) {
  const union { Words whole; Word lane[WIDTH]; } lanes = {bits};
  uint flags = 0;
  EACH(k, WIDTH) if (k < count) {
    const Word size = lanes.lane[k] & ~SIGN, infinite = TOP_EXPONENT * HIDDEN;
    const bool negative = lanes.lane[k] != size;
    flags |= (negative ? 0 : PLUS_SIGN) | (size > infinite ? PLUS_INFINITY | MINUS_INFINITY
        : size < infinite ? 0 : negative ? MINUS_INFINITY : PLUS_INFINITY);
  }
  return flags;
}

// Adds the first `count` lanes to their bins. What an infinity or NaN adds is never used.
#define SPILL(store, bits, count) { \
  const Words twice = bits << 1, minus = -(bits >> (8 * sizeof(Word) - 1)); \
  const Words size = min(twice, (bits & (HIDDEN - 1)) | HIDDEN) << (bits >> FRACTION & 7); \
  const union { Words whole; Signed lane[WIDTH]; } values = {(size ^ minus) - minus}, bins = {twice >> (FRACTION + 4)}; \
  EACH(k, WIDTH) if (k < count) deposit(LANE(store, k), values.lane[k], bins.lane[k]); }

)";

/// A shape defines TEAM, ROUND, LANE, `deposit` and `close_store`, and gives the `ExactSteps`.
inline constexpr const char* exact_kernel =
    R"(// Each work-item takes `vectors` vectors, a multiple of UNROLL, interleaved with those of its TEAM.
__kernel void exact_sum($inputs, __global uint* out, const uint vectors, const int aligned) {
  $open
  $store
  const uint member = get_global_id(0) % TEAM, stride = TEAM * WIDTH;
  ulong at = begin + ((ulong)(get_global_id(0) - member) * vectors + member) * WIDTH;
  const ulong stop = min(end, at + (ulong)vectors * stride);
  $until(stop)
  Words signs = SIGN;
  uint flags = 0;
  while (at + (UNROLL - 1) * stride + WIDTH <= stop) {
    for (uint taken = 0; taken < ROUND && at + (UNROLL - 1) * stride + WIDTH <= stop;
         taken += UNROLL, at += UNROLL * stride) {
      Vector x[UNROLL];
      if ($aligns && aligned) EACH(u, UNROLL) x[u] = $tile(at + u * stride, ALIGNED).f0;
      else EACH(u, UNROLL) x[u] = $tile(at + u * stride, UNALIGNED).f0;
      Words sizes = 0;
      EACH(u, UNROLL) {
        signs &= AS_WORDS(x[u]);
        sizes = max(sizes, AS_WORDS(x[u]) & ~SIGN);
      }
      const uint top = lane_max(sizes) >> FRACTION;
      if (top == TOP_EXPONENT) EACH(u, UNROLL) flags |= flags_of(AS_WORDS(x[u]), WIDTH);
      else $block
    }
    $round
  }
  for (; at < stop; at += stride) {
    const Words bits = AS_WORDS($tile(at, EDGE).f0);
    const uint count = min(stop - at, (ulong)WIDTH);
    flags |= flags_of(bits, count);
    SPILL(store, bits, count)
  }
  if (lane_max(~signs & SIGN) != 0) flags |= PLUS_SIGN;
  close_store(store, flags, out);
}
)";

/// The kernel's statements that depend on the shape.
struct ExactSteps {
  const char* store;  // Declares and clears the bins.
  const char* block;  // Adds the vectors `x`, whose greatest exponent is `top`.
  const char* round;  // Follows each ROUND of vectors.
};

/// The bounds of a shape's launches.
struct ExactGrid {
  std::uint64_t items_per_unit;  // Enough to even out the load, and few enough to empty cheaply.
  std::uint64_t room;            // The elements that a group's bins can take.
  std::uint64_t group_size;
};

template <Real T>
inline constexpr std::uint64_t exact_bins = Superaccumulator<T>::top_exponent / 8 + 7;

/// The layout is at most 16 wide.
template <Real T>
void write_exact_definitions(ProgramWriter& program) {
  using Sum = Superaccumulator<T>;
  const Layout& layout = program.layout();
  const Type word = type_of<Bits<T>>;
  program.add(
      exact_definitions,
      {{"vector", program.vector(type_of<T>)},
       {"word", name_of(word)},
       {"words", program.vector(word)},
       {"signed", name_of(integer_type(sizeof(T), true))},
       {"scalar", name_of(type_of<T>)},
       {"fraction", Sum::fraction_bits},
       {"top", Sum::top_exponent},
       {"digits", Sum::size},
       {"bins", exact_bins<T>},
       {"unroll", layout.unroll},
       {"plus", Sum::saw_plus_infinity},
       {"minus", Sum::saw_minus_infinity},
       {"sign", Sum::saw_plus_sign},
       {"width", layout.width},
       {"maxima", fold_by_halves(word, program.width(),
                                 "  const $type v$half = max(v$whole.lo, v$whole.hi);\n")}});
}

CLFOLD_END
