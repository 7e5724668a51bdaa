// How the members of a team read each other's values.
#pragma once

#include <string>

#include "clfold/codegen/expression_writer.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* shuffle_ptx =
    R"(CLFOLD_INLINE uint shuffled(const uint own, const uint member) {
  uint other;
  __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(other) : "r"(own), "r"(member));
  return other;
}

)";

/// The work-item that an `exchange` reads.
inline std::string other_member(const Node& node) {
  return node.data == 0 ? "0" : cat({"x2 ^ ", node.data});
}

/// An `exchange` among the lanes of a vector of 32.
inline std::string exchange_in_vector(const ExpressionWriter& writer, const Node& node) {
  if (node.data == 0) return writer.lane(node.a, 0);
  std::string order = ".s";
  for (unsigned lane = 0; lane < 16; ++lane) order += hexadecimal((lane ^ node.data) % 16);
  const auto half = [&](int number) {
    return cat({"(", writer.spread(node.a, node.data == 16 ? 1 - number : number, 16), ")", order});
  };
  return cat({"{", half(0), ", ", half(1), "}"});
}

/// The same in a warp, by `shuffled`.
inline std::string exchange_in_warp(const ExpressionWriter& writer, const Node& node) {
  const unsigned size = size_of(node.type);
  return fill(
      size == 8   ? "as_$type(upsample(shuffled(as_ulong($own) >> 32, $member), "
                    "shuffled(as_ulong($own), $member)))"
      : size == 4 ? "as_$type(shuffled(as_uint($own), $member))"
                  : "($type)shuffled($own, $member)",
      {{"type", name_of(node.type)}, {"own", writer.name(node.a)}, {"member", other_member(node)}});
}

/// The statements for one in a group.
inline std::string exchange_in_group(const ExpressionWriter& writer, NodeId id) {
  const Node& node = writer.graph()[id];
  return fill(R"(((__local $type*)exchanged)[x2] = $own;
barrier(CLK_LOCAL_MEM_FENCE);
const $type v$id = ((__local $type*)exchanged)[$member];
barrier(CLK_LOCAL_MEM_FENCE);)",
              {{"type", name_of(node.type)},
               {"own", writer.name(node.a)},
               {"id", id},
               {"member", other_member(node)}});
}

CLFOLD_END
