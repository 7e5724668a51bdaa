// The OpenCL C that adds floating numbers exactly.
//
// There is a bin for each 8 binades, which counts in the last place of the least of them, and is
// wide enough to put off all carries. A GPU adds every element to bins in local memory. A CPU holds
// a window of a few fixed-point levels in registers, just above its greatest element, and only full
// windows and what falls outside go to the bins.
#pragma once

#include <algorithm>
#include <bit>
#include <string>

#include "clfold/codegen/program_writer.hpp"
#include "clfold/op/superaccumulator.hpp"

namespace clfold::detail {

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
#define TEAM $team
#define MAY_ALIGN $aligns
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)
#define SIGN ((Word)1 << (8 * sizeof(Word) - 1))
#define HIDDEN ((Word)1 << FRACTION)
enum { PLUS_INFINITY = $plus, MINUS_INFINITY = $minus, PLUS_SIGN = $sign };

CLFOLD_INLINE Word lane_max(const Words v$width) {
$maxima  return v1;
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

inline constexpr const char* exact_cpu_store = R"(#define LEVELS $levels
#define LOWEST_ANCHOR (1 + (LEVELS - 1) * FRACTION)
#define ROUND 128  // Vectors that a window takes before its sums could overflow.

// Level l counts in units of the last place of the exponent `anchor - l * FRACTION`.
typedef struct {
  Words sums[LEVELS];
  uint anchor;
  uint misses;  // The last blocks that did not fit.
} Window;

#define OPEN_STORE if (begin + get_global_id(0) * ((ulong)vectors * WIDTH) >= end) return; \
  long store[COPIES * BINS] = {0}; \
  Window window = {{0}, LOWEST_ANCHOR, 0};
// With shared bins, a processor often guesses wrongly whether an add must wait for the one before.
#define COPIES $copies
#define LANE(store, k) (store + k % COPIES * BINS)
#define ADD_BLOCK(x, top) add_block(&window, store, x, top)
#define END_ROUND move_window(&window, store, LOWEST_ANCHOR)

CLFOLD_INLINE void deposit(long* store, const Signed value, const ulong bin) {
  store[bin] += sizeof value == 4 ? (long)value : (long)(uint)value;
  if (sizeof value == 8) store[bin + 4] += (long)value >> 32;
}

CLFOLD_INLINE long lane_sum(const Words sums) {
  const $longs v$width = convert_$longs(as_$signed(sums));
$sums  return v1;
}

CLFOLD_INLINE void move_window(Window* window, long* store, const uint anchor) {
  EACH(level, LEVELS) {
    const long sum = lane_sum(window->sums[level]);
    const uint exponent = window->anchor - level * FRACTION;
    EACH(k, 3) store[exponent / 8 + 3 * k] += (k < 2 ? sum >> 24 * k & 0xFFFFFF : sum >> 48) * (1 << exponent % 8);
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

// Where the data is too widely spread, the window is only tried now and then.
CLFOLD_INLINE void add_block(Window* window, long* store, Vector* x, const uint top) {
  if (top + 2 < TOP_EXPONENT - 1 && window->misses % 64 < 3) {
    // With 8 binades to spare, the window seldom has to move again.
    if (top + 2 > window->anchor) move_window(window, store, min(top + 10, TOP_EXPONENT - 2u));
    Words left = 0;
    EACH(u, UNROLL) {
      x[u] = absorb(window, x[u]);
      left |= AS_WORDS(x[u]);
    }
    if (lane_max(left & ~SIGN) == 0) {
      window->misses = 0;
      return;
    }
  }
  ++window->misses;
  EACH(u, UNROLL) SPILL(store, AS_WORDS(x[u]), WIDTH)
}

CLFOLD_INLINE void close_store(const long* store, const uint flags, __global uint* out) {
  for (uint bin = 0; bin < BINS; ++bin) {
    long value = 0;
    EACH(k, COPIES) value += LANE(store, k)[bin];
    publish(out, value, bin);
  }
  atomic_or(out + 2 * DIGITS, flags);
}

)";

inline constexpr const char* exact_gpu_store =
    R"(// With 32 copies of each bin, neighbours never wait for each other. The flags come last.
#define COPIES $copies
#define ROUND 0x40000000
#define OPEN_STORE __local int store[(BINS + 1) * COPIES]; \
  for (uint k = get_local_id(0); k < (BINS + 1) * COPIES; k += get_local_size(0)) store[k] = 0; \
  barrier(CLK_LOCAL_MEM_FENCE);
#define LANE(store, k) store
#define ADD_BLOCK(x, top) EACH(u, UNROLL) SPILL(store, AS_WORDS(x[u]), WIDTH)
#define END_ROUND

// In parts of 16 bits, so that a copy has room for 2^15 elements.
CLFOLD_INLINE void deposit(__local int* store, const Signed value, const uint bin) {
  __local int* own = store + bin * COPIES + (uint)get_local_id(0) % COPIES;
  EACH(k, sizeof value / 2) {
    const int part = (int)(value >> 16 * k);
    atomic_add(own + 2 * k * COPIES, k + 1 < sizeof value / 2 ? part & 0xFFFF : part);
  }
}

CLFOLD_INLINE void close_store(__local int* store, const uint flags, __global uint* out) {
  const uint item = get_local_id(0);
  if (flags != 0) atomic_or(store + BINS * COPIES, flags);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint bin = item; bin < BINS; bin += get_local_size(0)) {
    long value = 0;
    for (uint k = 0; k < COPIES; ++k) value += store[bin * COPIES + (k + item) % COPIES];
    publish(out, value, bin);
  }
  if (item == 0) atomic_or(out + 2 * DIGITS, store[BINS * COPIES]);
}

)";

inline constexpr const char* exact_kernel = R"(#define ELEMENT(at, access) LOAD_TILE(at, access).f0

// Each work-item takes `vectors` vectors, a multiple of UNROLL, interleaved with those of its TEAM.
__kernel void exact_sum(INPUTS, __global uint* out, const uint vectors, const int aligned) {
  OPEN_INPUTS
  OPEN_STORE
  const uint member = get_global_id(0) % TEAM, stride = TEAM * WIDTH;
  ulong at = begin + ((ulong)(get_global_id(0) - member) * vectors + member) * WIDTH;
  const ulong stop = min(end, at + (ulong)vectors * stride);
  TAKE_TILES_UNTIL(stop)
  Words signs = SIGN;
  uint flags = 0;
  while (at + (UNROLL - 1) * stride + WIDTH <= stop) {
    for (uint taken = 0; taken < ROUND && at + (UNROLL - 1) * stride + WIDTH <= stop;
         taken += UNROLL, at += UNROLL * stride) {
      Vector x[UNROLL];
      if (MAY_ALIGN && aligned) EACH(u, UNROLL) x[u] = ELEMENT(at + u * stride, ALIGNED);
      else EACH(u, UNROLL) x[u] = ELEMENT(at + u * stride, UNALIGNED);
      Words sizes = 0;
      EACH(u, UNROLL) {
        signs &= AS_WORDS(x[u]);
        sizes = max(sizes, AS_WORDS(x[u]) & ~SIGN);
      }
      const uint top = lane_max(sizes) >> FRACTION;
      if (top == TOP_EXPONENT) EACH(u, UNROLL) flags |= flags_of(AS_WORDS(x[u]), WIDTH);
      else ADD_BLOCK(x, top);
    }
    END_ROUND;
  }
  for (; at < stop; at += stride) {
    const Words bits = AS_WORDS(ELEMENT(at, EDGE));
    const uint count = min(stop - at, (ulong)WIDTH);
    flags |= flags_of(bits, count);
    SPILL(store, bits, count)
  }
  if (lane_max(~signs & SIGN) != 0) flags |= PLUS_SIGN;
  close_store(store, flags, out);
}
)";

template <Real T>
inline constexpr std::uint64_t exact_bins = Superaccumulator<T>::top_exponent / 8 + 7;

/// Of each bin, for a group on a GPU. 0 if the local memory holds none.
template <Real T>
std::uint64_t exact_copies(std::uint64_t local_memory) {
  return std::bit_floor(std::min<std::uint64_t>(local_memory / (4 * exact_bins<T> + 32), 32));
}

/// Writes the kernel `exact_sum`. The layout is at most 16 wide.
template <Real T>
void write_exact_sum(ProgramWriter& program, std::uint64_t local_memory) {
  using Sum = Superaccumulator<T>;
  const Layout& layout = program.layout();
  const Type word = type_of<Bits<T>>;
  const Type signed_word = integer_type(sizeof(T), true);
  program.add(
      exact_definitions,
      {{"vector", program.vector(type_of<T>)},
       {"word", name_of(word)},
       {"words", program.vector(word)},
       {"signed", name_of(signed_word)},
       {"scalar", name_of(type_of<T>)},
       {"fraction", Sum::fraction_bits},
       {"top", Sum::top_exponent},
       {"digits", Sum::size},
       {"bins", exact_bins<T>},
       {"unroll", layout.unroll},
       {"team", layout.gpu ? "(uint)get_local_size(0)" : "1"},
       {"aligns",
        layout.gpu && layout.width > 1 && widest_load(program.map()) != 0 ? "true" : "false"},
       {"plus", Sum::saw_plus_infinity},
       {"minus", Sum::saw_minus_infinity},
       {"sign", Sum::saw_plus_sign},
       {"width", layout.width},
       {"maxima", fold_by_halves(word, program.width(),
                                 "  const $type v$half = max(v$whole.lo, v$whole.hi);\n")}});
  if (layout.gpu) {
    program.add(exact_gpu_store, {{"copies", exact_copies<T>(local_memory)}});
  } else {
    program.add(exact_cpu_store,
                {{"levels", layout.levels},
                 {"copies", layout.dialect == Dialect::cpu
                                ? std::min<std::uint32_t>(layout.width, 64 / sizeof(T))
                                : 1},
                 {"width", layout.width},
                 {"longs", program.vector(Type::i64)},
                 {"signed", program.vector(signed_word)},
                 {"sums", fold_by_halves(Type::i64, program.width(),
                                         "  const $type v$half = v$whole.lo + v$whole.hi;\n")}});
  }
  program.add(exact_kernel);
}

}  // namespace clfold::detail
