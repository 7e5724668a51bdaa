// Spells the nodes whose text depends on the driver, and collects the definitions that they need.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "clfold/codegen/avx512.hpp"
#include "clfold/codegen/dialect.hpp"
#include "clfold/codegen/exchange.hpp"
#include "clfold/codegen/expression_writer.hpp"
#include "clfold/codegen/fixed_offset.hpp"
#include "clfold/codegen/ptx.hpp"
#include "clfold/codegen/rounded.hpp"
#include "clfold/codegen/tile_load.hpp"
#include "clfold/codegen/unit_stride.hpp"

CLFOLD_BEGIN_COLD

/// Each definition stands once, and before its first use.
class NodeWriter {
 public:
  NodeWriter(Dialect dialect, Rounding rounding) : dialect_(dialect), rounding_(rounding) {}

  [[nodiscard]] Dialect dialect() const { return dialect_; }

  [[nodiscard]] Rounding rounding() const { return rounding_; }

  [[nodiscard]] const std::string& definitions() const { return definitions_; }

  /// True the first time that it is asked about `name`.
  bool is_new(std::string_view name) {
    const std::string entry = cat({" ", name, " "});
    if (contains(names_, entry)) return false;
    names_ += entry;
    return true;
  }

  void expect_huge_tables() { has_huge_tables_ = true; }

  void define(std::string_view text) { definitions_ += text; }

  /// The name of a vector type, defining it if it is a pair of 16-vectors.
  std::string type_name(Type type, int width) {
    if (type == Type::mask && width > 1) type = Type::i32;
    std::string name = vector_name(type, width);
    if (width == 32 && is_new(name)) {
      append(definitions_, {"typedef struct { ", name_of(type), "16 lo, hi; } ", name, ";\n\n"});
    }
    return name;
  }

  /// Defines the function that reads `lanes` neighbours, up to 16, from an array of `type`.
  void define_load(Type type, int lanes) {
    const std::string name = vector_name(type, lanes);
    if (!is_new(cat({"load_", name}))) return;
    define(load_function(type, lanes, dialect_));
  }

  /// Defines the library's own float division or square root, and returns its name.
  std::string rounded_function(bool divides, int lanes) {
    std::string name =
        cat({divides ? "rounded_divide_" : "rounded_sqrt_", vector_name(Type::f32, lanes)});
    if (is_new(name)) define(rounded_definition(divides, lanes));
    return name;
  }

 protected:
  /// Whether this device has a quicker way than `/` to divide the graph's doubles.
  [[nodiscard]] bool has_own_divide(const Graph& graph, int width) const {
    if (dialect_ == Dialect::ptx) return width > 1 && width < 32;
    return dialect_ == Dialect::cpu && width == 32 && waits_for_divider(graph);
  }

  std::string own_divide(const ExpressionWriter& writer, NodeId id) {
    const Node& node = writer.graph()[id];
    const int width = writer.width(id);
    type_name(Type::f64, width);
    if (is_new("divide")) define(dialect_ == Dialect::ptx ? ptx_divide(width) : avx512_divide);
    return declare(
        writer, id,
        cat({"divide(", writer.whole(node.a, width), ", ", writer.whole(node.b, width), ")"}));
  }

  [[nodiscard]] bool seeks_unit_strides(const ExpressionWriter& writer, NodeId id) const {
    return dialect_ == Dialect::cpu && writer.has_lanes() && writer.width(id) > 1;
  }

  std::string expression(const ExpressionWriter& writer, NodeId id, int half) {
    const Node& node = writer.graph()[id];
    if (seeks_unit_strides(writer, id)) {
      if (node.code == Code::gather) return gather(writer, id, half);
      if (node.code == Code::select) return guarded(writer, id, half);
    }
    if (dialect_ == Dialect::ptx && !has_huge_tables_ && is_gather_at_offset(writer, id))
      return gather_at_offset(writer, id);
    const bool divides = node.code == Code::divide;
    if (rounding_ == Rounding::driver || node.type != Type::f32 ||
        !(divides || node.code == Code::sqrt)) {
      return writer.expression(id, half);
    }
    rounded_function(divides, writer.lanes(id));
    return writer.expression(id, half,
                             divides ? "rounded_divide_$type($a, $b)" : "rounded_sqrt_$type($a)");
  }

  std::string exchange(const ExpressionWriter& writer, NodeId id) {
    const Node& node = writer.graph()[id];
    if (writer.widest() == row_size) return declare(writer, id, exchange_in_vector(writer, node));
    if (node.data == own_element) return declare(writer, id, pick_element(writer, node));
    const bool leaves_warp = node.data >= row_size && node.data <= group_members;
    if (dialect_ != Dialect::ptx || leaves_warp) return exchange_in_group(writer, id);
    if (is_new("shuffled")) define(shuffle_ptx);
    return declare(writer, id, exchange_in_warp(writer, node));
  }

  static std::string tally_add(const ExpressionWriter& writer, const Node& node) {
    const int lanes = std::min(writer.widest(), 16);
    std::string text;
    for (int half = 0; half * lanes < writer.widest(); ++half) {
      std::string keys = writer.spread(node.a, half, lanes);
      if (node.c != no_node)
        keys = cat({writer.spread(node.c, half, lanes), " ? ", keys, " : NONE"});
      append(text, {"tally_add(adder, ", node.data / 2, ", ", node.data % 2, ", ", keys, ", ",
                    writer.spread(node.b, half, lanes), ");\n"});
    }
    return text;
  }

  /// Whether a lane of the mask is set. See `slow_any` and `inverted_fold` in runtime/quirks.hpp.
  std::string any(const ExpressionWriter& writer, NodeId mask) {
    if (writer.width(mask) == 1) return writer.name(mask);
    std::string name = "any";
    for (int lanes = 2; dialect_ == Dialect::cpu && lanes <= writer.lanes(mask); lanes *= 2) {
      const std::string type = vector_name(writer.element(mask), lanes);
      const std::string half = std::exchange(name, cat({"any_", type}));
      if (!is_new(name)) continue;
      append(definitions_, {"CLFOLD_INLINE bool ", name, "(const ", type, " mask) { return ",
                            lanes == 2 ? "" : half, "(mask.lo | mask.hi); }\n"});
    }
    return cat({name, "(", writer.name(mask, 0), writer.width(mask) == 32 ? " | " : "",
                writer.width(mask) == 32 ? writer.name(mask, 1) : "", ")"});
  }

  std::string declare(const ExpressionWriter& writer, NodeId id, const std::string& value) {
    return cat({writer.graph()[id].code == Code::variable ? "" : "const ",
                type_name(writer.element(id), writer.width(id)), " v", id, " = ", value, ";"});
  }

  Dialect dialect_;
  std::string definitions_;

 private:
  std::string gather(const ExpressionWriter& writer, NodeId id, int half) {
    const Node& node = writer.graph()[id];
    UnitStride stride(writer);
    const std::string first = stride.start_of(node.a);
    if (first.empty() && writer.lanes(id) == 16 && is_search_probe(writer.graph(), id)) {
      if (is_new("gather_near")) define(avx512_gather_near);
      return cat({"gather_near(array", node.data, ", ", writer.name(node.a, half), ")"});
    }
    if (UnitStride same(writer); first.empty()) {  // A failed search leaves its conditions.
      if (!same.is_same(node.a)) return writer.expression(id, half);
      return same.choose(
          cat({"(", vector_name(node.type, writer.lanes(id)), ")(", writer.place(id, 0), ")"}),
          writer.expression(id, half));
    }
    const std::string type = vector_name(node.type, writer.lanes(id));
    define_load(node.type, writer.lanes(id));
    return stride.choose(cat({"load_", type, "(array", node.data, ", ", first,
                              half == 1 ? " + 16" : "", ", 0, UNALIGNED)"}),
                         writer.expression(id, half));
  }

  /// A select, which may keep a look-up from the edge of a grid.
  static std::string guarded(const ExpressionWriter& writer, NodeId id, int half) {
    const Node& node = writer.graph()[id];
    UnitStride stride(writer);
    if (writer.graph()[node.b].code != Code::gather || !stride.is_set(node.a))
      return writer.expression(id, half);
    return stride.choose(writer.spread(node.b, half, writer.lanes(id)),
                         writer.expression(id, half));
  }

  Rounding rounding_;
  bool has_huge_tables_ = false;
  std::string names_;
};

CLFOLD_END
