// The tile primitives that join a vector's lanes, and store finished states. They need those of
// tile_merge.hpp, and a width of at most 16.
#pragma once

#include <string>

#include "clfold/codegen/record.hpp"
#include "clfold/codegen/tile_merge.hpp"

namespace clfold::detail {

/// Defines `join_lanes`, whose result has in lane 0 the tree of the first `filled` lanes.
CLFOLD_COLD inline void write_join_lanes(ProgramWriter& program) {
  const bool has_units = program.layout().units > 1;
  std::string steps;
  for (int step = 1; step < program.width(); step *= 2) {
    std::string lanes;
    for (int k = 0; k < program.width(); ++k) lanes += hexadecimal(static_cast<unsigned>(k | step));
    steps += has_units ? "  EACH_UNIT {" : "  {";
    for (std::size_t i = 0; i < program.fields(); ++i) {
      steps += fill(" next$unit.f$field = state$unit.f$field.s$lanes;",
                    {{"unit", has_units ? ".unit[k]" : ""}, {"field", i}, {"lanes", lanes}});
    }
    append(steps, {" }\n  state = merge_some(state, next, ", step, ", filled);\n"});
  }
  program.add(R"($linkage State join_lanes(State state, const uint filled) {
  State next;
$steps  return state;
}

)",
              {{"linkage", program.linkage()}, {"steps", steps}});
}

inline constexpr const char* store_records_text =
    R"(#define RECORD $bytes
$linkage void store_records(__global uchar* out, const ulong first, const State state, const ulong count) {
  out += first * RECORD;
  $each{
$stores    out += $step;
  }
}

)";

inline constexpr const char* store_field_text = R"(    {
      $bits$lanes bits = as_$bits$lanes($field);
      if ($real) bits = (bits & $size) > $infinity ? ($bits$lanes)($nan) : bits;
      if (RECORD == sizeof($bits) && count >= WIDTH) $whole;
      else for (uint i = 0; i < WIDTH && i < count; ++i) {
        *(__global $bits*)(out + i * RECORD + $offset) = ((const $bits*)&bits)[i];
      }
    }
)";

/// Defines `store_records`, which writes the first `count` lanes as a `Record` each. NaNs become
/// the one that results carry.
CLFOLD_COLD inline void write_store_records(ProgramWriter& program) {
  const Layout& layout = program.layout();
  const Record record(program.map(), layout.units);
  std::string stores;
  for (std::size_t i = 0; i < program.fields(); ++i) {
    const Type type = program.field(i);
    const char* bits = name_of(integer_type(size_of(type), false));
    const auto pattern = [&](const char* of_float, const char* of_double) {
      return cat({"(", bits, ")", type == Type::f64 ? of_double : of_float});
    };
    const std::string to = cat({"(__global ", bits, "*)out"});
    stores += fill(
        store_field_text,
        {{"bits", bits},
         {"lanes", program.lanes()},
         {"field", cat({layout.units > 1 ? "state.unit[k].f" : "state.f", i})},
         {"real", is_real(type) ? "true" : "false"},
         {"size", pattern("0x7FFFFFFF", "0x7FFFFFFFFFFFFFFF")},
         {"infinity", pattern("0x7F800000", "0x7FF0000000000000")},
         {"nan", pattern("0x7FC00000", "0x7FF8000000000000")},
         {"whole", layout.width == 1 ? cat({"*", to, " = bits"})
                                     : cat({"vstore", program.lanes(), "(bits, 0, ", to, ")"})},
         {"offset", record.offsets[i]}});
  }
  program.add(store_records_text, {{"bytes", record.bytes},
                                   {"linkage", program.linkage()},
                                   {"each", layout.units > 1 ? "EACH_UNIT " : ""},
                                   {"stores", stores},
                                   {"step", record.bytes / layout.units}});
}

}  // namespace clfold::detail
