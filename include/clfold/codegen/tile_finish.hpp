// The tile primitives that join a vector's lanes, and store finished states. They need those of
// tile_merge.hpp.
#pragma once

#include <algorithm>
#include <string>

#include "clfold/codegen/record.hpp"
#include "clfold/codegen/tile_merge.hpp"

CLFOLD_BEGIN_COLD

/// Defines `join_lanes`, whose result has in lane 0 the tree of the first `filled` lanes. `most` is
/// a constant that `filled` does not exceed.
inline void write_join_lanes(ProgramWriter& program) {
  const char* unit = program.layout().units > 1 ? ".unit[k]" : "";
  std::string steps;
  for (int step = 1; step < program.width(); step *= 2) {
    const std::string lanes =
        step < 16 ? swizzle(std::min(program.width(), 16), [&](int k) { return k | step; }) : "";
    append(steps,
           {"  if (most <= ", step, ") return state;\n  ", *unit != 0 ? "EACH_UNIT {" : "{"});
    for (std::size_t i = 0; i < program.fields(); ++i) {
      for (int half = 0; half < program.halves(); ++half) {
        append(steps, {" next", unit, ".f", i, program.member(half), " = state", unit, ".f", i,
                       program.member(step < 16 ? half : 1), lanes, ";"});
      }
    }
    append(steps,
           {" }\n  state = merge_some(state, next, ", step, ", filled >= 32 ? 64 : filled);\n"});
  }
  program.add(R"($linkage State join_lanes(State state, const uint filled, const uint most) {
  State next;
  $steps
  return state;
}

)",
              {{"steps", steps}});
}

inline constexpr const char* store_records_text =
    R"(#define RECORD $bytes
$linkage void store_records(__global uchar* out, const ulong first, const State state, const ulong all) {
  out += first * RECORD;
  $each{
    $stores
    out += $step;
  }
}

)";

inline constexpr const char* store_field_text = R"(    if (all > $first) {
      const ulong count = all - $first;
      __global uchar* to = out + $first * RECORD + $offset;
      $bits$lanes bits = as_$bits$lanes($field);
      $quiet
      if (RECORD == sizeof($bits) && count >= $width) $whole
      else for (uint i = 0; i < $width && i < count; ++i) {
        *(__global $bits*)(to + i * RECORD) = ((const $bits*)&bits)[i];
      }
    }
)";

/// Defines `store_records`, which writes the first `count` lanes as a `Record` each. NaNs become
/// the one that results carry.
inline void write_store_records(ProgramWriter& program) {
  const Layout& layout = program.layout();
  const Record record(program.map(), layout.units);
  std::string stores;
  const int halves = program.halves();
  for (int part = 0; part < halves * static_cast<int>(program.fields()); ++part) {
    const auto i = static_cast<std::size_t>(part / halves);
    const Type type = program.field(i);
    const char* bits = name_of(integer_type(size_of(type), false));
    const bool is_double = type == Type::f64;
    const std::string quiet =
        fill("bits = (bits & ($bits)$size) > ($bits)$infinity ? ($bits$lanes)(($bits)$nan) : bits;",
             {{"bits", bits},
              {"lanes", program.lanes()},
              {"size", is_double ? "0x7FFFFFFFFFFFFFFF" : "0x7FFFFFFF"},
              {"infinity", is_double ? "0x7FF0000000000000" : "0x7F800000"},
              {"nan", is_double ? "0x7FF8000000000000" : "0x7FC00000"}});
    const std::string to = cat({"(__global ", bits, "*)to"});
    stores += fill(
        store_field_text,
        {{"bits", bits},
         {"lanes", program.lanes()},
         {"field", cat({layout.units > 1 ? "state.unit[k].f" : "state.f", i,
                        program.member(part % halves)})},
         {"first", 16 * (part % halves)},
         {"width", program.width() / halves},
         {"quiet", is_real(type) ? quiet : ""},
         {"whole", layout.width == 1 ? cat({"*", to, " = bits;"})
                   : layout.dialect == Dialect::cpu
                       ? cat({"{ typedef ", bits, program.lanes(),
                              " __attribute__((aligned(1))) Loose; *(__global Loose*)to = bits; }"})
                       : cat({"vstore", program.lanes(), "(bits, 0, ", to, ");"})},
         {"offset", record.offsets[i]}});
  }
  program.add(store_records_text,
              {{"bytes", record.bytes}, {"stores", stores}, {"step", record.bytes / layout.units}});
}

CLFOLD_END
