// Names a graph by what it computes, the same in every process and with every compiler.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clfold/core/checksum.hpp"
#include "clfold/core/order.hpp"
#include "clfold/runtime/commands.hpp"
#include "clfold/runtime/device.hpp"
#include "clfold/trace/graph.hpp"

namespace clfold::detail {

/// Checkpoints depend on these words. A number is the same as an argument and in the text.
constexpr const char* stable_name(Code code) {
  switch (code) {
    case Code::input:
      return "input";
    case Code::parameter:
    case Code::literal:
      return "number";
    case Code::load:
      return "load";
    case Code::scatter:
      return "scatter";
    case Code::gather:
      return "gather";
    case Code::arithmetic:
      return "arithmetic";
    case Code::bitwise:
      return "bitwise";
    case Code::shift:
      return "shift";
    case Code::compare:
      return "compare";
    case Code::negate:
      return "negate";
    case Code::invert:
      return "invert";
    case Code::select:
      return "select";
    case Code::convert:
      return "convert";
    case Code::reinterpret:
      return "reinterpret";
    case Code::builtin:
      return "builtin";
    case Code::call:
      return "call";
    case Code::result:
      return "result";
    case Code::foreign:
      return "opencl";
    case Code::variable:
      return "variable";
    case Code::read:
      return "read";
    case Code::assign:
      return "assign";
    case Code::begin_if:
      return "if";
    case Code::begin_loop:
      return "loop";
    case Code::begin_repeat:
      return "repeat";
    case Code::leave_unless:
      return "leave unless";
    case Code::end:
      return "end";
  }
  return "";
}

/// Copies elements of an array to `out`. A buffer is read through one of `devices`.
inline void copy_elements(const Array& array, Part part, char* out,
                          const std::vector<Device>& devices) {
  if (part.count == 0) return;
  const std::size_t offset = (array.offset + part.first) * size_of(array.type);
  const std::size_t bytes = part.count * size_of(array.type);
  if (array.host != nullptr) {
    std::char_traits<char>::copy(out, static_cast<const char*>(array.host) + offset, bytes);
    return;
  }
  for (const Device& device : devices) {
    if (device.context() != array.context) continue;
    read(device.queue(), static_cast<cl_mem>(array.memory), offset, bytes, out);
    return;
  }
  fail<InvalidArgument>({"a buffer of this call belongs to none of the reducer's devices"});
}

constexpr bool is_statement(Code code) {
  return code >= Code::variable && code != Code::read && code != Code::scatter;
}

/// A node's digest is made of its operands' digests, not of their positions. So the order in which
/// a compiler evaluates arguments has no say, and nor have values that nothing uses.
class NodeDigests {
 protected:
  NodeDigests(const Graph& graph, const std::vector<Device>& devices) : graph_(graph) {
    for (const Array& array : graph.arrays) arrays_.push_back(of_array(array, devices));
  }

  static std::size_t index(NodeId id) { return static_cast<std::size_t>(id); }
  [[nodiscard]] std::uint64_t at(NodeId id) const { return id == no_node ? 0 : nodes_[index(id)]; }

  [[nodiscard]] std::uint64_t with_outputs(std::uint64_t statements) const {
    std::string text = cat({statements});
    for (const NodeId id : graph_.outputs) append(text, {" ", at(id)});
    return checksum(text);
  }

  /// All but the place of a read or a statement. A library function counts by its name, so that its
  /// body may be tuned.
  [[nodiscard]] std::string describe(const Node& node) const {
    std::string text = cat({stable_name(node.code), " ", name_of(node.type), " ",
                            node.name != nullptr ? node.name : "", " ", at(node.a), " ", at(node.b),
                            " ", at(node.c), " "});
    if (node.code == Code::read || is_statement(node.code)) return text;
    if (node.code == Code::parameter) return cat({text, graph_.parameters[node.data].bits});
    if (node.code == Code::load || node.code == Code::gather)
      return cat({text, arrays_[node.data]});
    if (node.code == Code::call) {
      text += node.function->name;
    } else if (node.code == Code::foreign) {
      append(text, {graph_.foreign->signature, "\n", graph_.foreign->text});
    } else {
      return cat({text, node.data});
    }
    for (std::size_t i = 0; i < node.data; ++i) {
      append(text, {" ", at(graph_.arguments[node.first + i])});
    }
    return text;
  }

  const Graph& graph_;
  std::vector<std::uint64_t> nodes_;

 private:
  static std::uint64_t of_array(const Array& array, const std::vector<Device>& devices) {
    std::uint64_t digest = 0;
    std::string block;
    constexpr std::uint64_t step = 1U << 16U;
    for (std::uint64_t first = 0; array.seam == nullptr && first < array.size; first += step) {
      const Part part{first, smaller(step, array.size - first)};
      block.resize(part.count * size_of(array.type));
      copy_elements(array, part, block.data(), devices);
      digest = checksum(cat({digest, " ", checksum(block)}));
    }
    return digest;
  }

  std::vector<std::uint64_t> arrays_;
};

/// Variables and blocks are numbered as a walk from the outputs meets them, and a read or an
/// assignment is placed only among those of its own variable. So two loops that share no variable
/// may be traced in either order.
template <class = void>
class GraphDigest : NodeDigests {
 public:
  GraphDigest(const Graph& graph, const std::vector<Device>& devices)
      : NodeDigests(graph, devices) {
    const std::vector<std::uint64_t> numbers = number_statements();
    std::vector<std::uint64_t> changes(graph.nodes.size());  // Of each variable or block, so far.
    for (const Node& node : graph.nodes) {
      const std::uint64_t number = numbers[nodes_.size()];
      std::string text = describe(node);
      if (node.code == Code::read || is_statement(node.code))
        append(text, {number, " ", at(node.scope)});
      if (node.code == Code::read) append(text, {" ", changes[index(node.a)]});
      if (is_change(node)) append(text, {" ", ++changes[index(node.a)]});
      nodes_.push_back(checksum(text));
      if (number != 0) statements_ += nodes_.back();
    }
  }

  [[nodiscard]] std::uint64_t value() const { return with_outputs(statements_); }

 private:
  static bool is_change(const Node& node) {
    return node.code == Code::assign || node.code == Code::leave_unless;
  }

  /// From 1 on, and 0 for all other nodes and for statements that no output depends on.
  [[nodiscard]] std::vector<std::uint64_t> number_statements() const {
    const std::size_t size = graph_.nodes.size();
    std::vector<std::vector<NodeId>> changes(size);
    for (NodeId id = 0; index(id) < size; ++id) {
      if (is_change(graph_[id])) changes[index(graph_[id].a)].push_back(id);
    }
    std::vector<std::uint64_t> numbers(size);
    std::vector<bool> seen(size);
    std::uint64_t count = 0;
    for (std::vector<NodeId> pending(graph_.outputs.begin(), graph_.outputs.end());
         !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (id == no_node || seen[index(id)]) continue;
      seen[index(id)] = true;
      const Node& node = graph_[id];
      if (is_statement(node.code)) numbers[index(id)] = ++count;
      pending.insert(pending.end(), {node.a, node.b, node.c, node.scope});
      pending.insert(pending.end(), changes[index(id)].begin(), changes[index(id)].end());
      if (node.code == Code::call || node.code == Code::foreign) {
        const NodeId* arguments = graph_.arguments.data() + node.first;
        pending.insert(pending.end(), arguments, arguments + node.data);
      }
    }
    return numbers;
  }

  std::uint64_t statements_ = 0;
};

}  // namespace clfold::detail
