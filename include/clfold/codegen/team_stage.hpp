// The kernel in which a team of 32 computes each element, and saves it for the job's own kernel.
//
// On a CPU the team is one work-item's vector. On a GPU it is 32 work-items: a warp on NVIDIA's,
// and elsewhere a whole group, so that it can have barriers.
#pragma once

#include <string>

#include "clfold/codegen/emitter.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* team_kernel = R"(__kernel void by_teams($inputs) {
  $open
  $members
  if (tile_start >= end) return;
  const ulong x0 = tile_start & ~255ul, at = tile_start - begin, last = end - begin - 1;
  const uint x1 = tile_start & 224, x$input = tile_start & 31;
  const int access = UNALIGNED;
  uint steps = 0;
  $fields
  $body
}

)";

inline constexpr const char* members_in_vector =
    R"(  const ulong tile_start = begin + get_global_id(0);
  $vector x2;
  x2.lo = (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  x2.hi = x2.lo + 16;
)";

inline constexpr const char* members_in_items =
    R"(  const ulong tile_start = begin + get_global_id(0) / 32;
  const uint x2 = get_local_id(0) % 32;
)";

inline constexpr const char* saved_element_text =
    R"($linkage State element(const ulong block, const uint row, const uint lane, const int access,
    $parameters) {
  const ulong at = block - begin + row + lane, last = end - begin - 1;
  $fields
  State state;
  $loads
  return state;
}

)";

/// Declares `saved0`, `saved1`, ..., the arrays of the map's outputs.
inline std::string saved_fields(const Graph& map) {
  std::string text;
  std::size_t offset = 0;
  for (std::size_t i = 0; i < map.outputs.size(); ++i) {
    const Type type = map[map.outputs[i]].type;
    text += fill(
        "  __global $type* const saved$field = (__global $type*)(saved + $offset * "
        "saved_stride);\n",
        {{"type", name_of(type)}, {"field", i}, {"offset", offset}});
    offset += size_of(type);
  }
  return text;
}

inline std::string team_members(const Layout& layout, Emitter& emitter) {
  if (!layout.gpu)
    return fill(members_in_vector, {{"vector", emitter.type_name(Type::u32, row_size)}});
  return cat(
      {members_in_items, layout.dialect == Dialect::ptx ? "" : "  __local ulong exchanged[32];\n"});
}

CLFOLD_END
