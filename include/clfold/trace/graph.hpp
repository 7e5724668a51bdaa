// The typed graph that a traced lambda records.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "clfold/core/error.hpp"
#include "clfold/core/list.hpp"
#include "clfold/core/scalar.hpp"
#include "clfold/core/text.hpp"

namespace clfold::detail {

using NodeId = std::int32_t;
inline constexpr NodeId no_node = -1;

enum class Code : std::uint8_t {
  // Leaves. `data` is the position, or for a literal the bits.
  input,
  parameter,
  literal,
  load,    // The current element of array `data`.
  gather,  // Element `a` of array `data`.
  // Expressions on `a`, `b` and `c`.
  arithmetic,  // `a name b`; signed integers wrap.
  bitwise,     // `a name b`, on integers or masks.
  shift,
  compare,
  negate,
  invert,
  select,
  convert,
  reinterpret,
  builtin,  // The OpenCL function `name`.
  // Calls take `data` arguments, which start at position `first` of the graph's argument list.
  call,
  result,  // Output `data` of call `a`.
  foreign,
  // Statements.
  variable,  // Starts as `a`.
  read,
  assign,  // Variable `a` becomes `b`.
  begin_if,
  begin_loop,
  begin_repeat,
  leave_unless,  // Leaves repeat `a` unless a lane of `b` is set.
  scatter,       // Element `a` of array `data` becomes `b`.
  end,
};

struct Function;

/// Has no padding, so that equal graphs have equal bytes.
struct Node {
  Code code = Code::input;
  Type type = Type::mask;
  bool varying = false;        // Whether lanes may differ. Other nodes are emitted as scalars.
  std::uint8_t mask_size = 4;  // A vector mask is as wide as what was compared.
  NodeId scope = no_node;      // The enclosing begin node.
  NodeId a = no_node;
  NodeId b = no_node;
  NodeId c = no_node;
  std::uint32_t first = 0;
  std::uint64_t data = 0;
  const char* name = nullptr;  // A string literal.
  const Function* function = nullptr;
};

/// Of vectors; a scalar one is done once for all lanes.
inline bool is_double_division(const Node& node) {
  return node.code == Code::arithmetic && node.type == Type::f64 && node.varying &&
         node.name[0] == '/';
}

/// A number that travels as a kernel argument.
struct Parameter {
  Type type;
  std::uint64_t bits;
};

/// Elements that a graph reads, on the host or in a device's memory.
struct Array {
  Type type = Type::f32;
  bool is_table = false;  // Read by a traced index, so needed whole.
  std::uint64_t size = 0;
  std::uint64_t origin = 0;  // The source index of the first element.
  const void* host = nullptr;
  void* memory = nullptr;   // A cl_mem, where `host` is null.
  void* context = nullptr;  // Its cl_context.
  std::uint64_t offset = 0;
  std::shared_ptr<const void> owner{};
  Array* seam =
      nullptr;  // Where ranks hold a piece each: the row that runs on into the next piece.
};

class Emitter;

/// Users' OpenCL C inside a graph.
struct Foreign {
  std::string text;       // As the user wrote it.
  std::string signature;  // The names of its arguments, each followed by a space.
  /// Defines the function for node `id` and returns its name. A pointer, so that only programs
  /// that have such text compile the code behind it.
  std::string (*define)(Emitter& emitter, const struct Graph& graph, NodeId id) = nullptr;
};

/// A traced node of some trace, or a number on the host.
struct Operand {
  static constexpr NodeId number = -1;
  static constexpr NodeId constant = -2;  // A number that is written into the source.
  std::uint64_t bits = 0;
  NodeId node = number;
  std::uint32_t trace = 0;
};

/// A place where release 1.0 traced something else. Its checkpoints name a job by its own graph.
struct Mend {
  NodeId node = no_node;
  NodeId released = no_node;    // An earlier node, or none for a statement that 1.0 lacked.
  const char* fault = nullptr;  // What 1.0 may have done wrong here, or null if nothing.
};

struct Graph {
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  CLFOLD_NOINLINE ~Graph() = default;
  static constexpr std::size_t node_limit = 100'000;
  static constexpr std::size_t depth_limit = 250;  // Compilers stop at 256 brackets.
  static constexpr std::size_t array_limit = 24;   // OpenCL promises 1 KiB of kernel arguments.

  List<Node> nodes;
  List<NodeId> arguments;
  List<Parameter> parameters;
  List<Array> arrays;
  std::shared_ptr<const Foreign> foreign;
  List<NodeId> outputs;
  List<Mend> mends;
  List<std::size_t> open_draws;  // The mends of Sobol draws whose loops may draw more.

  bool numbers_are_constants = false;  // For graphs that take no kernel arguments.
  bool accumulates_double = false;
  bool has_loop = false;
  bool uses_float = false;
  bool uses_double = false;
  double size = 0;  // Operations in the text, with calls expanded.
  double cost = 0;  // Operations run for one element.

  [[nodiscard]] const Node& operator[](NodeId id) const {
    return nodes[static_cast<std::size_t>(id)];
  }

  /// Appends bytes that tell this graph's text from any other's, within one process.
  CLFOLD_NOINLINE void append_key(std::string& key) const {
    append_counted(key, nodes.data(), nodes.size() * sizeof(Node));
    append_counted(key, arguments.data(), arguments.size() * sizeof(NodeId));
    append_counted(key, outputs.data(), outputs.size() * sizeof(NodeId));
    if (foreign) {
      append_counted(key, foreign->text.data(), foreign->text.size());
      append_counted(key, foreign->signature.data(), foreign->signature.size());
    }
  }

  static void append_counted(std::string& key, const void* data, std::size_t bytes) {
    key.append(reinterpret_cast<const char*>(&bytes), sizeof bytes);
    if (bytes != 0) key.append(static_cast<const char*>(data), bytes);
  }
};

inline std::size_t double_divisions(const Graph& graph) {
  std::size_t count = 0;
  for (const Node& node : graph.nodes) count += is_double_division(node) ? 1U : 0U;
  return count;
}

/// A graph that is recorded once per process and emitted as an OpenCL C function.
struct Function {
  const char* name = nullptr;
  Graph graph;
  // Quicker ways to the same bits on some hardware, or null.
  const Function* on_cpu = nullptr;
  const char* ptx = nullptr;  // For float, with the result in %0 and the arguments from %1 on.
};

/// Which of a function's forms a device should get.
enum class Dialect : std::uint8_t { generic, cpu, ptx };

}  // namespace clfold::detail
