// The OpenCL C that both shapes of a Gram job share. shape.hpp explains its arithmetic.
#pragma once

#include <cstddef>
#include <string_view>

#include "clfold/codegen/program_writer.hpp"
#include "clfold/jobs/gram/shape.hpp"

CLFOLD_BEGIN_COLD

/// A shape defines `STAGE`, the address space of a block's elements, `AT(field, k)`, the place of
/// one, and `EIGHT(from)`, which reads a field of 8 elements from such a place on.
inline constexpr const char* gram_text = R"(#define BLOCK $block  // Elements.
#define COLUMNS $columns
#define FIELDS (COLUMNS + 1)  // The last says whether the element counts.
#define TILE $side  // Columns on each side of the products that are summed together.
#define COUNT $count  // Its place among the sums. Products lie before it, and peaks after it.
#define SUMS $sums
#define DOUBLES $doubles  // In a set of sums.
#define UNROLLED _Pragma("unroll") for

CLFOLD_INLINE double fold_lanes(const double8 lanes) {
  const double4 four = lanes.lo + lanes.hi;
  const double2 two = four.lo + four.hi;
  return two.x + two.y;
}

#define GREATER(a, b) ((a) > (b) ? (a) : (b))

CLFOLD_INLINE double greatest_lane(const double8 lanes) {
  const double4 four = GREATER(lanes.lo, lanes.hi);
  const double2 two = GREATER(four.lo, four.hi);
  return GREATER(two.x, two.y);
}

CLFOLD_INLINE double binade(const double peak) { return as_double(as_ulong(peak) & 0x7FF0000000000000ul); }

// A sum has a high and a low part.
typedef struct {
  double high, low;
} Sum;

CLFOLD_INLINE Sum exact_sum(const double a, const double b) {
  const double sum = a + b, of_b = sum - a;
  return (Sum){sum, (a - (sum - of_b)) + (b - of_b)};
}

CLFOLD_INLINE Sum add_sums(const Sum a, const Sum b) {
#if $twofold
  const Sum highs = exact_sum(a.high, b.high);
  const double low = highs.low + (a.low + b.low), high = highs.high + low;
  return (Sum){high, low - (high - highs.high)};
#else
  return (Sum){a.high + b.high, 0};
#endif
}

CLFOLD_INLINE Sum load_sum(__global const double* sums, const uint i) {
  return (Sum){sums[i], $twofold ? sums[SUMS + i] : 0};
}

CLFOLD_INLINE void store_sum(__global double* sums, const uint i, const Sum sum) {
  sums[i] = sum.high;
  if ($twofold) sums[SUMS + i] = sum.low;
}

// Sums the products of TILE columns from `i` on with as many from `j` on. Where the caller knows
// that those are the same, the compiler can drop half of the work.
CLFOLD_INLINE void sum_tile(STAGE const double* stage, $peaks const double* peaks, const uint i, const uint j,
    const bool is_diagonal, __global double* sums) {
  uint left[TILE], right[TILE];
  UNROLLED (uint k = 0; k < TILE; ++k) left[k] = min(i + k, COLUMNS - 1u), right[k] = min(j + k, COLUMNS - 1u);
  double bias[TILE * TILE];
  double8 high[TILE * TILE], low[TILE * TILE];
  UNROLLED (uint k = 0; k < TILE * TILE; ++k) {
    bias[k] = $twofold ? binade(peaks[left[k / TILE]]) * binade(peaks[right[k % TILE]]) * $bias : 0;
    high[k] = (double8)(bias[k]);
    low[k] = (double8)(0);
  }
  _Pragma("unroll 2") for (uint first = 0; first < BLOCK; first += 8) {
    double8 a[TILE], b[TILE];
    UNROLLED (uint k = 0; k < TILE; ++k) {
      a[k] = EIGHT(stage + AT(left[k], 0) + AT(0, first));
      b[k] = EIGHT(stage + AT(right[k], 0) + AT(0, first));
    }
    UNROLLED (uint k = 0; k < TILE * TILE; ++k) {
      const double8 next = fma(a[k / TILE], b[k % TILE], high[k]);
      if ($twofold) low[k] += fma(a[k / TILE], b[k % TILE], high[k] - next);
      high[k] = next;
    }
  }
  UNROLLED (uint k = 0; k < TILE * TILE; ++k) {
    const uint row = i + k / TILE, column = j + k % TILE;
    if (row >= COLUMNS || column > row || (is_diagonal && k % TILE > k / TILE)) continue;
#if $twofold
    const Sum sum = exact_sum(fold_lanes(high[k] - (double8)(bias[k])), fold_lanes(low[k]));
#else
    const Sum sum = {fold_lanes(high[k]), 0};
#endif
    store_sum(sums, row * (row + 1) / 2 + column, sum);
  }
}

// A stack has the sums of the subtrees that wait for a neighbour. Its bottom is the result.
CLFOLD_INLINE __global double* stack_level(__global double* out, __global double* stack, const uint level) {
  return level == 0 ? out : stack + (level - 1) * DOUBLES;
}

CLFOLD_INLINE void add_all(__global double* restrict left, __global const double* restrict right,
    const uint first, const uint step) {
  for (uint i = first; i < SUMS; i += step) store_sum(left, i, add_sums(load_sum(left, i), load_sum(right, i)));
}

// Joins the sums of a `block` to those that wait for it, or to all if it is the last.
CLFOLD_INLINE void push_block(__global double* out, __global double* stack, const uint block,
    const bool is_last, const uint first, const uint step) {
  const uint bottom = is_last ? 0 : popcount(block & (block + 1));
  for (uint level = popcount(block); level > bottom; --level)
    add_all(stack_level(out, stack, level - 1), stack_level(out, stack, level), first, step);
}

CLFOLD_INLINE void store_elements(__global double* out, STAGE const double* stage, const uint count,
    const uint first, const uint step) {
  for (uint i = first; i < count * FIELDS; i += step) out[i] = stage[AT(i % FIELDS, i / FIELDS)];
}

)";

/// `peaks` is the address space of a block's peaks.
inline void write_gram(ProgramWriter& program, const GramShape& shape, std::size_t tile,
                       std::string_view peaks) {
  program.add("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
  program.add(gram_text, {{"block", GramShape::block},
                          {"columns", shape.columns},
                          {"side", tile},
                          {"count", shape.count()},
                          {"sums", shape.sums()},
                          {"doubles", shape.bytes() / sizeof(double)},
                          {"twofold", shape.is_double ? 1 : 0},
                          {"bias", static_cast<int>(GramShape::bias)},
                          {"peaks", peaks}});
}

CLFOLD_END
