// Spells a graph's nodes as OpenCL C expressions at one width.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "clfold/codegen/inlining.hpp"
#include "clfold/codegen/literal.hpp"
#include "clfold/codegen/program_text.hpp"
#include "clfold/core/fill.hpp"
#include "clfold/ir/graph.hpp"

CLFOLD_BEGIN_COLD

/// What follows a vector's name to give one of its `width` lanes.
inline std::string lane_member(int lane, int width) {
  if (width == 1) return "";
  return cat({width < 32  ? ""
              : lane < 16 ? ".lo"
                          : ".hi",
              ".s", hexadecimal(static_cast<unsigned>(lane) % 16)});
}

/// The function that loads a `vector` of the members at byte `member` of an array's records.
inline std::string record_load_name(std::uint64_t array, const std::string& vector,
                                    std::uint64_t member) {
  return cat({"load", array, "_", vector, "_at", member});
}

/// The number of the result that a work-item computes, in a sweep or among replicates.
inline constexpr const char* result_layer = "own_result";

/// Where a sweep keeps the vector of `lanes` elements from `index` on, for the value that starts at
/// byte `offset` of the SAVED_BYTES that each element has.
inline std::string saved_address(std::string_view vector, std::uint64_t offset, const char* index,
                                 int lanes) {
  return cat({"((__global ", vector, "*)(saved + (", result_layer, " % replicates * SAVED_BYTES + ",
              offset, ") * saved_stride) + (", index, " - begin) / ", lanes, ")"});
}

/// At width 32 a value is a struct of two 16-vectors, and each expression is written per `half`.
/// Inputs are named `x0`, `x1`, ..., parameters `p0`, ... and arrays `array0`, ....
class ExpressionWriter {
 public:
  ExpressionWriter(const Graph& graph, int width, bool has_lanes = false)
      : graph_(graph), width_(width), has_lanes_(has_lanes) {}

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] bool has_lanes() const { return has_lanes_; }
  [[nodiscard]] bool inlines(NodeId call) const {
    if (!inlining_) inlining_.emplace(graph_);
    return inlining_->allows(call);
  }
  [[nodiscard]] int widest() const { return width_; }
  [[nodiscard]] int width(NodeId id) const { return graph_[id].varying ? width_ : 1; }
  [[nodiscard]] int lanes(NodeId id) const { return std::min(width(id), 16); }

  /// The scalar type of the node at this width. Vector masks are signed integers.
  [[nodiscard]] Type element(NodeId id) const {
    const Node& node = graph_[id];
    if (node.type != Type::mask || width(id) == 1) return node.type;
    return integer_type(node.mask_size, true);
  }

  [[nodiscard]] std::string name(NodeId id, int half = -1) const {
    const Node& node = graph_[id];
    if (node.code == Code::literal) return literal(node.type, node.data);
    if (node.code == Code::parameter) return cat({"p", node.data});
    const char* member = half < 0 || width(id) < 32 ? "" : half == 0 ? ".lo" : ".hi";
    if (node.code == Code::input) return cat({"x", node.data, member});
    return cat({"v", id, member});
  }

  /// One lane of the node, as a scalar.
  [[nodiscard]] std::string lane(NodeId id, int lane) const {
    return cat({name(id), lane_member(lane, width(id))});
  }

  /// One half of the node as a vector of `count` lanes. A mask gets lanes of `mask_size` bytes.
  [[nodiscard]] std::string spread(NodeId id, int half, int count, unsigned mask_size = 4) const {
    const Node& node = graph_[id];
    const bool is_mask = node.type == Type::mask;
    if (count == 1 || (node.varying && (!is_mask || node.mask_size == mask_size))) {
      return name(id, half);
    }
    return cat({node.varying ? "convert_" : "(",
                vector_name(is_mask ? integer_type(mask_size, true) : node.type, count),
                node.varying ? "(" : ")(", name(id, half),
                is_mask && !node.varying ? " ? -1 : 0)" : ")"});
  }

  /// The whole node at `to_width`, as an initialiser.
  [[nodiscard]] std::string whole(NodeId id, int to_width) const {
    if (to_width < 32) return spread(id, 0, to_width);
    if (graph_[id].varying && graph_[id].mask_size == 4) return name(id);
    const Type type = graph_[id].type == Type::mask ? Type::i32 : graph_[id].type;
    return cat({"(", vector_name(type, 32), "){", spread(id, 0, 16), ", ", spread(id, 1, 16), "}"});
  }

  /// One half of a node that has a value. `spelling` may replace that of the table.
  [[nodiscard]] std::string expression(NodeId id, int half, const char* spelling = nullptr) const {
    const Node& node = graph_[id];
    const std::string type = vector_name(element(id), lanes(id));
    if (node.code == Code::load && node.a != no_node) {
      return cat({record_load_name(node.data, type, graph_[node.a].data), "(array", node.data,
                  ", stride", node.data, half == 1 ? ", at + 16" : ", at", ", last, access)"});
    }
    if (node.code == Code::load) {
      return cat({"load_", type, "(array", node.data, half == 1 ? ", at + 16" : ", at",
                  ", last, access)"});
    }
    if (node.code == Code::result_number) return cat({result_layer, " / replicates"});
    if (node.code == Code::replicate) return cat({result_layer, " % replicates"});
    if (node.code == Code::saved) {
      return cat(
          {saved_address(type, node.data, "(block + row + lane)", lanes(id)), "[", half, "]"});
    }
    if (node.code == Code::variable || node.code == Code::read) return operand(id, node.a, half);
    if (node.code == Code::gather || node.code == Code::read_cell) {
      std::string text = lanes(id) == 1 ? "" : cat({"(", type, ")"});
      for (int k = 0; k < lanes(id); ++k)
        append(text, {k == 0 ? "(" : ", ", place(id, 16 * half + k)});
      return text += ")";
    }
    if (spelling == nullptr) spelling = spelling_of(id);
    const std::string text = fill(spelling, {{"a", operand(id, node.a, half)},
                                             {"b?", operand(id, node.b, half)},
                                             {"c?", operand(id, node.c, half)},
                                             {"name?", node.name != nullptr ? node.name : ""},
                                             {"type?", type}});
    return wraps(node) ? cat({"as_", type, "(", text, ")"}) : text;
  }

  /// Where one lane of a gather, a scatter or an access to a cell finds its element.
  [[nodiscard]] std::string place(NodeId id, int k) const {
    const Node& node = graph_[id];
    const char* type = name_of(node.type);
    if (node.code == Code::gather) return cat({"array", node.data, "[", lane(node.a, k), "]"});
    if (node.code == Code::scatter) {
      return cat({"((__global ", type, "*)array", node.data, ")[", lane(node.a, k), "]"});
    }
    const NodeId index = node.code == Code::read_cell ? node.b : node.c;
    if (!graph_[node.a].varying) return cat({"v", node.a, "[", lane(index, k), "]"});
    return cat({"((", type, "*)&v", node.a, "[", lane(index, k), "])[", k, "]"});
  }

 private:
  [[nodiscard]] const char* spelling_of(NodeId id) const {
    const Node& node = graph_[id];
    if (node.code == Code::driver) {
      return node.b == no_node   ? "$name($a)"
             : node.c == no_node ? "$name($a, $b)"
                                 : "$name($a, $b, $c)";
    }
    // See `opaque_conversion` in runtime/quirks.hpp.
    return node.code == Code::convert && lanes(id) == 1 ? "($type)$a" : row_of(node.code).spelling;
  }

  /// Signed overflow is undefined in OpenCL C.
  static bool wraps(const Node& node) {
    return row_of(node.code).gives == Gives::wraps && is_signed_integer(node.type);
  }

  /// `given` as node `user` needs it.
  [[nodiscard]] std::string operand(NodeId user, NodeId given, int half) const {
    if (given == no_node) return "";
    const Node& node = graph_[user];
    if (node.code == Code::select && given == node.a && node.type != Type::mask) {
      return spread(given, half, lanes(given), size_of(node.type));
    }
    std::string text = spread(given, half, lanes(user), node.mask_size);
    if (!wraps(node)) return text;
    const Type bits = integer_type(size_of(node.type), false);
    return cat({"as_", vector_name(bits, lanes(user)), "(", text, ")"});
  }

  const Graph& graph_;
  int width_;
  bool has_lanes_;
  mutable std::optional<Inlining> inlining_;  // The graph may be filled in after this is made.
};

CLFOLD_END
