// The OpenCL C of one pass of a radix sort, by 8 bits.
//
// Each block of keys counts its digits, `add_counts` sums those from block to block, and each block
// moves its keys. The first pass turns keys into ranks, which are unsigned and sort alike, and the
// last turns them back. So no group waits for another. Where rows are sorted, each has its own
// blocks.
#pragma once

#include <cstdint>
#include <string>

#include "clfold/core/fill.hpp"
#include "clfold/jobs/build.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* sort_key_text = R"(typedef $key Key;
#define SIGN ((Key)1 << (8 * sizeof(Key) - 1))
#define INFINITE $infinity  // The bits of infinity, or 0 for an integer.
#define SIGNED $signed

// Every NaN comes last. `flip` reverses the order of the rest.
CLFOLD_INLINE Key rank_of(const Key key, const Key flip) {
  if (INFINITE == 0) return key ^ (SIGNED ? SIGN : 0) ^ flip;
  return (key & ~SIGN) > INFINITE ? ~(Key)0 : key ^ (key & SIGN ? ~(Key)0 : SIGN) ^ flip;
}

CLFOLD_INLINE Key key_of(const Key rank, const Key flip) {
  if (INFINITE == 0) return rank_of(rank, flip);
  return rank == ~(Key)0 ? INFINITE | INFINITE >> 1 : rank ^ flip ^ ((rank ^ flip) & SIGN ? SIGN : ~(Key)0);
}

)";

/// The program of these `kernels`, which may use `Key`, `rank_of` and `key_of`.
inline ProgramText sort_program(const Device& device, Type key, const std::string& kernels) {
  require_int64(device);
  const Type bits = integer_type(size_of(key), false);
  const char* infinity = key == Type::f32   ? "0x7F800000u"
                         : key == Type::f64 ? "0x7FF0000000000000ul"
                                            : "0";
  const std::string keys = fill(
      sort_key_text,
      {{"key", name_of(bits)}, {"infinity", infinity}, {"signed", is_signed_integer(key) ? 1 : 0}});
  return {preamble(false) + pruned(keys + kernels),
          type_defines(bits, 1) + device_options(device.info())};
}

inline constexpr const char* radix_text = R"(typedef $value Value;
typedef $widest Widest;
#define HAS_VALUES $values

// Ranks count from `low`, so that the upper digits of a narrow range need no pass.
#define RANK(key) (is_first ? (Key)(rank_of(key, flip) - low) : (key))
#define DIGIT(rank) (uint)((rank) >> shift & 255)
#define RESULT(rank) (is_last ? key_of((rank) + low, flip) : (rank))
// With `numbers`, the values are the keys' positions in their row.
#define VALUE(at) (numbers ? (Value)(within + (at)) : values[at])

// `starts` has for each block and digit the keys in earlier blocks, and then the totals. Each row has its own.
__kernel void add_counts(__global const uint* restrict counts, const uint blocks, const ulong rows,
    __global ulong* restrict starts) {
  const ulong row = get_global_id(0) / 256;
  const uint digit = get_global_id(0) % 256;
  if (row >= rows) return;
  counts += row * blocks * 256, starts += row * (blocks + 1) * 256;
  ulong sum = 0;
  _Pragma("unroll 16") for (uint block = 0; block < blocks; ++block) {
    starts[block * 256 + digit] = sum;
    sum += counts[block * 256 + digit];
  }
  starts[blocks * 256 + digit] = sum;
}

)";

/// Fills the text of a shape's `count_digits` and `move_keys`. Both start with the parameters
/// `$pass` and the statements `$open`, and `move_keys` has the further parameters `$move`.
/// A row has `size` keys in so many `blocks`.
inline std::string fill_sort_kernels(const char* text, Holes holes) {
  return fill(
      text, holes,
      {{"pass",
        R"(__global const Key* restrict in, const ulong in_offset, const ulong size, const ulong span,
    const uint blocks, const uint shift, const uint is_first, const Key flip, const Key low)"},
       {"open",
        "const uint row = (uint)get_group_id(0) / blocks, block = (uint)get_group_id(0) % blocks;\n"
        "const ulong within = block * span, first = row * size + within;\n"
        "const uint count = min(size - within, span);\n"
        "in += in_offset + first;"},
       {"move",
        R"(__global const ulong* starts, const uint is_last, __global Key* restrict out, const ulong out_offset,
    __global const Value* restrict values, const ulong values_offset, const uint numbers,
    __global Value* restrict moved, const ulong moved_offset)"}});
}

/// How a shape divides the keys into blocks, each of which is for one group.
struct SortGrid {
  std::size_t group_size;
  std::uint64_t grain;           // A block has a multiple of so many keys.
  std::uint64_t items_per_unit;  // That keep it busy.
};

CLFOLD_END
