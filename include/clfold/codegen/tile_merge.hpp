// The tile primitives that join two states, and the stack on which rows wait for their neighbours.
#pragma once

#include <algorithm>
#include <string>

#include "clfold/codegen/program_writer.hpp"

CLFOLD_BEGIN_COLD

/// The statements of a function `(a, b)` that returns one unit of `merge`, on `width` lanes.
inline std::string merge_body(ProgramWriter& program, const Graph& merge, int width) {
  std::string text;
  for (std::size_t i = 0; i < program.fields(); ++i) {
    const Type type = program.field(i);
    text += fill("  const $type x$field = a.f$field, x$other = b.f$field;\n",
                 {{"type", width == 1 ? name_of(type) : program.vector(type)},
                  {"field", i},
                  {"other", merge.outputs.size() + i}});
  }
  return text += program.body(merge, width, {"  state.f$field = $value;\n", program.fields()});
}

inline constexpr const char* merge_text =
    R"($linkage $unit merge$suffix(const $unit a, const $unit b) {
  $unit state;
  $body
  return state;
}

// Merges where only the first `count` lanes of b's row hold a value.
$linkage $unit merge_some$suffix(const $unit a, const $unit b, const uint lane, const uint count) {
  $unit state = merge$suffix(a, b);
  $choices
  return state;
}

)";

inline constexpr const char* one_unit_text =
    R"(// The state is its only unit.
#define EACH_UNIT
#define UNIT_OF(state) (state)
#define merge_some_unit merge_some

// Merges `a` into the first `count` lanes of `b`, and copies it to the others.
CLFOLD_INLINE void prepend(const State* a, State* b, const uint lane, const uint count) {
  if (count == 0) *b = *a;
  else *b = merge_some(*a, *b, lane, count);
}

)";

/// States go by their addresses. NVIDIA's compiler writes out a copy of each field that a call
/// takes or returns, and is slow on so much text.
inline constexpr const char* merge_units_text =
    R"(#define EACH_UNIT _Pragma("unroll 1") for (uint k = 0; k < UNITS; ++k)
#define UNIT_OF(state) (state).unit[k]

// Merges `a` into the first `count` lanes of `b`, and copies it to the others.
CLFOLD_NOINLINE void prepend(const State* a, State* b, const uint lane, const uint count) {
  EACH_UNIT b->unit[k] = merge_some_unit(a->unit[k], b->unit[k], lane, count);
}

CLFOLD_INLINE State merge_some(const State a, State b, const uint lane, const uint count) {
  prepend(&a, &b, lane, count);
  return b;
}
#define merge(a, b) merge_some(a, b, 0, 32)

// A binary counter: stack[l] holds 2^l rows whenever bit l of the row count is set.
CLFOLD_NOINLINE void push(State* stack, const State* state, const uint row, const int bottom,
    const int top) {
  EACH_UNIT {
    Unit unit = state->unit[k];
    int level = bottom;
    for (; row >> level & 1; ++level) unit = merge_unit(stack[level].unit[k], unit);
    stack[level].unit[k] = unit;
  }
}

#define FOR_EACH_LEVEL for (int level = 0; level < LEVELS; ++level)

)";

inline constexpr const char* push_in_memory_text =
    R"(// A binary counter: stack[l] holds 2^l rows whenever bit l of the row count is set.
CLFOLD_INLINE void push(State* stack, const State* given, const uint row, int level, const int top) {
  State state = *given;
  for (; row >> level & 1; ++level) state = merge(stack[level], state);
  stack[level] = state;
}

#define FOR_EACH_LEVEL for (int level = 0; level < LEVELS; ++level)

)";

inline constexpr const char* push_in_registers_text =
    R"(// Unrolled, so that the stack stays in registers.
#define FOR_EACH_LEVEL _Pragma("unroll") for (int level = 0; level < LEVELS; ++level)

// A binary counter: stack[l] holds 2^l rows whenever bit l of the row count is set.
CLFOLD_INLINE void push(State* stack, const State* given, const uint row, const int bottom,
    const int top) {
  State state = *given;
  bool carrying = true;
  FOR_EACH_LEVEL {
    if (level < bottom || level >= top || !carrying) continue;
    if (row >> level & 1) {
      state = merge(stack[level], state);
    } else {
      stack[level] = state;
      carrying = false;
    }
  }
}

)";

/// Defines `merge`, `merge_some`, `prepend` and `push`.
inline void write_merge(ProgramWriter& program, const Graph& merge) {
  const Layout& layout = program.layout();
  std::string choices;
  for (std::size_t i = 0; i < program.fields(); ++i) {
    const Type mask = integer_type(size_of(program.field(i)), true);
    for (int half = 0; half < program.halves(); ++half) {
      choices += fill(
          "  state.$field = convert_$mask(lane + $iota < count)\n"
          "      ? state.$field : a.$field;\n",
          {{"field", cat({"f", i, program.member(half)})},
           {"mask", vector_name(mask, std::min(program.width(), 16))},
           {"iota", program.iota(half)}});
    }
  }
  program.add(
      "#define LEVELS $levels\n#define PARTS $parts  // Vectors of a row that one work-item "
      "takes.\n\n",
      {{"levels", layout.levels}, {"parts", layout.gpu ? 1 : layout.parts()}});
  program.add(merge_text, {{"linkage", layout.units > 1 ? "CLFOLD_INLINE" : program.linkage()},
                           {"unit", program.unit()},
                           {"suffix", layout.units > 1 ? "_unit" : ""},
                           {"body", merge_body(program, merge, program.width())},
                           {"choices", choices}});
  if (layout.units == 1) program.add(one_unit_text);
  program.add(layout.units > 1      ? merge_units_text
              : layout.in_registers ? push_in_registers_text
                                    : push_in_memory_text);
}

CLFOLD_END
