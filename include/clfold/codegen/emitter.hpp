// Turns graphs into the statements and functions of one OpenCL C program.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "clfold/codegen/avx512.hpp"
#include "clfold/codegen/dialect.hpp"
#include "clfold/codegen/expression_writer.hpp"
#include "clfold/codegen/layout.hpp"
#include "clfold/codegen/node_writer.hpp"
#include "clfold/codegen/ptx.hpp"
#include "clfold/codegen/row_store.hpp"
#include "clfold/codegen/unit_stride.hpp"
#include "clfold/ir/masking.hpp"
#include "clfold/ir/passes.hpp"

CLFOLD_BEGIN_COLD

/// How the statements of a graph hand over its outputs.
struct BodyStyle {
  /// The statement for each output, with the holes `value`, and perhaps `unit` and `field`.
  const char* output = "";
  std::size_t fields = 1;      // In a unit.
  std::size_t units = 1;       // To write; later outputs are left out.
  const char* each_step = "";  // Ends the body of every loop.
  bool has_lanes = false;      // Whether input 2 has the numbers of neighbouring lanes.
  Sharing sharing = Sharing::alone;
  Gathering gathers = Gathering::nothing;  // In `pending`; see row_store.hpp.
  bool unrolls = false;  // Since there are too few work-items to hide the latencies.
};

class Emitter : public NodeWriter {
 public:
  /// `accumulator` is the program's TYPE1.
  Emitter(Type accumulator, int width, Dialect dialect = Dialect::generic,
          Rounding rounding = Rounding::driver)
      : NodeWriter(dialect, rounding), accumulator_(accumulator), width_(width) {}

  [[nodiscard]] Type accumulator() const { return accumulator_; }
  [[nodiscard]] int width() const { return width_; }

  /// Says that each layer of the grid computes one of several results.
  void use_layers() { layer_ = result_layer; }

  /// Takes the graph through the passes, and returns its statements.
  std::string body(const Graph& traced, int width, const BodyStyle& style) {
    Graph optimised;
    optimise(traced, style.fields * style.units, optimised, style.sharing);
    Graph masked;
    const bool masks = width > 1 && traced.has_regions;
    if (masks) RegionMasker::apply(optimised, masked);
    const ExpressionWriter writer(masks ? masked : optimised, width, style.has_lanes);
    const auto end = static_cast<NodeId>(writer.graph().nodes.size());
    return statements(writer, 0, end, style.each_step, style.gathers, style.unrolls) +
           (style.gathers != Gathering::nothing ? "  flush_row(pending);\n" : "") +
           outputs(writer, style.sharing == Sharing::alone ? width : 1, style);
  }

  static std::string outputs(const ExpressionWriter& writer, int width, const BodyStyle& style) {
    std::string text;
    for (std::size_t i = 0; i < writer.graph().outputs.size(); ++i) {
      text += fill(style.output, {{"value", writer.whole(writer.graph().outputs[i], width)},
                                  {"unit?", i / style.fields},
                                  {"field?", i % style.fields}});
    }
    return text;
  }

  /// Defines `function` at this width and returns its name. One output is returned; several are
  /// written through pointers.
  std::string function(const Function& function, int width, bool out_of_line = false) {
    const Function* own = dialect_ == Dialect::cpu   ? function.on_cpu
                          : dialect_ == Dialect::ptx ? function.on_nvidia
                                                     : nullptr;
    const Graph& graph = (own != nullptr ? *own : function).graph;
    std::string name = cat(
        {function.name, "_", vector_name(graph[0].type, width), out_of_line ? "_noinline" : ""});
    if (!is_new(name)) return name;
    std::string parameters;
    for (const Node& node : graph.nodes) {
      if (node.code != Code::input) break;
      append(parameters, {node.data == 0 ? "const " : ", const ", type_name(node.type, width), " x",
                          node.data});
    }
    const std::size_t outputs = graph.outputs.size();
    for (std::size_t i = 0; outputs > 1 && i < outputs; ++i) {
      append(parameters, {", ", type_name(graph[graph.outputs[i]].type, width), "* y", i});
    }
    const std::string returned =
        outputs > 1 ? "void" : type_name(graph[graph.outputs[0]].type, width);
    std::string text =
        dialect_ == Dialect::ptx && function.ptx != nullptr && width < 32
            ? ptx_body(function, width)
        : goes_lane_by_lane(graph, width)
            ? lane_by_lane(function, width)
            : body(graph, width,
                   {outputs > 1 ? "  *y$field = $value;\n" : "  return $value;\n", outputs});
    if (dialect_ == Dialect::cpu && function.avx512 != nullptr && width >= 16) {
      if (is_new(cat({"Zmm_", name_of(graph[0].type)}))) define(avx512_functions(graph[0].type));
      text = avx512_or(function, returned, width, text);
    }
    append(definitions_, {out_of_line ? "CLFOLD_NOINLINE " : "CLFOLD_INLINE ", returned, " ", name,
                          "(", parameters, ") {\n", text, "}\n\n"});
    return name;
  }

  /// Those of the nodes from `first` to before `last`.
  std::string statements(const ExpressionWriter& writer, NodeId first, NodeId last,
                         std::string_view each_step, Gathering gathers = Gathering::nothing,
                         bool unrolls = false) {
    const Graph& graph = writer.graph();
    std::string text;
    std::string indent = "  ";
    const bool divides = has_own_divide(graph, writer.widest());
    NodeId innermost = no_node;  // The last loop that began, and where its lines start.
    std::size_t loop_start = 0;
    bool draws = false;
    for (NodeId id = first; id < last; ++id) {
      const Node& node = graph[id];
      if (node.code == Code::end) {
        if (graph[node.a].code != Code::begin_if && !each_step.empty()) {
          append(text, {indent, each_step, "\n"});
        }
        indent.erase(0, 2);
      }
      if (node.code == Code::begin_loop) {
        innermost = id;
        loop_start = text.size();
        draws = false;
      }
      draws = draws || (node.code == Code::begin_if && !node.varying);
      if (node.code == Code::end && node.a == innermost && draws &&
          id - innermost < most_unrolled_nodes) {
        const std::string steps = text.substr(text.find('\n', loop_start) + 1);
        text.resize(loop_start);
        text += fill(four_at_a_time, {{"indent", std::string_view(indent).substr(1)},
                                      {"step", writer.name(innermost)},
                                      {"count", writer.name(graph[innermost].a)},
                                      {"body", steps}});
      }
      if (gathers != Gathering::nothing)
        append_indented(text, line_before(writer, id, gathers), indent.size());
      const std::string line = divides && is_double_division(node) ? own_divide(writer, id)
                               : is_gathered(graph, id, gathers)
                                   ? store_in_pending(writer, id, gathers)
                                   : statement(writer, id);
      const bool is_unrolled = unrolls && node.code == Code::begin_loop;
      append_indented(text, is_unrolled ? unrolling(graph, id) + line : line, indent.size());
      if (line.ends_with('{')) indent += "  ";
    }
    return text;
  }

 private:
  static constexpr NodeId most_unrolled_nodes = 400;  // Five copies of more would slow the build.

  /// A generator's position repeats every four steps. Written four at a time, a loop shows the
  /// compiler which steps draw new words, and it drops the branches and counts. The
  /// second loop takes what is left.
  static constexpr const char* four_at_a_time = R"($indent ulong $step = 0;
$indent _Pragma("unroll 1") for (uint fours = min($count / 4, 0xFFFFFFFFul); fours != 0; --fours)
$indent _Pragma("unroll") for (int k = 0; k < 4; ++k, ++$step) {
$body$indent }
$indent for (; $step < $count; ++$step) {
$body)";

  /// NVIDIA's compiler makes worse code of a vector's masks than of a scalar's conditions.
  [[nodiscard]] bool goes_lane_by_lane(const Graph& function, int width) const {
    return dialect_ == Dialect::ptx && width > 1 && width < 32 && function.outputs.size() == 1 &&
           !function.has_regions && double_divisions(function) == 0 &&
           function[function.outputs[0]].type != Type::mask;
  }

  // NOLINTNEXTLINE(misc-no-recursion): a scalar's function is not written so.
  std::string lane_by_lane(const Function& callee, int width) {
    const Graph& graph = callee.graph;
    std::string call = function(callee, 1);
    for (const Node& node : graph.nodes) {
      if (node.code != Code::input) break;
      append(call, {node.data == 0 ? "(x" : ", x", node.data, "$lane"});
    }
    return cat({"  ", vector_name(graph[graph.outputs[0]].type, width), " y;\n",
                each_lane(cat({"  y$lane = ", call, ");\n"}).c_str(), width), "  return y;\n"});
  }

  /// For a loop whose steps could overlap, since it has no region inside it.
  static std::string unrolling(const Graph& graph, NodeId loop) {
    double size = 0;
    NodeId id = loop + 1;
    for (; !opens_region(graph[id].code) && graph[id].code != Code::end; ++id)
      size += graph[id].code == Code::call ? graph[id].function->graph.size : 1;
    constexpr double unrolled_size = 600;
    const auto steps = std::bit_floor(static_cast<unsigned>(unrolled_size / std::max(size, 1.0)));
    if (graph[id].code != Code::end || steps < 2) return "";
    return cat({"_Pragma(\"unroll ", std::min(steps, 8U), "\") "});
  }

  // NOLINTNEXTLINE(misc-no-recursion): see `raise`.
  std::string statement(const ExpressionWriter& writer, NodeId id) {
    const Graph& graph = writer.graph();
    const Node& node = graph[id];
    const int width = writer.width(id);
    if (row_of(node.code).role == Role::leaf) return "";
    switch (node.code) {
      case Code::call:
        return node.function->graph.outputs.size() == 1 ? "" : call(writer, id);
      case Code::result:
        return declare(writer, id,
                       graph[node.a].function->graph.outputs.size() == 1
                           ? call(writer, node.a)
                           : cat({"v", node.a, "_", node.data}));
      case Code::foreign:
        return declare(writer, id, call(writer, id));
      case Code::assign:
        return cat({"v", node.a, " = ", writer.whole(node.b, writer.width(node.a)), ";"});
      case Code::cells:
        if (node.a == no_node)
          return cat({type_name(node.type, width), " v", id, "[", node.data, "];"});
        return fill("$type v$id[$capacity]; for (uint k = 0; k < $size; ++k) v$id[k] = $start;",
                    {{"type", type_name(node.type, width)},
                     {"id", id},
                     {"capacity", capacity_of(node)},
                     {"size", node.b != no_node ? writer.name(node.b) : cat({node.data})},
                     {"start", writer.whole(node.a, width)}});
      case Code::read_cell:
        if (writer.width(node.b) > 1) break;
        return declare(writer, id, cat({"v", node.a, "[", writer.name(node.b), "]"}));
      case Code::assign_cell:
        if (writer.width(node.c) > 1) return store_lanes(writer, id, no_node);
        return cat(
            {"v", node.a, "[", writer.name(node.c), "] = ", writer.whole(node.b, width), ";"});
      case Code::exchange:
        return exchange(writer, id);
      case Code::scatter:
        return seeks_unit_strides(writer, id) ? store_neighbours(writer, id)
                                              : store_lanes(writer, id, node.c);
      case Code::tally:
        return tally_add(writer, node);
      case Code::raise:
        return raise(writer, node.a);
      case Code::begin_if:
        return cat({"if (", any(writer, node.a), ") {"});
      case Code::begin_loop:
        return cat(
            {"for (ulong v", id, " = 0; v", id, " < ", writer.name(node.a), "; ++v", id, ") {"});
      case Code::begin_repeat:
        return "for (;;) {";
      case Code::leave_unless:
        return cat({"if (!", any(writer, node.b), ") break;"});
      case Code::end:
        return "}";
      default:
        break;
    }
    return declare(
        writer, id,
        width < 32 ? expression(writer, id, 0)
                   : cat({"{", expression(writer, id, 0), ", ", expression(writer, id, 1), "}"}));
  }

  /// Where neighbouring lanes read neighbours, scalars can show that all are inside.
  // NOLINTNEXTLINE(misc-no-recursion): the steps of a mask hold no raise.
  std::string raise(const ExpressionWriter& writer, NodeId mask) {
    std::string report = cat({dialect_ == Dialect::ptx ? "hold_fault(" : "report_fault(",
                              any(writer, mask), ", faults, tile_start - begin, ", layer_, ");"});
    UnitStride stride(writer);
    if (!seeks_unit_strides(writer, mask) || !stride.is_clear(mask)) return report;
    // Vectors of indices that this rare block shared with a look-up's would be computed always.
    std::string text = fill(
        "if (__builtin_expect(!($cleared), 0)) {\n"
        "  volatile $type unshared = x2;\n  const $type x2 = unshared;\n",
        {{"cleared", stride.condition()}, {"type", type_name(Type::u32, writer.widest())}});
    for (const NodeId id : integer_steps(writer.graph(), mask))
      append_indented(text, statement(writer, id), 2);
    return cat({text, "  ", report, "\n}"});
  }

  /// An expression for one output, and statements for several.
  std::string call(const ExpressionWriter& writer, NodeId id) {
    const Graph& graph = writer.graph();
    const Node& node = graph[id];
    const int width = writer.width(id);
    const Function* callee = node.function;
    std::string text = callee == nullptr ? graph.foreign->define(*this, graph, id)
                                         : function(*callee, width, !writer.inlines(id));
    for (std::size_t i = 0; i < node.data; ++i) {
      append(text, {i == 0 ? "(" : ", ", writer.whole(graph.operand(node, 3 + i), width)});
    }
    if (callee == nullptr || callee->graph.outputs.size() == 1) return text += ")";
    std::string declarations;
    for (std::size_t i = 0; i < callee->graph.outputs.size(); ++i) {
      const Type type = callee->graph[callee->graph.outputs[i]].type;
      append(declarations, {type_name(type, width), " v", id, "_", i, "; "});
      append(text, {", &v", id, "_", i});
    }
    return cat({declarations, text, ");"});
  }

  Type accumulator_;
  int width_;
  const char* layer_ = "0";
};

CLFOLD_END
