// Appends nodes to a graph while a lambda runs.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/trace/range.hpp"

namespace clfold::detail {

/// A function without arguments, borrowed for one call.
class Callback {
 public:
  template <class F>
  explicit Callback(const F* function)
      : function_(function),
        call_([](const void* erased) { (*static_cast<const F*>(erased))(); }) {}
  void operator()() const { call_(function_); }

 private:
  const void* function_;
  void (*call_)(const void*);
};

/// State that the tracer keeps in C++ until a region starts, such as a generator's position.
class LoopObserver {
 public:
  /// Told before each counted loop of a trace.
  virtual void before_loop() = 0;

  /// Must call `region`, which records or runs a region that only some elements enter.
  virtual void around(const Callback& region, bool repeats) = 0;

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
  explicit Recorder(Graph* graph) : graph_(graph), outer_(std::exchange(active, this)) {}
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
  [[nodiscard]] Range range_of(const Typed& given) const {
    if (given.value.node < 0)
      return Range::of_number(given.value.bits, given.type).read_as(given.type);
    const Type held = held_type(given);
    if (graph_->numbers_are_constants) return Range{}.read_as(given.type);
    return ranges_[index_of(given.value.node)].read_as(size_of(held) < 8 ? held : given.type);
  }

  /// Gives a new node a range that its operations do not show. It must hold in idle lanes too.
  void declare(NodeId id, const Range& range) {
    if (!graph_->numbers_are_constants) ranges_[index_of(id)] = range;
  }

  /// The node of a traced value in `type`; a number gets a new one.
  NodeId node_of(const Operand& value, Type type) {
    if (value.node >= 0) {
      if (held_type({value, type}) == type) return value.node;
      return add({.code = Code::convert, .type = type, .a = value.node});
    }
    if (captured_fault == 0) captured_fault = value.trace;
    if (value.node == Operand::constant || graph_->numbers_are_constants) {
      return add({.code = Code::literal, .type = type, .data = value.bits}, 0);
    }
    graph_->parameters.push_back({type, value.bits});
    return add({.code = Code::parameter,
                .type = type,
                .varying = value.node <= Operand::own,
                .data = graph_->parameters.size() - 1},
               0);
  }

  /// Appends `node`, which varies if one of its operands does.
  NodeId add(Node node, double cost = 1) {
    if (graph_->nodes.size() >= Graph::node_limit && purity_check == nullptr) {
      fail<InvalidArgument>({"the map records more than ", Graph::node_limit,
                             " operations; write its repeated part with clfold::loop"});
    }
    for (const NodeId id : {node.a, node.b, node.c}) {
      node.varying = node.varying || (id != no_node && (*graph_)[id].varying);
    }
    node.scope = scope_;
    graph_->uses_float = graph_->uses_float || node.type == Type::f32;
    graph_->uses_double = graph_->uses_double || node.type == Type::f64;
    graph_->size += cost;
    graph_->cost += cost * repeats_;
    if (!graph_->numbers_are_constants) ranges_.push_back(range_of(node));
    graph_->nodes.push_back(node);
    return static_cast<NodeId>(graph_->nodes.size() - 1);
  }

  /// Appends a call node with these arguments.
  NodeId add_call(Node node, const NodeId* arguments, std::size_t count, double cost) {
    node.first = static_cast<std::uint32_t>(graph_->arguments.size());
    node.data = count;
    for (std::size_t i = 0; i < count; ++i) {
      node.varying = node.varying || (*graph_)[arguments[i]].varying;
      graph_->arguments.push_back(arguments[i]);
    }
    return add(node, cost);
  }

  /// The array's position in the graph. All look-ups in one table share a position.
  std::uint64_t add_array(const Array& array) {
    if (graph_->numbers_are_constants) {
      fail<InvalidArgument>({"a table can be read in a map, but not in an operation's merge"});
    }
    for (std::size_t i = 0; array.is_table && i < graph_->arrays.size(); ++i) {
      const Array& known = graph_->arrays[i];
      if (known.is_table && known.owner == array.owner && known.offset == array.offset &&
          known.size == array.size) {
        return i;
      }
    }
    if (graph_->arrays.size() == Graph::array_limit && purity_check == nullptr) {
      fail<InvalidArgument>({"a call can read at most ", Graph::array_limit, " arrays and tables"});
    }
    graph_->arrays.push_back(array);
    return graph_->arrays.size() - 1;
  }

  Operand input(Type type, bool varying) {
    return operand(
        add({.code = Code::input, .type = type, .varying = varying, .data = inputs_++}, 0));
  }

  void output(const Operand& value, Type type) { graph_->outputs.push_back(node_of(value, type)); }

  /// What `end` needs to close a block.
  struct Block {
    NodeId node;
    double outer_repeats;
  };

  /// Opens a block whose statements run about `repeats` times.
  Block begin(Code code, NodeId condition, double repeats) {
    std::size_t depth = 0;
    for (NodeId open = scope_; open != no_node; open = (*graph_)[open].scope) ++depth;
    if ((code != Code::begin_if || (*graph_)[condition].varying) && depth >= Graph::depth_limit) {
      fail<InvalidArgument>(
          {"loops and branches can be nested at most ", Graph::depth_limit, " deep"});
    }
    const Block block{add({.code = code, .type = Type::u64, .a = condition}), repeats_};
    graph_->has_loop = graph_->has_loop || code == Code::begin_loop;
    graph_->has_regions = true;
    scope_ = block.node;
    repeats_ *= repeats;
    return block;
  }

  /// Opens a block that is like `region`, whose operand is of this graph.
  NodeId reopen(const Node& region) {
    const NodeId id = begin(region.code, region.a, 1).node;
    Node& made = graph_->nodes[index_of(id)];
    made.varying = made.varying || region.varying;
    made.data = region.data;
    return id;
  }

  NodeId end(const Block& block) {
    scope_ = (*graph_)[block.node].scope;
    repeats_ = block.outer_repeats;
    return add({.code = Code::end, .a = block.node}, 0);
  }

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
  void leave_unless(const Block& repeat, NodeId condition) {
    if ((*graph_)[condition].varying) graph_->nodes[index_of(repeat.node)].varying = true;
    add({.code = Code::leave_unless, .a = repeat.node, .b = condition});
  }

  NodeId read(NodeId variable) {
    const Node& node = (*graph_)[variable];
    if (node.first != 0 && !is_open(static_cast<NodeId>(node.first))) fail_shared();
    return add({.code = Code::read, .type = node.type, .a = variable}, 0);
  }

  /// One variable for all lanes cannot change where only some of them are. It may count the turns
  /// of a repeat that it directly precedes, and then belongs to that repeat.
  void assign(NodeId variable, NodeId value) {
    Node& node = graph_->nodes[index_of(variable)];
    for (NodeId open = scope_; !node.varying && open != node.scope; open = (*graph_)[open].scope) {
      const Node& region = (*graph_)[open];
      if (!region.varying) continue;
      if (region.code != Code::begin_repeat || region.scope != node.scope) fail_shared();
      node.first = static_cast<std::uint32_t>(open);
    }
    add({.code = Code::assign, .type = node.type, .a = variable, .b = value}, 0);
  }

  /// The outermost loop that is open, or none.
  [[nodiscard]] NodeId outermost_loop() const {
    NodeId found = no_node;
    for (NodeId open = scope_; open != no_node; open = (*graph_)[open].scope) {
      if ((*graph_)[open].code == Code::begin_loop) found = open;
    }
    return found;
  }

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
  bool has_drawn = false;

 private:
  [[noreturn]] static void fail_escaped() {
    fail<InvalidArgument>(
        {"a traced value was used outside the map or loop body that made it; return it instead "
         "of storing it"});
  }

  [[noreturn]] static void fail_shared() {
    fail<Error>({"clfold's graph changes a variable of all lanes where only some of them are"});
  }

  [[nodiscard]] Range range_of(const Node& node) const {
    if (node.type > Type::u64) return {};
    const auto of = [&](NodeId id) { return id != no_node ? ranges_[index_of(id)] : Range{}; };
    switch (node.code) {
      case Code::parameter:
        return Range::of_number(graph_->parameters[node.data].bits, node.type);
      case Code::literal:
        return Range::of_number(node.data, node.type);
      case Code::check:
        return of(node.a);
      case Code::select:
        return range_after(node.code, node.type, of(node.b), of(node.c));
      case Code::convert: {
        const Type from = (*graph_)[node.a].type;
        if (is_real(from)) return {};
        return size_of(from) < size_of(node.type) ? of(node.a).read_as(from) : of(node.a);
      }
      default:
        break;
    }
    if (row_of(node.code).spelling == nullptr) return Range::of(node.type);
    return range_after(node.code, node.type, of(node.a), of(node.b));
  }

  [[nodiscard]] bool is_open(NodeId scope) const {
    NodeId open = scope_;
    while (open > scope) open = (*graph_)[open].scope;
    return open == scope;
  }

  static inline thread_local Recorder* active = nullptr;
  static inline std::atomic<std::uint32_t> serials = 0;

  Graph* graph_;
  Recorder* outer_;
  std::uint32_t serial_ = graph_ == nullptr ? 0 : ++serials;
  std::uint64_t inputs_ = 0;
  NodeId scope_ = no_node;
  double repeats_ = 1;
  std::vector<Range> ranges_;  // Of each node, in a map.
};

}  // namespace clfold::detail
