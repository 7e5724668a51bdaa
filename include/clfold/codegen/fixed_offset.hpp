// Takes the literals out of a look-up's index, so that the copies of an unrolled term share one
// address. A compiler cannot, since the sum might wrap.
#pragma once

#include <cstdint>
#include <string>

#include "clfold/codegen/expression_writer.hpp"

CLFOLD_BEGIN_COLD

/// The 32-bit sum `id` without its small literals, which are added to `offset`.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than `depth`.
inline std::string without_literals(const ExpressionWriter& writer, NodeId id,
                                    std::uint64_t& offset, int depth) {
  constexpr std::uint64_t small = 4096;
  const Node& node = writer.graph()[id];
  if (node.code == Code::literal && node.data < small) {
    offset += node.data;
    return "0u";
  }
  if (node.code != Code::add || depth == 0) return writer.name(id);
  const std::string left = without_literals(writer, node.a, offset, depth - 1);
  return cat({"(", left, " + ", without_literals(writer, node.b, offset, depth - 1), ")"});
}

inline bool is_gather_at_offset(const ExpressionWriter& writer, NodeId id) {
  const Graph& graph = writer.graph();
  const Node& node = graph[id];
  return node.code == Code::gather && writer.width(id) == 1 && graph[node.a].type == Type::u32 &&
         graph[node.a].code == Code::add;
}

/// What is left of the index lies between minus the offset and the table's size, so it fits an
/// `int` unless the table is huge.
inline std::string gather_at_offset(const ExpressionWriter& writer, NodeId id) {
  const Node& node = writer.graph()[id];
  std::uint64_t offset = 0;
  const std::string rest = without_literals(writer, node.a, offset, 4);
  return cat({"(array", node.data, " + as_int(", rest, "))[", offset, "]"});
}

CLFOLD_END
