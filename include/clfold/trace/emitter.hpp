// Turns graphs into the statements and functions of one OpenCL C program.
#pragma once

#include <string>
#include <string_view>

#include "clfold/trace/avx512.hpp"
#include "clfold/trace/expression_writer.hpp"
#include "clfold/trace/liveness.hpp"
#include "clfold/trace/ptx.hpp"
#include "clfold/trace/rounded.hpp"

namespace clfold::detail {

/// Collects the definitions that the emitted statements need, each once and before its first use.
class Emitter {
 public:
  /// `accumulator` is the program's TYPE1.
  Emitter(Type accumulator, int width, Dialect dialect = Dialect::generic,
          Rounding rounding = Rounding::driver)
      : accumulator_(accumulator), width_(width), dialect_(dialect), rounding_(rounding) {}

  [[nodiscard]] Type accumulator() const { return accumulator_; }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] Dialect dialect() const { return dialect_; }
  [[nodiscard]] Rounding rounding() const { return rounding_; }
  [[nodiscard]] const std::string& definitions() const { return definitions_; }

  /// True the first time that it is asked about `name`.
  CLFOLD_COLD bool is_new(std::string_view name) {
    const std::string entry = cat({" ", name, " "});
    if (contains(names_, entry)) return false;
    names_ += entry;
    return true;
  }

  void define(std::string_view text) { definitions_ += text; }

  /// The name of a vector type, defining it if it is a pair of 16-vectors.
  CLFOLD_COLD std::string type_name(Type type, int width) {
    if (type == Type::mask && width > 1) type = Type::i32;
    std::string name = vector_name(type, width);
    if (width == 32 && is_new(name)) {
      define(fill("typedef struct { $016 lo, hi; } $1;\n\n", {name_of(type), name}));
    }
    return name;
  }

  /// Defines the library's own float division or square root, and returns its name.
  CLFOLD_COLD std::string rounded_function(bool divides, int lanes) {
    std::string name =
        cat({divides ? "rounded_divide_" : "rounded_sqrt_", vector_name(Type::f32, lanes)});
    if (is_new(name)) define(divides ? rounded_divide(lanes) : rounded_sqrt(lanes));
    return name;
  }

  /// The statements that compute the graph's outputs. `each_step` ends every counted loop's body.
  CLFOLD_COLD std::string statements(const Graph& graph, int width, const char* each_step = "") {
    const ExpressionWriter writer(graph, width);
    const std::string live = live_nodes(graph);
    const bool divides = has_own_divide(graph, width);
    std::string text;
    std::string indent = "  ";
    NodeId innermost = no_node;  // The last loop that began, and where its lines start.
    std::size_t loop_start = 0;
    bool draws = false;
    for (NodeId id = 0; id < static_cast<NodeId>(live.size()); ++id) {
      if (live[static_cast<std::size_t>(id)] == '\0') continue;
      const Node& node = graph[id];
      if (node.code == Code::end && graph[node.a].code == Code::begin_loop && *each_step != '\0') {
        append(text, {indent, each_step, "\n"});
      }
      if (node.code == Code::end) indent.erase(0, 2);
      if (node.code == Code::begin_loop) {
        innermost = id;
        loop_start = text.size();
        draws = false;
      }
      draws = draws || node.code == Code::begin_if;
      if (node.code == Code::end && node.a == innermost && draws && id - innermost < 400) {
        const std::string body = text.substr(text.find('\n', loop_start) + 1);
        text.resize(loop_start);
        text += four_at_a_time(body, indent, innermost, writer.name(graph[innermost].a));
      }
      const std::string line = divides && is_double_division(node) ? own_divide(node, writer, id)
                                                                   : statement(graph, writer, id);
      if (!line.empty()) append(text, {indent, line, "\n"});
      if (line.ends_with('{')) indent += "  ";
    }
    return text;
  }

  /// Defines `function` at this width and returns its name. One output is returned; several are
  /// written through pointers.
  CLFOLD_COLD std::string function(const Function& function, int width) {
    const bool for_cpu = dialect_ == Dialect::cpu && function.on_cpu != nullptr;
    const Graph& graph = (for_cpu ? *function.on_cpu : function).graph;
    std::string name = cat({function.name, "_", vector_name(graph[0].type, width)});
    if (!is_new(name)) return name;
    const ExpressionWriter writer(graph, width);
    std::string parameters;
    for (const Node& node : graph.nodes) {
      if (node.code != Code::input) break;
      parameters += fill("$0const $1 x$2",
                         {node.data == 0 ? "" : ", ", type_name(node.type, width), node.data});
    }
    std::string body = statements(graph, width);
    std::string returned = "void";
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      const std::string type = type_name(graph[graph.outputs[i]].type, width);
      const std::string value = writer.whole(graph.outputs[i], width);
      if (graph.outputs.size() == 1) {
        returned = type;
        body += fill("  return $0;\n", {value});
      } else {
        parameters += fill(", $0* y$1", {type, i});
        body += fill("  *y$0 = $1;\n", {i, value});
      }
    }
    if (dialect_ == Dialect::ptx && function.ptx != nullptr && width < 32)
      body = ptx_body(function, width);
    define(fill("CLFOLD_INLINE $0 $1($2) {\n$3}\n\n", {returned, name, parameters, body}));
    return name;
  }

 private:
  /// A generator's position repeats every four steps. Written four at a time, a loop shows the
  /// compiler which steps draw new words, and it drops the branches and counts.
  CLFOLD_COLD static std::string four_at_a_time(const std::string& body, const std::string& indent,
                                                NodeId id, const std::string& count) {
    return fill(
        "$0ulong v$1 = 0;\n$0while ($2 - v$1 >= 4) _Pragma(\"unroll\") for (int k = 0; k < 4; ++k, "
        "++v$1) {\n"
        "$3$0}\n$0for (; v$1 < $2; ++v$1) {\n$3",
        {indent, id, count, body});
  }

  /// Whether this device has a quicker way than `/` to divide the graph's doubles.
  [[nodiscard]] bool has_own_divide(const Graph& graph, int width) const {
    if (dialect_ == Dialect::ptx) return width > 1 && width < 32;
    return dialect_ == Dialect::cpu && width == 32 && waits_for_divider(graph);
  }

  CLFOLD_COLD std::string own_divide(const Node& node, const ExpressionWriter& writer, NodeId id) {
    const int width = writer.width(id);
    type_name(Type::f64, width);
    if (is_new("divide")) define(dialect_ == Dialect::ptx ? ptx_divide(width) : avx512_divide);
    return declare(
        writer, id,
        fill("divide($0, $1)", {writer.whole(node.a, width), writer.whole(node.b, width)}));
  }

  CLFOLD_COLD std::string statement(const Graph& graph, const ExpressionWriter& writer, NodeId id) {
    const Node& node = graph[id];
    const int width = writer.width(id);
    switch (node.code) {
      case Code::input:
      case Code::parameter:
      case Code::literal:
        return "";
      case Code::call:
        return node.function->graph.outputs.size() == 1 ? "" : call_with_outputs(graph, writer, id);
      case Code::result:
        if (graph[node.a].function->graph.outputs.size() > 1) {
          return declare(writer, id, fill("v$0_$1", {node.a, node.data}));
        }
        return declare(writer, id,
                       fill("$0($1)", {function(*graph[node.a].function, width),
                                       arguments(graph, writer, node.a)}));
      case Code::foreign:
        return declare(writer, id,
                       fill("$0($1)", {graph.foreign->define(*this, graph, id),
                                       arguments(graph, writer, id)}));
      case Code::assign:
        return fill("v$0 = $1;", {node.a, writer.whole(node.b, writer.width(node.a))});
      case Code::scatter:
        return writer.scatter(id);
      case Code::begin_if:
        return fill("if ($0) {", {writer.name(node.a)});
      case Code::begin_loop:
        return fill("for (ulong v$0 = 0; v$0 < $1; ++v$0) {", {id, writer.name(node.a)});
      case Code::begin_repeat:
        return "for (;;) {";
      case Code::leave_unless:
        return leave_unless(writer, id, node.b);
      case Code::end:
        return "}";
      default:
        return declare(writer, id,
                       width < 32 ? expression(node, writer, id, 0)
                                  : fill("{$0, $1}", {expression(node, writer, id, 0),
                                                      expression(node, writer, id, 1)}),
                       node.code == Code::variable ? "" : "const ");
    }
  }

  CLFOLD_COLD std::string expression(const Node& node, const ExpressionWriter& writer, NodeId id,
                                     int half) {
    const bool divides = node.code == Code::arithmetic && node.name[0] == '/';
    const bool is_root = node.code == Code::builtin && std::string_view(node.name) == "sqrt";
    if (rounding_ == Rounding::driver || node.type != Type::f32 || !(divides || is_root)) {
      return writer.expression(id, half);
    }
    const int lanes = writer.lanes(id);
    return fill(divides ? "$0($1, $2)" : "$0($1)",
                {rounded_function(divides, lanes), writer.spread(node.a, half, lanes),
                 divides ? writer.spread(node.b, half, lanes) : ""});
  }

  /// PoCL's `any` branches on each pair of lanes, so there the mask is folded by halves. Nowhere
  /// else: the assembler of NVIDIA's driver 580 turns that fold of four lanes into an endless loop.
  [[nodiscard]] CLFOLD_COLD std::string leave_unless(const ExpressionWriter& writer, NodeId id,
                                                     NodeId mask) const {
    std::string text;
    std::string name = writer.name(mask);
    for (int width = writer.width(mask) / 2; width > 0; width /= 2) {
      if (dialect_ != Dialect::cpu && width < 16)
        return text += fill("if (!any($0)) break;", {name});
      const std::string half = cat({"v", id, "_", width});
      text += fill("const $0 $1 = $2.lo | $2.hi; ",
                   {vector_name(writer.element(mask), width), half, name});
      name = half;
    }
    return text += fill("if (!$0) break;", {name});
  }

  CLFOLD_COLD std::string declare(const ExpressionWriter& writer, NodeId id,
                                  const std::string& value, const char* qualifier = "const ") {
    return fill("$0$1 v$2 = $3;",
                {qualifier, type_name(writer.element(id), writer.width(id)), id, value});
  }

  CLFOLD_COLD static std::string arguments(const Graph& graph, const ExpressionWriter& writer,
                                           NodeId id) {
    std::string text;
    for (std::size_t i = 0; i < graph[id].data; ++i) {
      append(text, {i == 0 ? "" : ", ",
                    writer.whole(graph.arguments[graph[id].first + i], writer.width(id))});
    }
    return text;
  }

  CLFOLD_COLD std::string call_with_outputs(const Graph& graph, const ExpressionWriter& writer,
                                            NodeId id) {
    const Graph& callee = graph[id].function->graph;
    std::string declarations;
    std::string pointers;
    for (std::size_t i = 0; i < callee.outputs.size(); ++i) {
      declarations +=
          fill("$0 v$1_$2; ", {type_name(callee[callee.outputs[i]].type, writer.width(id)), id, i});
      pointers += fill(", &v$0_$1", {id, i});
    }
    return fill("$0$1($2$3);", {declarations, function(*graph[id].function, writer.width(id)),
                                arguments(graph, writer, id), pointers});
  }

  Type accumulator_;
  int width_;
  Dialect dialect_;
  Rounding rounding_;
  std::string definitions_;
  std::string names_;
};

}  // namespace clfold::detail
