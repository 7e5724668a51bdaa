// The kernel in which a team computes each element, and saves it for the job's own kernel.
//
// On a CPU the team is one work-item's vector. On a GPU it is 32 work-items: a warp on NVIDIA's,
// and elsewhere a whole group, so that it can have barriers. Such a team may take several elements
// at once, which then share their look-ups. Very few elements get a group of 256 each. A team of
// one gives each costly element a work-item, however the job's kernel would divide them.
#pragma once

#include <string>

#include "clfold/codegen/emitter.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* team_kernel = R"(__kernel void by_teams($inputs) {
  $open
  const ulong first = begin + get_global_id(0) / $items * $width;
  $members
  if (first >= end) return;
  const ulong tile_start = min(first + own, end - 1);
  const ulong x0 = tile_start & ~255ul, at = tile_start - begin, last = end - begin - 1;
  const uint x1 = tile_start & 224, lane = tile_start & 31, writes = first + member == tile_start;
  const int access = UNALIGNED;
  $lanes
  uint steps = 0;
  $fields
  $body
}

)";

inline constexpr const char* lanes_of_vector = R"(  const uint x$own = lane;
  $vector x2;
  x2.lo = (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  x2.hi = x2.lo + 16;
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

inline Sharing sharing_of(const TeamShape& team) {
  if (team.members == group_members) return Sharing::group;
  return team.members == 1 ? Sharing::alone : team.width > 1 ? Sharing::wide_team : Sharing::team;
}

inline std::string team_members(const Layout& layout) {
  const unsigned members = layout.gpu ? layout.team.members : 1;
  const bool in_local = members > (layout.dialect == Dialect::ptx ? row_size : 1);
  return cat({"  const uint member = get_local_id(0) % ", members, ", own = member % ",
              layout.team.width, ";\n",
              in_local ? cat({"  __local ulong4 exchanged[", members, "];\n"}) : ""});
}

/// Declares the inputs that number the elements and the members.
inline std::string team_lanes(const Layout& layout, Emitter& emitter) {
  if (!layout.gpu) {
    return fill(lanes_of_vector,
                {{"own", own_lane_input}, {"vector", emitter.type_name(Type::u32, row_size)}});
  }
  switch (sharing_of(layout.team)) {
    case Sharing::alone:
      return "  const uint x2 = lane;\n";
    case Sharing::team:
      return cat({"  const uint x2 = member, x", own_lane_input, " = lane;\n"});
    default:
      return cat({"  const uint x", own_lane_input, " = lane, x", member_input, " = member, x",
                  writer_input, " = writes;\n"});
  }
}

CLFOLD_END
