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
  return node.data % group_members == 0 ? "0" : cat({"member ^ ", node.data});
}

/// The lane of the member's own element.
inline std::string pick_element(const ExpressionWriter& writer, const Node& node) {
  std::string text;
  for (int k = writer.widest() - 1; k > 0; --k)
    append(text, {"own == ", k, " ? ", writer.lane(node.a, k), " : "});
  return text + writer.lane(node.a, 0);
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
  const char* form = size == 8   ? "as_$type(upsample(shuffled(as_ulong($own) >> 32, $member), "
                                   "shuffled(as_ulong($own), $member)))"
                     : size == 4 ? "as_$type(shuffled(as_uint($own), $member))"
                                 : "($type)shuffled($own, $member)";
  std::string text = cat({"(", vector_name(node.type, writer.widest()), ")"});
  for (int k = 0; k < writer.widest(); ++k) {
    text += k == 0 ? "(" : ", ";
    text += fill(form, {{"type", name_of(node.type)},
                        {"own", writer.lane(node.a, k)},
                        {"member", node.data == all_elements ? cat({k}) : other_member(node)}});
  }
  return text += ")";
}

/// The statements for one in a group.
inline std::string exchange_in_group(const ExpressionWriter& writer, NodeId id) {
  const Node& node = writer.graph()[id];
  const bool widens = node.data == all_elements;
  return fill(R"(((__local $sent*)exchanged)[member] = $own;
barrier(CLK_LOCAL_MEM_FENCE);
const $type v$id = ((__local $type*)exchanged)[$member];
barrier(CLK_LOCAL_MEM_FENCE);)",
              {{"type", vector_name(node.type, writer.widest())},
               {"sent", vector_name(node.type, widens ? 1 : writer.widest())},
               {"own", writer.whole(node.a, widens ? 1 : writer.widest())},
               {"id", id},
               {"member", other_member(node)}});
}

CLFOLD_END
