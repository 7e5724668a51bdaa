// Defines the larger members of the `Recorder`.
#pragma once

#include <atomic>
#include <cstdint>
#include <new>

#include "clfold/trace/range_rules.hpp"
#include "clfold/trace/recorder.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION Range Recorder::range_of(const Typed& given) const {
  if (given.value.node < 0)
    return Range::of_number(given.value.bits, given.type).read_as(given.type);
  const Type held = held_type(given);
  if (graph_->numbers_are_constants) return Range{}.read_as(given.type);
  return ranges_[index_of(given.value.node)].read_as(size_of(held) < 8 ? held : given.type);
}

CLFOLD_FUNCTION NodeId Recorder::node_of(const Operand& value, Type type) {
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

CLFOLD_FUNCTION NodeId Recorder::add(const Node& node, double cost) {
  if (graph_->nodes.size() >= Graph::node_limit && purity_check == nullptr) {
    fail<InvalidArgument>({"the map records more than ", Graph::node_limit,
                           " operations; write its repeated part with clfold::loop"});
  }
  const auto varies = [&](NodeId id) { return id != no_node && (*graph_)[id].varying; };
  const bool is_varying = node.varying || varies(node.a) || varies(node.b) || varies(node.c);
  graph_->uses_float = graph_->uses_float || node.type == Type::f32;
  graph_->uses_double = graph_->uses_double || node.type == Type::f64;
  graph_->size += cost;
  graph_->cost += cost * repeats_;
  if (graph_->nodes.empty()) {
    constexpr std::size_t usual_nodes = 24;  // A small call then allocates once, and little.
    graph_->nodes.reserve(usual_nodes);
    if (!graph_->numbers_are_constants) ranges_.reserve(usual_nodes);
  }
  // A copy of what has just been written in parts would stall, so both are finished in place.
  if (!graph_->numbers_are_constants) new (&ranges_.emplace_back()) Range(range_of(node));
  Node& added = graph_->nodes.emplace_back(node);
  added.varying = is_varying;
  added.scope = scope_;
  return static_cast<NodeId>(graph_->nodes.size() - 1);
}

CLFOLD_FUNCTION NodeId Recorder::add_call(Node node, const NodeId* arguments, std::size_t count,
                                          double cost) {
  node.first = static_cast<std::uint32_t>(graph_->arguments.size());
  node.data = count;
  for (std::size_t i = 0; i < count; ++i) {
    node.varying = node.varying || (*graph_)[arguments[i]].varying;
    graph_->arguments.push_back(arguments[i]);
  }
  return add(node, cost);
}

CLFOLD_FUNCTION std::uint64_t Recorder::add_array(const Array& array) {
  if (graph_->numbers_are_constants) {
    fail<InvalidArgument>({"a table can be read in a map, but not in an operation's merge"});
  }
  for (std::size_t i = 0; array.is_table && i < graph_->arrays.size(); ++i) {
    Array& known = graph_->arrays[i];
    if (known.is_table && known.owner == array.owner && known.offset == array.offset &&
        known.size == array.size && known.is_written == array.is_written) {
      if (array.require_ascending != nullptr) known.require_ascending = array.require_ascending;
      return i;
    }
  }
  if (graph_->arrays.size() == Graph::array_limit && purity_check == nullptr) {
    fail<InvalidArgument>({"a call can read at most ", Graph::array_limit, " arrays and tables"});
  }
  graph_->arrays.push_back(array);
  return graph_->arrays.size() - 1;
}

CLFOLD_FUNCTION Operand Recorder::input(Type type, bool varying) {
  return operand(
      add({.code = Code::input, .type = type, .varying = varying, .data = inputs_++}, 0));
}

CLFOLD_FUNCTION Recorder::Block Recorder::begin(Code code, NodeId condition, double repeats) {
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

CLFOLD_FUNCTION NodeId Recorder::reopen(const Node& region) {
  const NodeId id = begin(region.code, region.a, 1).node;
  Node& made = graph_->nodes[index_of(id)];
  made.varying = made.varying || region.varying;
  made.data = region.data;
  return id;
}

CLFOLD_FUNCTION NodeId Recorder::add_copy(const Graph& from, const Node& given, const Node& copy,
                                          const FunctionRef<NodeId(NodeId)>& of, double cost,
                                          double repeats) {
  if (opens_region(copy.code)) return reopen(copy);
  if (copy.code == Code::end) return end({copy.a, repeats});
  if (Graph::operand_count(copy) == 3) return add(copy, cost);
  std::vector<NodeId> arguments(given.data);
  for (std::size_t i = 0; i < given.data; ++i) arguments[i] = of(from.operand(given, 3 + i));
  return add_call(copy, arguments.data(), arguments.size(), 0);
}

CLFOLD_FUNCTION NodeId Recorder::end(const Block& block) {
  scope_ = (*graph_)[block.node].scope;
  repeats_ = block.outer_repeats;
  return add({.code = Code::end, .a = block.node}, 0);
}

CLFOLD_FUNCTION void Recorder::leave_unless(const Block& repeat, NodeId condition) {
  if ((*graph_)[condition].varying) graph_->nodes[index_of(repeat.node)].varying = true;
  add({.code = Code::leave_unless, .a = repeat.node, .b = condition});
}

CLFOLD_FUNCTION NodeId Recorder::read(NodeId variable) {
  const Node& node = (*graph_)[variable];
  if (node.first != 0 && !is_open(static_cast<NodeId>(node.first))) fail_shared();
  return add({.code = Code::read, .type = node.type, .a = variable}, 0);
}

CLFOLD_FUNCTION void Recorder::assign(NodeId variable, NodeId value) {
  Node& node = graph_->nodes[index_of(variable)];
  for (NodeId open = scope_; !node.varying && open != node.scope; open = (*graph_)[open].scope) {
    const Node& region = (*graph_)[open];
    if (!region.varying) continue;
    if (region.code != Code::begin_repeat || region.scope != node.scope) fail_shared();
    node.first = static_cast<std::uint32_t>(open);
  }
  add({.code = Code::assign, .type = node.type, .a = variable, .b = value}, 0);
}

CLFOLD_FUNCTION NodeId Recorder::outermost_loop() const {
  NodeId found = no_node;
  for (NodeId open = scope_; open != no_node; open = (*graph_)[open].scope) {
    if ((*graph_)[open].code == Code::begin_loop) found = open;
  }
  return found;
}

CLFOLD_FUNCTION std::uint32_t Recorder::next_serial() {
  static std::atomic<std::uint32_t> serials = 0;
  return ++serials;
}

CLFOLD_FUNCTION void Recorder::fail_escaped() {
  fail<InvalidArgument>(
      {"a traced value was used outside the map or loop body that made it; return it instead "
       "of storing it. For a reduction inside a map, use `over`"});
}

CLFOLD_FUNCTION void Recorder::fail_shared() {
  fail<Error>({"clfold's graph changes a variable of all lanes where only some of them are"});
}

CLFOLD_FUNCTION Range Recorder::range_of(const Node& node) const {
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

CLFOLD_END
