// An exact sum in the CPU's shape. A work-item holds a window of a few fixed-point levels in
// registers, just above its greatest element. Only full windows and what falls outside go to its
// bins.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/jobs/exact/text.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* exact_cpu_store = R"(#define LEVELS $levels
#define TEAM 1
#define LOWEST_ANCHOR (1 + (LEVELS - 1) * FRACTION)
#define ROUND 128  // Vectors that a window takes before its sums could overflow.

// Level l counts in units of the last place of the exponent `anchor - l * FRACTION`.
typedef struct {
  Words sums[LEVELS];
  uint anchor;
  uint misses;  // The last blocks that did not fit.
} Window;

// With shared bins, a processor often guesses wrongly whether an add must wait for the one before.
#define COPIES $copies
#define LANE(store, k) (store + k % COPIES * BINS)

CLFOLD_INLINE void deposit(long* store, const Signed value, const ulong bin) {
  store[bin] += sizeof value == 4 ? (long)value : (long)(uint)value;
  if (sizeof value == 8) store[bin + 4] += (long)value >> 32;
}

CLFOLD_INLINE long lane_sum(const Words sums) {
  const $longs v$width = convert_$longs(as_$signed(sums));
  $sums
  return v1;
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

inline ExactSteps write_cpu_exact_store(ProgramWriter& program, Type type) {
  const Layout& layout = program.layout();
  program.add(
      exact_cpu_store,
      // The window then takes whole floats from 59 binades, and whole doubles from 94.
      {{"levels", type == Type::f32 ? 4 : 3},
       {"copies", layout.dialect == Dialect::cpu ? std::min(layout.width, 64 / size_of(type)) : 1},
       {"width", layout.width},
       {"longs", program.vector(Type::i64)},
       {"signed", program.vector(integer_type(size_of(type), true))},
       {"sums", fold_by_halves(Type::i64, program.width(),
                               "  const $type v$half = v$whole.lo + v$whole.hi;\n")}});
  return {.store =
              "if (begin + get_global_id(0) * ((ulong)vectors * WIDTH) >= end) return;\n"
              "long store[COPIES * BINS] = {0};\n"
              "Window window = {{0}, LOWEST_ANCHOR, 0};",
          .block = "add_block(&window, store, x, top);",
          .round = "move_window(&window, store, LOWEST_ANCHOR);"};
}

/// The limit on a launch's elements keeps the bins from overflowing. They take up to 17 KB; see
/// `group_on_one_stack` in runtime/quirks.hpp.
inline constexpr ExactGrid cpu_exact_grid{
    .items_per_unit = 32, .room = std::uint64_t{1} << 40U, .group_size = 16};

CLFOLD_END
