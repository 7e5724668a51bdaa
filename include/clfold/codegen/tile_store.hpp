// The tile primitives that move states to and from memory.
#pragma once

#include <algorithm>
#include <string>

#include "clfold/codegen/program_writer.hpp"

CLFOLD_BEGIN_COLD

/// Defines `store_row`, and with `load` also `partial`, a leaf that reads back what it wrote. In
/// memory, a row of states is 32 values of the first field, then 32 of the second, and so on.
inline void write_row_access(ProgramWriter& program, bool load) {
  const Layout& layout = program.layout();
  const char* unit = layout.units > 1 ? "state.unit[k]" : "state";
  std::string stores;
  std::string loads;
  std::size_t offset = 0;
  for (std::size_t i = 0; i < program.fields(); ++i) {
    const Type type = program.field(i);
    const std::string field = cat({unit, ".f", i});
    const std::string address = cat({"(__global ", name_of(type), "*)(row + ", offset, ") + lane"});
    const std::string whole = cat({"*(__global ", program.vector(type), "*)(", address, ")"});
    // A GPU's narrow vectors are aligned in any row.
    const bool is_aligned = layout.gpu || layout.width == 1;
    if (is_aligned) append(stores, {"    ", whole, " = ", field, ";\n"});
    for (int half = 0; !is_aligned && half < program.halves(); ++half) {
      append(stores, {"    vstore", program.lanes(), "(", field, program.member(half), ", ", half,
                      ", ", address, ");\n"});
      append(loads, {"    ", field, program.member(half), " = vload", program.lanes(), "(", half,
                     ", ", address, ");\n"});
    }
    if (is_aligned) append(loads, {"    ", field, " = ", whole, ";\n"});
    offset += row_size * size_of(type);
  }
  const Holes holes{
      {"bytes", offset * layout.units}, {"step", offset}, {"stores?", stores}, {"loads?", loads}};
  program.add(R"($linkage void store_row(__global uchar* out, const ulong index, const uint lane,
    const State state) {
  __global uchar* row = out + index * $bytes;
  $each{
    $stores
    row += $step;
  }
}

)",
              holes);
  if (!load) return;
  program.add(R"($linkage State partial(const ulong block, const uint offset, const uint lane,
    const int access, const ulong end, __global uchar* restrict in) {
  __global uchar* row = in + (block + offset) / 32 * $bytes;
  State state;
  $each{
    $loads
    row += $step;
  }
  return state;
}

)",
              holes);
}

/// The neighbours that `partial_run` reads. A GPU has enough work-items to take one each.
inline unsigned run_length(const Layout& layout) { return layout.gpu ? 1 : layout.width; }

/// Defines `partial_run`, which reads states from any place of such rows, and none after the row of
/// the `last`. A run of one goes into every lane.
inline void write_partial_run(ProgramWriter& program) {
  const Layout& layout = program.layout();
  const char* of_one = "    $field = ((__global $type*)(row + $offset))[index % 32];\n";
  const char* of_several = R"(    {
      $type both[64];
      for (uint i = 0; i < 32; ++i) both[i] = ((__global $type*)(row + $offset))[i];
      for (uint i = 0; i < 32; ++i) both[32 + i] = ((__global $type*)(row + next + $offset))[i];
      $field = vload$lanes($half, both + index % 32);
    }
)";
  std::string loads;
  std::size_t offset = 0;
  for (std::size_t i = 0; i < program.fields(); ++i) {
    for (int half = 0; half < program.halves(); ++half) {
      loads +=
          fill(run_length(layout) == 1 ? of_one : of_several,
               {{"field",
                 cat({layout.units > 1 ? "state.unit[k].f" : "state.f", i, program.member(half)})},
                {"type", name_of(program.field(i))},
                {"offset", offset},
                {"lanes?", program.lanes()},
                {"half?", half}});
    }
    offset += row_size * size_of(program.field(i));
  }
  program.add(R"(#define RUN $run

$linkage State partial_run(__global uchar* in, const ulong index, const ulong last) {
  __global uchar* row = in + index / 32 * $bytes;
  const uint next = index / 32 < last / 32 ? $bytes : 0;
  State state;
  $each{
    $loads
    row += $step;
  }
  return state;
}

)",
              {{"run", run_length(layout)},
               {"bytes", offset * layout.units},
               {"loads", loads},
               {"step", offset}});
}

/// Defines `store_TYPE`, which writes the first `count` lanes of a vector of `type`, `stride`
/// elements apart.
inline void write_tile_store(ProgramWriter& program, Type type) {
  if (!program.is_new(cat({"store_", name_of(type)}))) return;
  const Layout& layout = program.layout();
  const std::string vector = vector_name(type, std::min(program.width(), 16));
  std::string whole = program.width() == 1 ? "    *to = values;\n" : "";
  for (int half = 0; program.width() > 1 && half < program.halves(); ++half) {
    // See `narrow_vload` in runtime/quirks.hpp.
    whole +=
        fill(layout.dialect == Dialect::cpu
                 ? "    typedef $vector __attribute__((aligned(1))) Loose$half;\n"
                   "    ((__global Loose$half*)to)[$half] = values$member;\n"
                 : "    if ((size_t)to % sizeof($vector) == 0) ((__global $vector*)to)[$half] = "
                   "values$member;\n    else vstore$lanes(values$member, $half, to);\n",
             {{"vector", vector},
              {"half", half},
              {"member", program.member(half)},
              {"lanes?", program.lanes()}});
  }
  program.add(
      R"($linkage void store_$scalar(const $vector values, __global $scalar* to, const uint stride,
    const ulong count) {
  if (stride == 1 && count >= WIDTH) {
    $whole
    return;
  }
  $vector lanes = values;  // So that only this way goes through memory.
  for (uint k = 0; k < WIDTH && k < count; ++k) to[k * stride] = ((const $scalar*)&lanes)[k];
}

)",
      {{"vector", program.vector(type)}, {"scalar", name_of(type)}, {"whole", whole}});
}

/// The arrays that `store_fields` writes to.
struct FieldOutputs {
  std::string parameters;
  std::string arguments;
};

/// Defines `store_fields`, which writes the first `count` lanes of each field to an array of its
/// own. NaNs become the one that results carry.
inline FieldOutputs write_field_stores(ProgramWriter& program) {
  std::string outputs;
  std::string arguments;
  std::string stores;
  for (std::size_t i = 0; i < program.fields(); ++i) {
    const Type type = program.field(i);
    write_tile_store(program, type);
    append(outputs, {i == 0 ? "" : ",\n    ", "__global ", name_of(type), "* out", i,
                     ", const ulong start", i});
    append(arguments, {i == 0 ? "out" : ", out", i, ", start", i});
    for (int half = 0; is_real(type) && half < program.halves(); ++half) {
      stores += fill(
          "  $field = as_$vector(as_$bits($field) << 1 > $infinity ? ($bits)($nan) : "
          "as_$bits($field));\n",
          {{"field", cat({"state.f", i, program.member(half)})},
           {"vector", cat({name_of(type), program.lanes()})},
           {"bits", cat({name_of(integer_type(size_of(type), false)), program.lanes()})},
           {"infinity", type == Type::f32 ? "0xFF000000u" : "0xFFE0000000000000ul"},
           {"nan", type == Type::f32 ? "0x7FC00000u" : "0x7FF8000000000000ul"}});
    }
    stores += fill("  store_$type(state.f$field, out$field + (start$field + at), 1, count);\n",
                   {{"type", name_of(type)}, {"field", i}});
  }
  program.add(R"(CLFOLD_INLINE void store_fields(State state, const ulong at, const ulong count,
    $outputs) {
  $stores
}

)",
              {{"outputs", outputs}, {"stores", stores}});
  return {outputs, arguments};
}

/// Defines `store_pairs_TYPE`, which writes the first `count` lanes of two vectors in turns.
inline void write_pair_store(ProgramWriter& program, Type type) {
  if (!program.is_new(cat({"store_pairs_", name_of(type)}))) return;
  const int width = program.width();
  const int lanes = std::min(2 * width, 16);
  std::string whole;
  for (int k = 0; k < width; ++k) {
    const std::string lane = lane_member(k, width);
    if (2 * k % lanes == 0)
      append(whole, {"    vstore", lanes, "((", vector_name(type, lanes), ")("});
    append(whole, {"a", lane, ", b", lane});
    whole += (2 * k + 2) % lanes != 0 ? ", " : cat({"), ", 2 * k / lanes, ", to);\n"});
  }
  program.add(
      R"(CLFOLD_INLINE void store_pairs_$scalar(const $vector a, const $vector b, __global $scalar* to,
    const ulong count) {
  if (count >= WIDTH) {
    $whole
    return;
  }
  for (uint k = 0; k < count; ++k) {
    to[2 * k] = ((const $scalar*)&a)[k];
    to[2 * k + 1] = ((const $scalar*)&b)[k];
  }
}

)",
      {{"vector", program.vector(type)}, {"scalar", name_of(type)}, {"whole", whole}});
}

CLFOLD_END
