// Appends nodes to a graph while a lambda runs.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/core/compiled.hpp"
#include "clfold/core/function_ref.hpp"
#include "clfold/trace/range.hpp"

namespace clfold::detail {

/// State that the tracer keeps in C++ until a region starts, such as a generator's position.
class LoopObserver {
 public:
  /// Told before each counted loop of a trace.
  virtual void before_loop() = 0;

  /// Must call `region`, which records or runs a region that only some elements enter.
  virtual void around(const Callback& region, bool repeats) = 0;

  /// Must call `terms`, which records or runs an `over`.
  virtual void around_terms(const Callback& terms) {
    before_loop();
    terms();
  }

  /// Must call `term`, whose 32-bit number is `j`.
  virtual void around_term(const Operand& /*j*/, const Callback& term) { term(); }

 protected:
  LoopObserver() = default;
  LoopObserver(const LoopObserver&) = default;
  LoopObserver& operator=(const LoopObserver&) = default;
  ~LoopObserver() = default;
};

struct Typed {
  Operand value;
  Type type;
};

class ClampedValues;
class PurityCheck;

/// Records this thread's traced operations while it lives. A loop whose count and start are plain
/// numbers has no other way to find its graph. A null graph suspends recording.
class Recorder {
 public:
  explicit Recorder(Graph* graph)
      : graph_(graph),
        outer_(std::exchange(active, this)),
        serial_(graph != nullptr ? next_serial() : 0) {}
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { active = outer_; }

  static bool recording() { return active != nullptr && active->graph_ != nullptr; }

  static Recorder& current() {
    if (!recording()) fail_escaped();
    return *active;
  }

  /// The innermost recorder, even one that is suspended, or null.
  static Recorder* innermost() { return active; }

  [[nodiscard]] Graph& graph() const { return *graph_; }
  [[nodiscard]] Operand operand(NodeId id) const { return {0, id, serial_}; }
  [[nodiscard]] NodeId scope() const { return scope_; }
  [[nodiscard]] double repeats() const { return repeats_; }

  /// False for a value of another trace, or of a block that has ended.
  [[nodiscard]] bool can_use(const Operand& value) const {
    return value.node < 0 || (value.trace == serial_ && is_open((*graph_)[value.node].scope));
  }

  void require(const Operand& value) const {
    if (!can_use(value)) fail_escaped();
  }

  /// That of the value's node, which for an index is not its own; see expression.hpp.
  [[nodiscard]] Type held_type(const Typed& given) const {
    require(given.value);
    return given.value.node >= 0 ? (*graph_)[given.value.node].type : given.type;
  }

  /// Of an integer.
  [[nodiscard]] CLFOLD_FUNCTION Range range_of(const Typed& given) const;

  /// Gives a new node a range that its operations do not show. It must hold in idle lanes too.
  void declare(NodeId id, const Range& range) {
    if (!graph_->numbers_are_constants) ranges_[index_of(id)] = range;
  }

  /// The node of a traced value in `type`; a number gets a new one.
  CLFOLD_FUNCTION NodeId node_of(const Operand& value, Type type);

  /// Appends `node`, which varies if one of its operands does.
  CLFOLD_FUNCTION NodeId add(const Node& node, double cost = 1);

  /// Appends a call node with these arguments.
  CLFOLD_FUNCTION NodeId add_call(Node node, const NodeId* arguments, std::size_t count,
                                  double cost);

  /// The array's position in the graph. All look-ups in one table share a position.
  CLFOLD_FUNCTION std::uint64_t add_array(const Array& array);

  CLFOLD_FUNCTION Operand input(Type type, bool varying);

  void output(const Operand& value, Type type) { graph_->outputs.push_back(node_of(value, type)); }

  /// What `end` needs to close a block.
  struct Block {
    NodeId node;
    double outer_repeats;
  };

  /// Opens a block whose statements run about `repeats` times.
  CLFOLD_FUNCTION Block begin(Code code, NodeId condition, double repeats);

  /// Opens a block that is like `region`, whose operand is of this graph.
  CLFOLD_FUNCTION NodeId reopen(const Node& region);

  /// Adds `copy`, which is node `given` of `from` with other operands, whatever its role. `of`
  /// gives the copies of a call's arguments. `repeats` are those after an `end`.
  CLFOLD_FUNCTION NodeId add_copy(const Graph& from, const Node& given, const Node& copy,
                                  const FunctionRef<NodeId(NodeId)>& of, double cost,
                                  double repeats = 1);

  CLFOLD_FUNCTION NodeId end(const Block& block);

  /// Says that the innermost region is a user's loop, whose elements may take very different times.
  /// Its `data` is then the steps after which the work of its draws repeats.
  void mark_users_loop() {
    graph_->nodes[index_of(scope_)].data = 1;
    graph_->has_loop = graph_->has_uneven_loop = true;
  }

  [[nodiscard]] bool is_directly_in_repeat() const {
    return scope_ != no_node && (*graph_)[scope_].code == Code::begin_repeat;
  }

  /// The lanes without `condition` leave the repeat.
  CLFOLD_FUNCTION void leave_unless(const Block& repeat, NodeId condition);

  CLFOLD_FUNCTION NodeId read(NodeId variable);

  /// One variable for all lanes cannot change where only some of them are. It may count the turns
  /// of a repeat that it directly precedes, and then belongs to that repeat.
  CLFOLD_FUNCTION void assign(NodeId variable, NodeId value);

  /// The outermost loop that is open, or none.
  [[nodiscard]] CLFOLD_FUNCTION NodeId outermost_loop() const;

  /// What `trace` returns. No device is expected to compute it, so it counts as no work.
  template <class Trace>
  auto without_work(const Trace& trace) {
    const double size = graph_->size;
    const double cost = graph_->cost;
    auto result = trace();
    graph_->size = size;
    graph_->cost = cost;
    return result;
  }

  PurityCheck* purity_check = nullptr;  // If the graph is only for that; see purity.hpp.
  std::vector<NodeId> open_limits;      // See `note_unbounded_draw` in random/sobol.hpp.
  std::vector<NodeId> coarse_uniforms;  // Uniform variates with the digits of a float.
  std::uint32_t captured_fault = 0;     // Of a value from the `replay` around this trace.
  std::shared_ptr<ClampedValues> clamped_values;
  LoopObserver* observer = nullptr;
  std::uint64_t derivative_depth = 0;  // The differentiations that are open.
  std::uint64_t even_loops = 0;        // Open ones whose count all elements share; in `replay` too.
  bool has_drawn = false;

 private:
  CLFOLD_FUNCTION static std::uint32_t next_serial();

  [[noreturn]] CLFOLD_FUNCTION static void fail_escaped();

  [[noreturn]] CLFOLD_FUNCTION static void fail_shared();

  [[nodiscard]] CLFOLD_FUNCTION Range range_of(const Node& node) const;

  [[nodiscard]] bool is_open(NodeId scope) const {
    NodeId open = scope_;
    while (open > scope) open = (*graph_)[open].scope;
    return open == scope;
  }

  static inline thread_local Recorder* active = nullptr;

  Graph* graph_;
  Recorder* outer_;
  std::uint32_t serial_;
  std::uint64_t inputs_ = 0;
  NodeId scope_ = no_node;
  double repeats_ = 1;
  std::vector<Range> ranges_;  // Of each node, in a map.
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/trace/recorder_inl.hpp"
#endif
