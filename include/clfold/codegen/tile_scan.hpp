// The tile primitives that scan rows in the canonical order. They need those of tile_merge.hpp.
#pragma once

#include <string>

#include "clfold/codegen/tile_merge.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* scan_text =
    R"(#undef PARTS
#define PARTS (32 / WIDTH)  // A work-item scans whole rows.
#define EACH_PART _Pragma("unroll") for (uint part = 0; part < PARTS; ++part)

// One lane of a State.
typedef struct {
  $members
} Total;

CLFOLD_INLINE Total join(const Total a, const Total b) {
  Total state;
  $join
  return state;
}

CLFOLD_INLINE Total last_of(const State state) {
  Total total;
  $lasts
  return total;
}

CLFOLD_INLINE State in_all_lanes(const Total total) {
  State state;
  $spreads
  return state;
}

// Each run of `block` lanes takes the value of its lane number `from`.
CLFOLD_INLINE State pick_lanes(const State state, const uint block, const uint from) {
  State picked;
  _Pragma("unroll") for (uint k = 0; k < WIDTH; ++k) {
    $picks
  }
  return picked;
}

#define LAST_LANE(state) pick_lanes(state, WIDTH, WIDTH - 1)

// Scans by halves: the last value of each left half joins every value of its right half.
CLFOLD_INLINE void scan_row(State* row) {
  _Pragma("unroll") for (uint size = 1; size < 32; size *= 2) {
    EACH_PART {
      if (size < WIDTH) {
        const State joined = merge(pick_lanes(row[part], 2 * size, size - 1), row[part]);
        _Pragma("unroll") for (uint k = 0; k < WIDTH; ++k) {
          if ((k & size) == 0) continue;
          $takes
        }
      } else if (part * WIDTH & size) {
        row[part] = merge(LAST_LANE(row[(part * WIDTH & ~(size - 1)) / WIDTH - 1]), row[part]);
      }
    }
  }
}

// Turns row number `number` into its prefixes. `stack` has the totals of the rows before it, in every
// lane, and takes in this row's.
CLFOLD_INLINE void scan_next_row(State* row, State* stack, const uint number) {
  scan_row(row);
  const State total = LAST_LANE(row[PARTS - 1]);
  if (number != 0) {
    int level = 31 - clz(number);
    State base = stack[level];
    while (--level >= 0) {
      if (number >> level & 1) base = merge(base, stack[level]);
    }
    EACH_PART row[part] = merge(base, row[part]);
  }
  push(stack, &total, number, 0, LEVELS);
}

)";

/// Defines `Total`, `scan_row` and `scan_next_row`. The left operand of a merge is always the
/// earlier one.
inline void write_scan(ProgramWriter& program, const Graph& merge) {
  std::string members;
  std::string lasts;
  std::string spreads;
  std::string picks;
  std::string takes;
  for (std::size_t i = 0; i < program.fields(); ++i) {
    const Holes holes{{"type", name_of(program.field(i))}, {"field", i}};
    members += fill("  $type f$field;\n", holes);
    lasts += fill("  total.f$field = ((const $type*)&state.f$field)[WIDTH - 1];\n", holes);
    for (int half = 0; half < program.halves(); ++half) {
      append(spreads, {"  state.f", i, program.member(half), " = total.f", i, ";\n"});
    }
    picks += fill(
        "    (($type*)&picked.f$field)[k] = "
        "((const $type*)&state.f$field)[k / block * block + from];\n",
        holes);
    takes += fill(
        "          (($type*)&row[part].f$field)[k] = ((const $type*)&joined.f$field)[k];\n", holes);
  }
  program.add(scan_text, {{"members", members},
                          {"join", merge_body(program, merge, 1)},
                          {"lasts", lasts},
                          {"spreads", spreads},
                          {"picks", picks},
                          {"takes", takes}});
}

CLFOLD_END
