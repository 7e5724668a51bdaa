// The typed graph that a traced lambda records.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/core/compiled.hpp"
#include "clfold/core/error.hpp"
#include "clfold/core/order.hpp"
#include "clfold/core/text.hpp"
#include "clfold/ir/fault.hpp"
#include "clfold/ir/operations.hpp"

namespace clfold {
class Device;
}  // namespace clfold

namespace clfold::detail {

class Memory;

using NodeId = std::int32_t;
inline constexpr NodeId no_node = -1;

constexpr std::size_t index_of(NodeId id) { return static_cast<std::size_t>(id); }

struct Function;

/// Inputs that a job may give its map after the three of a `Position`.
inline constexpr std::uint64_t line_start_input = 3;
inline constexpr std::uint64_t repeated_lanes_input = 4;
/// Inputs of a `Subgraph`.
inline constexpr std::uint64_t opening_input = 5;
inline constexpr std::uint64_t coordinate_input = 6;
/// The element's lane, where input 2 numbers the members of its team.
inline constexpr std::uint64_t own_lane_input = 7;
/// The number of a work-item in its team.
inline constexpr std::uint64_t member_input = 8;
/// Not 0 for the member that stores what its element writes.
inline constexpr std::uint64_t writer_input = 9;

/// Has no padding, so that equal graphs have equal bytes.
struct Node {
  Code code = Code::input;
  Type type = Type::mask;
  bool varying = false;        // Whether lanes may differ. Other nodes are emitted as scalars.
  std::uint8_t mask_size = 4;  // A vector mask is as wide as what was compared.
  NodeId scope = no_node;      // The begin node of the innermost region.
  NodeId a = no_node;
  NodeId b = no_node;
  NodeId c = no_node;
  std::uint32_t first = 0;
  std::uint64_t data = 0;
  const char* name = nullptr;  // Of a driver's function; a string literal.
  const Function* function = nullptr;
};

/// A `check` has the value `a`, which is safe to use even where `b` does not hold and the number
/// `c` is at fault. One without `b` needs no test, and is computed as `c`. A digest sees only `a`.
inline NodeId checked_value(const Node& check) { return check.b != no_node ? check.a : check.c; }

/// The `data` of the loop that stands for an `over` of up to one row of terms, or of more.
inline constexpr std::uint64_t short_over = 1;
inline constexpr std::uint64_t long_over = 2;

inline bool is_over(const Node& node) { return node.code == Code::begin_loop && node.data != 0; }

/// Who computes an element. The values of a `team` vary from member to member. In a `wide_team`
/// each member is a work-item with one of a few elements, and the values of terms vary from element
/// to element. A `group` has several work-items for each lane.
enum class Sharing : std::uint8_t { alone, team, wide_team, group };

/// The members of a group. An `exchange` over this distance reads the first.
inline constexpr unsigned group_members = 256;
/// The `data` of those that make a vector of a wide team's elements, and pick the member's own.
inline constexpr unsigned all_elements = 512;
inline constexpr unsigned own_element = 1024;

/// A `cells` node has `data` elements. If its `b` is a parameter with that number, a kernel makes
/// room for more, and its text does not depend on `data` in any other way.
inline std::uint64_t capacity_of(const Node& cells) {
  return cells.b != no_node ? std::bit_ceil(cells.data) : cells.data;
}

/// Of vectors; a scalar one is done once for all lanes.
inline bool is_double_division(const Node& node) {
  return node.code == Code::divide && node.type == Type::f64 && node.varying;
}

/// A number that travels as a kernel argument.
struct Parameter {
  Type type;
  std::uint64_t bits;
};

/// Prefix sums of positive numbers may fall by so many units of rounding, and still be searched.
inline constexpr int rounding_steps = 32;

/// What each element writes of an array. `aligned_columns` each start a GPU's sector of memory.
enum class Written : std::uint8_t { anywhere, row, columns, aligned_columns };

/// Elements that a graph reads, on the host or in a device's memory.
struct Array {
  Type type = Type::f32;
  bool is_table = false;    // Read by a traced index, so needed whole.
  bool is_written = false;  // By a `scatter`, and not read.
  std::uint64_t size = 0;
  std::uint64_t origin = 0;  // The source index of the first element.
  const void* host = nullptr;
  const Memory* memory = nullptr;  // Where `host` is null, unless there are no elements.
  const Device* home = nullptr;    // Whose memory that is.
  std::uint64_t offset = 0;
  std::shared_ptr<const void> owner{};
  /// Gives the first element in `memory`, or of a `copy`, to code that knows of no device.
  const char* (*bring_to_host)(const Array& array, std::string& copy) = nullptr;
  Written written = Written::anywhere;
  /// Set for a buffer that the map searches. It throws unless the elements ascend.
  void (*require_ascending)(const Array& array) = nullptr;
  Array* seam =
      nullptr;  // Where ranks hold a piece each: the row that runs on into the next piece.

  /// Each load takes a member of a record. `type` is then only the unit of `offset`, `stride` and
  /// `extent`.
  bool has_records = false;
  /// The records lie far apart. The stride is then a kernel argument, so that a copy can leave out
  /// the gaps.
  bool is_sparse = false;
  std::uint64_t stride = 1;  // From one record to the next.
  std::uint64_t extent = 1;  // What may be read of each.

  /// Whether an index of it may not fit an `int`.
  [[nodiscard]] bool is_huge_table() const { return is_table && size > std::uint64_t{1} << 31U; }

  /// From the first of `count` elements to the end of the last.
  [[nodiscard]] std::uint64_t bytes(std::uint64_t count) const {
    return count == 0 ? 0 : ((count - 1) * stride + extent) * size_of(type);
  }
};

class Emitter;

/// Users' OpenCL C inside a graph.
struct Foreign {
  Foreign(std::string own, std::string names) : text(std::move(own)), signature(std::move(names)) {}
  Foreign(const Foreign&) = delete;
  Foreign& operator=(const Foreign&) = delete;
  virtual ~Foreign() = default;

  /// Defines the function for node `id` and returns its name.
  virtual std::string define(Emitter& emitter, const struct Graph& graph, NodeId id) const = 0;

  std::string text;       // As the user wrote it.
  std::string signature;  // The names of its arguments, each followed by a space.
};

/// A traced node of some trace, or a number on the host.
struct Operand {
  static constexpr NodeId number = -1;
  static constexpr NodeId constant = -2;  // A number that is written into the source.
  /// In `replay`, a number that would differ between elements. Below it are the marks of such
  /// numbers in random/clamped.hpp.
  static constexpr NodeId own = -3;
  std::uint64_t bits = 0;
  NodeId node = number;
  std::uint32_t trace = 0;  // Of a number in `replay`, the fault that it comes of, or 0.
};

/// Whether a function or its slope jumps as its arguments change.
enum class Smoothness : std::uint8_t { smooth, kinks, jumps };

/// The nodes of a function whose smoothness its operations do not show.
struct SmoothnessHint {
  NodeId first = 0;
  NodeId end = 0;
  Smoothness smoothness = Smoothness::smooth;
  const char* name = nullptr;  // Of a discrete draw.
};

/// Says of a map in two stages what the first does. The second starts from the `saved` nodes.
struct SweepInfo {
  std::uint64_t results = 0;     // 0 for any other map, unless it has replicates.
  std::uint64_t replicates = 1;  // So many results in a row differ only in their draws.
  std::size_t bytes = 0;         // Saved for each element.
  bool exists = false;
  double size = 0;
  double cost = 0;
  bool has_loop = false;
  bool has_uneven_loop = false;
};

struct Graph {
  CLFOLD_FUNCTION Graph();
  CLFOLD_FUNCTION explicit Graph(const Graph& other);
  Graph& operator=(const Graph&) = delete;
  CLFOLD_FUNCTION Graph(Graph&& other) noexcept;
  CLFOLD_FUNCTION Graph& operator=(Graph&& other) noexcept;
  CLFOLD_FUNCTION ~Graph();
  static constexpr std::size_t node_limit = 100'000;
  static constexpr std::size_t depth_limit = 250;  // Compilers stop at 256 brackets.
  static constexpr std::size_t array_limit = 200;  // They fit NVIDIA's 4 KiB of kernel arguments.

  // Bytes of private arrays. A CPU's thread holds those of 32 elements at once.
  static constexpr std::size_t private_limit = 128U << 10U;
  static constexpr std::size_t tape_limit = 32U
                                            << 10U;  // Also of users' arrays beside derivatives.
  static constexpr std::size_t derived_limit = 2 * tape_limit;  // With what derivatives add.

  std::vector<Node> nodes;
  std::vector<NodeId> arguments;
  std::vector<Parameter> parameters;
  std::vector<Array> arrays;
  std::shared_ptr<const Foreign> foreign;
  std::vector<NodeId> outputs;
  SweepInfo sweep;
  std::vector<SmoothnessHint> smoothness_hints;  // In the order of their ends.
  std::vector<Fault> faults;                     // Of the checks.

  /// Writes out the derivatives that the graph has marks of. Null if it has none; see
  /// core/compiled.hpp for why this is a pointer.
  void (*differentiate)(const Graph& from, Graph& to) = nullptr;

  /// Writes out the `over`s, once the derivatives are. Null if the graph has none.
  void (*write_overs)(const Graph& from, Graph& to, Sharing sharing) = nullptr;

  /// A fault names its element by this multiple of its position, or for 0 not at all.
  std::uint64_t element_stride = 1;

  /// An operation whose jump a `derivative` leaves out, so that its mean is not the mean's.
  const char* lost_jump = nullptr;

  bool numbers_are_constants = false;  // For graphs that take no kernel arguments.
  bool is_long_merge = false;          // See `HostMerge::long_merge`.
  bool accumulates_double = false;
  bool has_regions = false;
  bool has_checks = false;  // That could not be settled before the launch.
  bool can_fault = false;   // The last node is a `raise`.
  bool has_loop = false;
  bool has_uneven_loop = false;
  bool reads_sample_index = false;  // So samples may differ by more than their draws.
  bool uses_float = false;
  bool uses_double = false;
  std::size_t private_bytes = 0;  // Of private arrays.
  double size = 0;                // Operations in the text, with calls expanded.
  double cost = 0;                // Operations run for one element.
  double team_saving = 0;         // Those of them that a member of a team would be spared.

  /// The graph without marks of derivatives and `over`s: itself if it has none, or else `made`.
  [[nodiscard]] const Graph& written_out(Graph& made, Sharing sharing = Sharing::alone) const {
    if (has_derivatives()) differentiate(*this, made);
    if (write_overs == nullptr) return has_derivatives() ? made : *this;
    const Graph derived = std::exchange(made, Graph());
    write_overs(has_derivatives() ? derived : *this, made, sharing);
    return made;
  }

  [[nodiscard]] bool has_derivatives() const { return differentiate != nullptr; }
  [[nodiscard]] const Node& operator[](NodeId id) const { return nodes[index_of(id)]; }

  /// A node's operands are `a`, `b` and `c`, which may be none, and then the arguments of a call.
  static std::size_t operand_count(const Node& node) {
    return node.code == Code::call || node.code == Code::foreign ? 3 + node.data : 3;
  }
  NodeId& operand(Node& node, std::size_t i) {
    return i == 0 ? node.a : i == 1 ? node.b : i == 2 ? node.c : arguments[node.first + i - 3];
  }
  [[nodiscard]] NodeId operand(const Node& node, std::size_t i) const {
    return i == 0 ? node.a : i == 1 ? node.b : i == 2 ? node.c : arguments[node.first + i - 3];
  }

  /// For a copy of a map that another kind of job runs, which gives it only a position.
  void keep_only_position() {
    for (Node& node : nodes) {
      if (node.code == Code::input && node.data >= line_start_input)
        node = {.code = Code::literal, .type = node.type, .scope = node.scope};
    }
  }

  [[nodiscard]] bool searches_buffer() const {
    for (const Array& array : arrays) {
      if (array.require_ascending != nullptr) return true;
    }
    return false;
  }

  /// Reads the buffers that the graph searches.
  void require_ascending() const {
    for (const Array& array : arrays) {
      if (array.require_ascending != nullptr) array.require_ascending(array);
    }
  }

  /// Whether two pure nodes do the same to the same operands.
  [[nodiscard]] bool is_same_value(const Node& x, const Node& y) const {
    bool same = x.code == y.code && x.type == y.type && x.varying == y.varying &&
                x.data == y.data && x.name == y.name && x.function == y.function;
    for (std::size_t i = 0; same && i < operand_count(x); ++i)
      same = operand(x, i) == operand(y, i);
    return same;
  }

  /// Appends bytes that tell this graph's text from any other's, within one process.
  CLFOLD_FUNCTION void append_key(std::string& key) const;

  static void append_counted(std::string& key, const void* data, std::size_t bytes) {
    key.append(reinterpret_cast<const char*>(&bytes), sizeof bytes);
    if (bytes != 0) key.append(static_cast<const char*>(data), bytes);
  }
};

/// For the map of a mean or an integral.
inline void refuse_lost_jump(const Graph& graph) {
  if (graph.lost_jump == nullptr) return;
  fail<InvalidArgument>({"the mean of this derivative lacks what the jump at `", graph.lost_jump,
                         "` adds; take the outer derivative with `gradient`, or use smooth_step"});
}

inline std::size_t double_divisions(const Graph& graph) {
  std::size_t count = 0;
  for (const Node& node : graph.nodes) count += is_double_division(node) ? 1U : 0U;
  return count;
}

/// So many rows of lanes.
struct LaneRows {
  /// In lanes, from row to row of an operand. One that is the same in each need only have its first
  /// row read, which spares the cache.
  [[nodiscard]] std::size_t step(unsigned operand) const {
    return (varying >> operand & 1U) * row_size;
  }

  std::uint32_t count = 0;
  std::uint32_t varying = 0;  // A bit for each operand.
};

/// Computes rows of lanes on the host. The result lies apart from the operands.
using LaneLoop = void (*)(void* to, const void* a, const void* b, const void* c, LaneRows rows);

/// A graph that is recorded once per process and emitted as an OpenCL C function.
struct Function {
  const char* name = nullptr;
  Graph graph;
  // Quicker ways to the same bits on some hardware, or null.
  const Function* on_cpu = nullptr;
  const Function* on_nvidia = nullptr;
  const Function* interpreted = nullptr;
  const char* ptx = nullptr;  // For 32 bits, with the result in %0 and the arguments from %1 on.
  /// An expression of `x0$half`, `x1$half`, ... and the functions of codegen/avx512.hpp.
  const char* avx512 = nullptr;
  LaneLoop on_host = nullptr;  // Stands in for a driver's function, which has no graph.
  bool shares_ties = true;     // In a derivative, if it is a minimum or a maximum.
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/ir/graph_inl.hpp"
#endif
