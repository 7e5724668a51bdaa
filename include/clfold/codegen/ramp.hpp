// Finds the look-ups whose lanes read neighbours, as in `v[i + 1]`, so that one load can serve.
#pragma once

#include <string>

#include "clfold/codegen/expression_writer.hpp"

namespace clfold::detail {

/// An index that rises by one from lane to lane, unless it wraps or meets a bound. It is worked out
/// on scalars, from the lane numbers `x2`.
class Ramp {
 public:
  Ramp(const ExpressionWriter& writer, NodeId index, int half)
      : writer_(writer), half_(half), rise_(writer.lanes(index) - 1), first_(start_of(index, 0)) {}

  /// The first lane's index. It is empty if the node is no such index.
  [[nodiscard]] const std::string& first() const { return first_; }
  /// Whether the other lanes do follow on.
  [[nodiscard]] const std::string& condition() const { return condition_; }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): no deeper than an index with its bounds.
  CLFOLD_COLD std::string start_of(NodeId id, int depth) {
    const Graph& graph = writer_.graph();
    const Node& node = graph[id];
    if (!node.varying || depth > 9 || is_real(node.type) || size_of(node.type) < 4) return "";
    const auto is_uniform = [&](NodeId operand) { return !graph[operand].varying; };
    if (node.code == Code::input && node.data == 2) {
      require(cat({writer_.lane(id, 16 * half_ + rise_),
                   " == ", end_of(id, writer_.lane(id, 16 * half_))}));
      return writer_.lane(id, 16 * half_);
    }
    if (node.code == Code::select && is_uniform(node.c)) {
      const Node& bound = graph[node.a];
      if (bound.code < Code::less || bound.code > Code::at_least || !is_uniform(bound.b)) return "";
      const std::string bounded = start_of(bound.a, depth + 1);
      if (bounded.empty()) return "";
      require_no_wrap(bound.a, bounded);
      for (const std::string& lane : {bounded, end_of(bound.a, bounded)})
        require(fill(row_of(bound.code).spelling, {{"a", lane}, {"b", writer_.name(bound.b)}}));
      return node.b == bound.a ? bounded : start_of(node.b, depth + 1);
    }
    const bool swaps = node.code == Code::add && is_uniform(node.a);
    const bool shifts =
        swaps || ((node.code == Code::add || node.code == Code::subtract) && is_uniform(node.b));
    if (!shifts && node.code != Code::convert) return "";
    const std::string from = start_of(swaps ? node.b : node.a, depth + 1);
    if (from.empty()) return "";
    if (size_of(graph[node.a].type) < size_of(node.type)) require_no_wrap(node.a, from);
    return cat({"(", name_of(node.type), ")((ulong)", from,
                !shifts                  ? ""
                : node.code == Code::add ? " + "
                                         : " - ",
                shifts ? writer_.name(swaps ? node.a : node.b) : "", ")"});
  }

  [[nodiscard]] CLFOLD_COLD std::string end_of(NodeId id, const std::string& start) const {
    return cat({"(", name_of(writer_.graph()[id].type), ")((ulong)", start, " + ", rise_, ")"});
  }
  void require_no_wrap(NodeId id, const std::string& start) {
    require(cat({start, " < ", end_of(id, start)}));
  }
  CLFOLD_COLD void require(const std::string& what) {
    if (!contains(condition_, cat({"(", what, ")"})))
      append(condition_, {condition_.empty() ? "(" : " & (", what, ")"});
  }

  const ExpressionWriter& writer_;
  int half_;
  int rise_;
  std::string condition_;
  std::string first_;
};

}  // namespace clfold::detail
