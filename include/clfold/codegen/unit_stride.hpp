// Finds the look-ups whose lanes read neighbours, as in `v[i + 1]`, so that one load can serve,
// and the tests for a grid's edge that no lane fails.
#pragma once

#include <string>
#include <vector>

#include "clfold/codegen/expression_writer.hpp"

CLFOLD_BEGIN_COLD

/// The operations on vectors of integers and masks that lead to node `last`, in their order.
inline std::vector<NodeId> integer_steps(const Graph& graph, NodeId last) {
  std::vector<bool> is_step(index_of(last) + 1);
  const auto reach = [&](NodeId id) {
    if (id != no_node && graph[id].varying && !is_real(graph[id].type))
      is_step[index_of(id)] = row_of(graph[id].code).spelling != nullptr;
  };
  reach(last);
  for (NodeId id = last; id >= 0; --id) {
    if (!is_step[index_of(id)]) continue;
    for (const NodeId operand : {graph[id].a, graph[id].b, graph[id].c}) reach(operand);
  }
  std::vector<NodeId> steps;
  for (NodeId id = 0; id <= last; ++id) {
    if (is_step[index_of(id)]) steps.push_back(id);
  }
  return steps;
}

/// Reasons about indices that rise by one from lane to lane, unless they wrap or meet a bound. It
/// works on scalars, from the lane numbers `x2`, and gathers the `condition` for its answers.
class UnitStride {
 public:
  explicit UnitStride(const ExpressionWriter& writer)
      : writer_(writer), rise_(writer.widest() - 1) {}

  /// The first lane's value, which the others follow. It is empty if the node is no such index.
  // NOLINTNEXTLINE(misc-no-recursion): no deeper than an index with its bounds.
  std::string start_of(NodeId id, int depth = 0) {
    const Graph& graph = writer_.graph();
    const Node& node = graph[id];
    if (!node.varying || depth > most_depth || is_real(node.type) || size_of(node.type) < 4)
      return "";
    if (node.code == Code::input && node.data == 2) {
      const std::string first = writer_.lane(id, 0);
      require(cat({"access != EDGE || ", writer_.lane(id, rise_), " == ", end_of(id, first)}));
      return first;
    }
    if (node.code == Code::select && is_uniform(node.a)) {  // As against a divisor of 0.
      require(cat({"!", writer_.name(node.a)}));
      return start_of(node.c, depth + 1);
    }
    if (node.code == Code::select)
      return may_choose(node) && is_set(node.a, depth + 1) ? start_of(node.b, depth + 1) : "";
    if (node.code == Code::remainder && is_uniform(node.b)) return remainder_of(node, depth);
    const bool is_sum = node.code == Code::add || node.code == Code::subtract;
    const bool swaps = node.code == Code::add && is_same(node.a, depth + 1);
    const bool shifts = swaps || (is_sum && is_same(node.b, depth + 1));
    if (!shifts && node.code != Code::convert) return "";
    const std::string from = start_of(swaps ? node.b : node.a, depth + 1);
    if (from.empty()) return "";
    if (size_of(graph[node.a].type) < size_of(node.type)) require_no_wrap(node.a, from);
    return cat({"(", name_of(node.type), ")((ulong)", from,
                !shifts                  ? ""
                : node.code == Code::add ? " + "
                                         : " - ",
                shifts ? writer_.lane(swaps ? node.a : node.b, 0) : "", ")"});
  }

  /// Whether the condition now gives all lanes one value, as the row of a grid has.
  // NOLINTNEXTLINE(misc-no-recursion): as above.
  bool is_same(NodeId id, int depth = 0) {
    if (id == no_node || is_uniform(id)) return true;
    const Node& node = writer_.graph()[id];
    if (depth > most_depth || ++visits_ > most_visits || row_of(node.code).spelling == nullptr)
      return false;
    const std::size_t known = condition_.size();
    const bool same = node.code == Code::select && is_uniform(node.b) && is_uniform(node.c)
                          ? is_uniform(node.a) || is_set(node.a, depth + 1)
                          : is_same(node.a, depth + 1) && is_same(node.b, depth + 1) &&
                                is_same(node.c, depth + 1);
    if (!same) condition_.resize(known);
    return same;
  }

  /// Whether the condition now sets the mask in all lanes.
  // NOLINTNEXTLINE(misc-no-recursion): as above.
  bool is_set(NodeId mask, int depth = 0) {
    const Node& node = writer_.graph()[mask];
    if (node.code == Code::bit_and && depth <= most_depth)
      return is_set(node.a, depth + 1) && is_set(node.b, depth + 1);
    if (node.code == Code::equal)
      return without_bounds(node.a) == without_bounds(node.b) && !start_of(node.a).empty() &&
             !start_of(node.b).empty();
    if (node.code < Code::less || node.code > Code::at_least || !is_uniform(node.b)) return false;
    const std::string first = start_of(node.a, depth);
    if (first.empty()) return false;
    require_no_wrap(node.a, first);
    const bool is_upper = node.code == Code::less || node.code == Code::at_most;
    require(fill(row_of(node.code).spelling,
                 {{"a", is_upper ? end_of(node.a, first) : first}, {"b", writer_.name(node.b)}}));
    return true;
  }

  /// Whether the condition now clears the mask in all lanes.
  // NOLINTNEXTLINE(misc-no-recursion): as above.
  bool is_clear(NodeId mask) {
    const Node& node = writer_.graph()[mask];
    if (++visits_ > most_visits) return false;
    if (!node.varying) {
      require(cat({"!", writer_.name(mask)}));
      return true;
    }
    if (node.code == Code::bit_or) return is_clear(node.a) && is_clear(node.b);
    if (node.code == Code::bit_and) return is_clear(node.a);  // The mask of a fault comes first.
    return node.code == Code::mask_not && is_set(node.a);
  }

  [[nodiscard]] const std::string& condition() const { return condition_; }

  /// `quick` under the condition, and else `general`.
  [[nodiscard]] std::string choose(const std::string& quick, const std::string& general) const {
    if (condition_.empty()) return quick;
    return cat({"__builtin_expect(", condition_, ", 1) ? ", quick, " : (", general, ")"});
  }

 private:
  // A search of a graph that shares its nodes could take exponential time.
  static constexpr int most_depth = 9;
  static constexpr int most_visits = 200;

  [[nodiscard]] bool is_uniform(NodeId id) const { return !writer_.graph()[id].varying; }

  /// Whether the other side of a select is a bound, or the start of a grid's next row. Any other
  /// may be the usual one.
  [[nodiscard]] bool may_choose(const Node& select) const {
    const Node& other = writer_.graph()[select.c];
    return is_uniform(select.c) || (other.code == Code::subtract && other.a == select.b);
  }

  /// The node that has an index's bits while its stride is 1.
  [[nodiscard]] NodeId without_bounds(NodeId id) const {
    const Graph& graph = writer_.graph();
    for (;;) {
      const Node& node = graph[id];
      const bool is_bound = node.code == Code::select && !is_uniform(node.a);
      if (!is_bound &&
          (node.code != Code::convert || size_of(graph[node.a].type) != size_of(node.type)))
        return id;
      id = is_bound ? node.b : node.a;
    }
  }

  /// A column of a grid. The tracer has kept the divisor from 0 and -1.
  // NOLINTNEXTLINE(misc-no-recursion): as above.
  std::string remainder_of(const Node& node, int depth) {
    const std::string from = start_of(node.a, depth + 1);
    if (from.empty()) return "";
    const std::string divisor = writer_.name(node.b);
    const std::string first = cat({"(", from, " % ", divisor, ")"});
    require_no_wrap(node.a, from);
    require(cat(
        {from, " >= 0 && ", first, " < ", divisor, " && ", divisor, " - ", first, " > ", rise_}));
    return first;
  }

  [[nodiscard]] std::string end_of(NodeId id, const std::string& start) const {
    return cat({"(", name_of(writer_.graph()[id].type), ")((ulong)", start, " + ", rise_, ")"});
  }
  void require_no_wrap(NodeId id, const std::string& start) {
    require(cat({start, " < ", end_of(id, start)}));
  }
  void require(const std::string& what) {
    if (!contains(condition_, cat({"(", what, ")"})))
      append(condition_, {condition_.empty() ? "(" : " & (", what, ")"});
  }

  const ExpressionWriter& writer_;
  int rise_;
  int visits_ = 0;
  std::string condition_;
};

CLFOLD_END
