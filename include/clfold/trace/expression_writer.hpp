// Spells a graph's nodes as OpenCL C expressions at one width.
#pragma once

#include <string>
#include <string_view>

#include "clfold/source/literal.hpp"
#include "clfold/source/program_text.hpp"
#include "clfold/trace/graph.hpp"

namespace clfold::detail {

/// At width 32 a value is a struct of two 16-vectors, and each expression is written per `half`.
/// Inputs are named `x0`, `x1`, ..., parameters `p0`, ... and arrays `array0`, ....
class ExpressionWriter {
 public:
  ExpressionWriter(const Graph& graph, int width) : graph_(graph), width_(width) {}

  [[nodiscard]] int width(NodeId id) const { return graph_[id].varying ? width_ : 1; }
  [[nodiscard]] int lanes(NodeId id) const { return smaller(width(id), 16); }

  /// The scalar type of the node at this width. Vector masks are signed integers.
  [[nodiscard]] Type element(NodeId id) const {
    const Node& node = graph_[id];
    if (node.type != Type::mask || width(id) == 1) return node.type;
    return integer_type(node.mask_size, true);
  }

  [[nodiscard]] CLFOLD_COLD std::string name(NodeId id, int half = -1) const {
    const Node& node = graph_[id];
    if (node.code == Code::literal) return literal(node.type, node.data);
    if (node.code == Code::parameter) return cat({"p", node.data});
    const char* member = half < 0 || width(id) < 32 ? "" : half == 0 ? ".lo" : ".hi";
    if (node.code == Code::input) return cat({"x", node.data, member});
    return cat({"v", id, member});
  }

  /// One half of the node as a vector of `count` lanes. A mask gets lanes of `mask_size` bytes.
  [[nodiscard]] CLFOLD_COLD std::string spread(NodeId id, int half, int count,
                                               unsigned mask_size = 4) const {
    const Node& node = graph_[id];
    std::string text = name(id, half);
    if (count == 1) return text;
    if (node.type != Type::mask) {
      return node.varying ? text : cat({"(", vector_name(node.type, count), ")(", text, ")"});
    }
    const std::string type = vector_name(integer_type(mask_size, true), count);
    if (!node.varying) return fill("($0)($1 ? -1 : 0)", {type, text});
    return node.mask_size == mask_size ? text : fill("convert_$0($1)", {type, text});
  }

  /// The whole node at `to_width`, as an initialiser.
  [[nodiscard]] CLFOLD_COLD std::string whole(NodeId id, int to_width) const {
    if (to_width < 32) return spread(id, 0, to_width);
    if (graph_[id].varying && graph_[id].mask_size == 4) return name(id);
    const Type type = graph_[id].type == Type::mask ? Type::i32 : graph_[id].type;
    return fill("($0){$1, $2}", {vector_name(type, 32), spread(id, 0, 16), spread(id, 1, 16)});
  }

  /// One half of an expression node.
  [[nodiscard]] CLFOLD_COLD std::string expression(NodeId id, int half) const {
    const Node& node = graph_[id];
    const int count = lanes(id);
    const std::string type = vector_name(element(id), count);
    switch (node.code) {
      case Code::load:
        return fill("load_$0(array$1, at$2, last, access)",
                    {type, node.data, half == 1 ? " + 16" : ""});
      case Code::gather:
        return gather(id, half);
      case Code::negate:
        return cat({"-", name(node.a, half)});
      case Code::invert:
        return cat({element(id) == Type::mask ? "!" : "~", name(node.a, half)});
      case Code::select:
        return choice(id, half);
      case Code::convert:
        return fill(count == 1 ? "($0)$1" : "convert_$0($1)", {type, name(node.a, half)});
      case Code::reinterpret:
        return fill("as_$0($1)", {type, name(node.a, half)});
      case Code::builtin:
        return builtin(id, half);
      case Code::variable:
      case Code::read:
        return spread(node.a, half, count);
      default:
        return binary(id, half);
    }
  }

  /// The statements of a scatter node, whose index and value both vary.
  [[nodiscard]] CLFOLD_COLD std::string scatter(NodeId id) const {
    const Node& node = graph_[id];
    std::string text;
    for (int lane = 0; lane < width(id); ++lane) {
      const std::string member =
          width(id) == 1 ? "" : cat({".s", hexadecimal(static_cast<unsigned>(lane % 16))});
      text += fill("((__global $0*)array$1)[$2$4] = $3$4; ",
                   {name_of(node.type), node.data, name(node.a, lane / 16), name(node.b, lane / 16),
                    member});
    }
    return text;
  }

 private:
  [[nodiscard]] CLFOLD_COLD std::string binary(NodeId id, int half) const {
    const Node& node = graph_[id];
    const int count = lanes(id);
    const bool signed_wrap = is_signed_integer(node.type) && node.code != Code::bitwise &&
                             contains("+ - * <<", node.name);
    // Elsewhere OpenCL C widens a scalar operand by itself.
    const bool both_vectors = node.code == Code::shift || graph_[node.a].type == Type::mask;
    const auto side = [&](NodeId operand) {
      const int operand_lanes = both_vectors ? count : lanes(operand);
      std::string text = spread(operand, half, operand_lanes, node.mask_size);
      if (!signed_wrap) return text;
      const Type unsigned_type = integer_type(size_of(node.type), false);
      return fill("as_$0($1)", {vector_name(unsigned_type, operand_lanes), text});
    };
    return fill(signed_wrap ? "as_$3($0 $1 $2)" : "$0 $1 $2",
                {side(node.a), node.name, side(node.b), vector_name(node.type, count)});
  }

  [[nodiscard]] CLFOLD_COLD std::string choice(NodeId id, int half) const {
    const Node& node = graph_[id];
    return fill("$0 ? $1 : $2", {spread(node.a, half, lanes(node.a), size_of(node.type)),
                                 spread(node.b, half, lanes(id)), spread(node.c, half, lanes(id))});
  }

  [[nodiscard]] CLFOLD_COLD std::string builtin(NodeId id, int half) const {
    const Node& node = graph_[id];
    std::string text = cat({node.name, "(", spread(node.a, half, lanes(id))});
    for (const NodeId operand : {node.b, node.c}) {
      if (operand != no_node) append(text, {", ", spread(operand, half, lanes(id))});
    }
    return text += ")";
  }

  [[nodiscard]] CLFOLD_COLD std::string gather(NodeId id, int half) const {
    const Node& node = graph_[id];
    const std::string index = name(node.a, half);
    if (lanes(id) == 1) return fill("array$0[$1]", {node.data, index});
    std::string text = cat({"(", vector_name(node.type, lanes(id)), ")("});
    for (int lane = 0; lane < lanes(id); ++lane) {
      text += fill("$0array$1[$2.s$3]", {lane == 0 ? "" : ", ", node.data, index,
                                         hexadecimal(static_cast<std::uint64_t>(lane))});
    }
    return text += ")";
  }

  const Graph& graph_;
  int width_;
};

}  // namespace clfold::detail
