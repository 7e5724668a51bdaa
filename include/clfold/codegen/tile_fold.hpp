// The tile primitives that fold rows in the canonical order. They need those of tile_merge.hpp.
#pragma once

#include <bit>
#include <string>

#include "clfold/codegen/tile_merge.hpp"

CLFOLD_BEGIN_COLD

/// A function like `element`, whose `parameters` hold its `end`.
struct Leaf {
  const char* name = "element";
  const char* parameters = "$parameters";
  const char* arguments = "$arguments";
  const char* end = "end";
};

inline constexpr const char* block_text =
    R"(CLFOLD_INLINE State $leaf_block(const ulong first, const uint lane, const int access,
    $parameters) {
  const ulong block = first & ~255ul;
  const uint row = $row;
  $rows
  return s0;
}

)";

/// See `hold_fault` in element_text.hpp.
inline constexpr const char* holding_text = R"(ulong2 first_fault = (ulong2)(ULONG_MAX, 0);
held_fault = &first_fault;
$rows
report_fault(first_fault.x != ULONG_MAX, faults, first_fault.x, (uint)first_fault.y);
)";

inline constexpr const char* blocks_text = R"(  for (; row + $unroll <= whole; row += $unroll) {
    for (uint part = 0; part < PARTS; ++part) {
      const ulong at = first + row * 32ul;
      State block;
      $aligned
      $block = $leaf_block(at, lane + part * WIDTH, UNALIGNED, $arguments);
      push(stack[part], &block, row, $level, LEVELS);
    }
  }
)";

/// A short line would spend most of its time on the rows that fill no block, waiting for each.
inline constexpr const char* leftovers_text = R"(  if (row < whole) {
    State rest[$count];
    _Pragma("unroll") for (uint k = 0; k < $count; ++k) {
      const ulong at = first + min(row + k, whole - 1) * 32ul;
      rest[k] = $leaf(at & ~255ul, at & 255, lane, UNALIGNED, $arguments);
    }
    _Pragma("unroll") for (uint k = 0; k < $count; ++k) {
      if (row + k < whole) push(stack[0], &rest[k], k, 0, $level);
    }
    row = whole;
  }
)";

inline constexpr const char* subtree_text =
    R"(CLFOLD_INLINE void $leaf_subtree(State* result, const ulong first, const uint rows, const uint lane,
    const int aligned, $parameters) {
  const ulong count = min($end - first, rows * 32ul);
  const uint whole = count / 32, rest = count % 32;
  State stack[PARTS][LEVELS];
  uint row = 0;
  $blocks
  for (; row < whole + (rest != 0); ++row) {
    const ulong at = first + row * 32ul;
    for (uint part = 0; part < PARTS; ++part) {
      result[part] = $leaf(at & ~255ul, at & 255, lane + part * WIDTH,
          row < whole ? UNALIGNED : EDGE, $arguments);
      if (row < whole) push(stack[part], &result[part], row, 0, $top);
    }
  }
  // What is left on the stack joins from the right, starting with an incomplete row.
  for (uint part = 0; part < PARTS; ++part) {
    uint filled = rest;
    FOR_EACH_LEVEL {
      if (!(whole >> level & 1)) continue;
      prepend(&stack[part][level], &result[part], lane + part * WIDTH, filled);
      filled = 32;
    }
  }
}

)";

inline constexpr const char* join_group_text =
    R"(// 32 / WIDTH work-items lie across a row. Those further down hold the next `rows` rows each.
// Each needs `room` for one unit.
CLFOLD_INLINE State join_group(State state, __local State* room, const uint team, const ulong first,
    const uint rows, const uint lane, const ulong end) {
  __local $unit* shared = (__local $unit*)room;
  const uint item = get_local_id(0), across = 32 / WIDTH;
  EACH_UNIT {
    $unit unit = UNIT_OF(state);
    shared[item] = unit;
    for (uint step = across; step < team; step *= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      const ulong next = first + (ulong)(step / across * rows) * 32;
      if ((item & (2 * step - 1)) < across && next < end) {
        unit = merge_some_unit(unit, shared[item + step], lane, min(end - next, 32ul));
        shared[item] = unit;
      }
    }
    UNIT_OF(state) = unit;
    $wait
  }
  return state;
}

)";

/// Defines `join_group`, after which the first work-items of each `team` hold its result.
inline void write_join_group(ProgramWriter& program) {
  const char* before_next = program.layout().units > 1 ? "barrier(CLK_LOCAL_MEM_FENCE);" : "";
  program.add(join_group_text, {{"unit", program.unit()}, {"wait", before_next}});
}

/// Whether the rows that fill no block are loaded together. That takes a copy of the map for each.
inline bool loads_leftovers_together(const ProgramWriter& program, unsigned unroll) {
  const Graph& map = program.map();
  return program.layout().gpu && program.layout().lines && widest_load(map) != 0 &&
         map.size < light_map && unroll <= 8;
}

/// Defines `NAME_subtree`, which folds up to `rows` rows of the leaf from element `first` on.
inline void write_subtree(ProgramWriter& program, const Leaf& leaf, unsigned unroll,
                          bool either_alignment = false) {
  const std::string parameters = program.fill(leaf.parameters);
  const std::string arguments = program.fill(leaf.arguments);
  const int level = std::countr_zero(unroll);
  const Holes common{
      {"leaf", leaf.name}, {"parameters", parameters}, {"arguments", arguments}, {"level", level}};
  std::string text;
  std::string blocks;
  if (unroll > 1) {
    std::string rows;
    for (unsigned row = 0; row < unroll; ++row) {
      append(rows, {"State s", row, " = ", leaf.name, "(block + ", row / 8 * 256, ", row + ",
                    row % 8 * 32, ", lane, access, ", arguments, ");\n"});
      for (unsigned step = 1; (row & step) != 0; step *= 2) {
        const unsigned left = row + 1 - 2 * step;
        append(rows, {"s", left, " = merge(s", left, ", s", left + step, ");\n"});
      }
    }
    if (program.map().can_fault && program.layout().dialect == Dialect::ptx &&
        contains(leaf.parameters, "$parameters"))
      rows = fill(holding_text, {{"rows", rows}});
    text = fill(block_text, {{"row", unroll >= 8 ? "0" : "first & 255"}, {"rows", rows}}, common);
    const char* aligned =
        "if (aligned) block = $leaf_block(at, lane + part * WIDTH, ALIGNED, $arguments);";
    blocks = fill(blocks_text,
                  {{"unroll", unroll},
                   {"aligned", either_alignment ? detail::fill(aligned, {}, common) : ""},
                   {"block", either_alignment ? "else block" : "block"}},
                  common);
    if (loads_leftovers_together(program, unroll))
      blocks += fill(leftovers_text, {{"count", unroll - 1}}, common);
  }
  text +=
      fill(subtree_text,
           {{"end", leaf.end}, {"blocks", blocks}, {"top", unroll > 1 ? cat({level}) : "LEVELS"}},
           common);
  program.add_text(text);
}

CLFOLD_END
