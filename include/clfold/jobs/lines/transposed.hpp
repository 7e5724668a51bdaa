// Folds as many short lines at once as a vector has lanes, on a CPU.
//
// Each line is loaded as a vector. A step joins the neighbours of two vectors into one, where they
// take turns, so that no lane is idle. After the last step, lane k has the tree of line k.
#pragma once

#include <algorithm>
#include <string>

#include "clfold/codegen/program_writer.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* transposed_text =
    R"(// Folds the lines from `number` on, if each fits two vectors. Those that are left to do, which
// include the empty ones, are shorter than the result.
CLFOLD_INLINE uint fold_transposed(__global uchar* out, const ulong at, const ulong number, const ulong columns,
    $parameters) {
  const ulong line_end = START(number + $lanes);
  if (line_end + $lanes + WIDTH > end || line_end - line_start > 2 * $lanes * $lanes) return 33;
  const int$lanes all = LENGTHS(number, $lanes);
  int$lanes most = all, least = all;
  $extremes
  if (most.s0 > 2 * $lanes) return 33;
  State state;
  _Pragma("unroll 1") for (int first = 0;; first += $lanes) {
    const int$lanes lengths = all - first;
    State tiles[$lanes];
    $tree
    state = first == 0 ? tiles[0] : join_$lanes(state, tiles[0], all);
    if (first + $lanes >= most.s0) break;
  }
  store_records(out, at, state, $lanes);
  return least.s0 == 0;
}

)";

/// Defines `join_STEP`. Runs of `step` lanes of its result come from `a` and from `b` in turn.
inline void write_transposed_step(ProgramWriter& program, int lanes, int step) {
  std::string moves;
  std::string choices;
  for (std::size_t i = 0; i < program.fields(); ++i) {
    const std::string field = cat({"f", i, program.member(0)});
    const auto side = [&](int offset) {
      return each_lane(lanes, ", ", [&](int k) {
        const int from = (k & ~step) + offset;
        return cat({(k & step) == 0 && from < lanes ? "a." : "b.", field, ".s",
                    hexadecimal(static_cast<unsigned>(from % lanes))});
      });
    };
    moves += fill("  left.$field = ($type)($left);\n  right.$field = ($type)($right);\n",
                  {{"field", field},
                   {"type", vector_name(program.field(i), lanes)},
                   {"left", side(0)},
                   {"right", side(step)}});
    choices += fill("  state.$field = convert_$mask(has_right) ? state.$field : left.$field;\n",
                    {{"field", field},
                     {"mask", vector_name(integer_type(size_of(program.field(i)), true), lanes)}});
  }
  program.add(
      R"(CLFOLD_INLINE State join_$step(const State a, const State b, const int$lanes lengths) {
  State left = a, right = a;
  $moves
  State state = merge(left, right);
  const int$lanes has_right = lengths > (int$lanes)($starts);
  $choices
  return state;
}

)",
      {{"step", step},
       {"lanes", lanes},
       {"moves", moves},
       {"starts", each_lane(lanes, ", ", [&](int k) { return cat({(k & -2 * step) + step}); })},
       {"choices", choices}});
}

/// Defines `fold_transposed`. It has a copy of the map for each lane, so it takes light maps only.
/// Returns the lines that it takes at once, or 0 if it has defined nothing.
inline int write_transposed(ProgramWriter& program, const Graph& merge) {
  constexpr double most_operations = 60;
  const Graph& map = program.map();
  const int lanes = std::min(program.width(), 16);
  if (lanes < 8 || map.has_loop || map.size + merge.size > most_operations ||
      output_bytes(map) > 16)
    return 0;
  std::string extremes;
  for (int step = 1; step <= lanes; step *= 2) write_transposed_step(program, lanes, step);
  for (int step = 1; step < lanes; step *= 2) {
    extremes += fill("  most = max(most, most$next), least = min(least, least$next);\n",
                     {{"next", swizzle(lanes, [&](int k) { return k | step; })}});
  }
  std::string tree;
  for (int line = 0; line < lanes; ++line) {
    tree += program.fill(
        "{ const ulong line_start = START(number + $k); "
        "tiles[$k] = line(0, 0, first, UNALIGNED, 32, 32, $arguments); }\n",
        {{"k", line}});
    for (int step = 1; (line & step) != 0; step *= 2) {
      const int left = line + 1 - 2 * step;
      append(tree,
             {"tiles[", left, "] = join_", step, "(tiles[", left, "], tiles[", left + step,
              "], lengths", swizzle(lanes, [&](int k) { return left + k % (2 * step); }), ");\n"});
    }
  }
  program.add(transposed_text, {{"lanes", lanes}, {"extremes", extremes}, {"tree", tree}});
  return lanes;
}

CLFOLD_END
