// The OpenCL C with which a scan sees that a signed sum has left the range of its type.
//
// The prefixes wrap. They all fit exactly if no step from one to the next overflows, and a step's
// term is the wrapped difference of the two.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "clfold/codegen/program_writer.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* overflow_text =
    R"(// Makes a lane of `signs` negative if the step to that lane of `state` overflows. `before` is the prefix
// that precedes the first lane. Only the first `count` lanes are results.
CLFOLD_INLINE void note_overflow(State* signs, const Total before, const State state, const int count) {
  State previous = in_all_lanes(before);
  _Pragma("unroll") for (uint k = 1; k < WIDTH; ++k) {
    $shifts
  }
  $steps
}

CLFOLD_INLINE void report_overflow(__global uint* flag, const State signs) {
  bool found = false;
  for (uint k = 0; k < WIDTH; ++k) {
    $tests
  }
  if (found) $raise;
}

)";

inline constexpr const char* overflow_step_text = R"(  {
    const $bits from = as_$bits(previous.$field), to = as_$bits(state.$field), term = to - from;
    const $bits flipped = (from ^ to) & (term ^ to);
    signs->$field |= convert_$vector(as_int$lanes($iota) < count) ? as_$vector(flipped) : ($vector)(0);
  }
)";

/// Defines `note_overflow` and `report_overflow` for the fields that are `signed_sums`. It needs
/// the primitives of tile_scan.hpp.
inline void write_overflow_checks(ProgramWriter& program,
                                  const std::vector<std::size_t>& signed_sums) {
  if (signed_sums.empty()) {
    program.add(
        "#define note_overflow(signs, before, state, count)\n"
        "#define report_overflow(flag, signs)\n\n");
    return;
  }
  std::string shifts;
  std::string steps;
  std::string tests;
  for (const std::size_t i : signed_sums) {
    const Type type = program.field(i);
    const Holes holes{{"type", name_of(type)}, {"field", i}};
    shifts += fill("    (($type*)&previous.f$field)[k] = ((const $type*)&state.f$field)[k - 1];\n",
                   holes);
    tests += fill("    found |= ((const $type*)&signs.f$field)[k] < 0;\n", holes);
    for (int half = 0; half < program.halves(); ++half) {
      steps += fill(overflow_step_text,
                    {{"field", cat({"f", i, program.member(half)})},
                     {"bits", cat({name_of(integer_type(size_of(type), false)), program.lanes()})},
                     {"vector", cat({name_of(type), program.lanes()})},
                     {"lanes", program.lanes()},
                     {"iota", program.iota(half)}});
    }
  }
  // There the flag is in pinned memory, where atomics are slow.
  const char* raise =
      program.layout().dialect == Dialect::ptx ? "*flag = 1" : "atomic_xchg(flag, 1)";
  program.add(overflow_text,
              {{"raise", raise}, {"shifts", shifts}, {"steps", steps}, {"tests", tests}});
}

CLFOLD_END
