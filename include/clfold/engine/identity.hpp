// Names a job by what it computes, the same in every process and with every compiler.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clfold/core/checksum.hpp"
#include "clfold/engine/job.hpp"
#include "clfold/runtime/commands.hpp"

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

/// A node's digest is made of its operands' digests, not of their positions. So the order in which
/// a compiler evaluates arguments has no say, and nor have values that nothing uses.
template <class = void>
class GraphDigest {
 public:
  GraphDigest(const Graph& graph, const std::vector<Device>& devices) : graph_(graph) {
    for (const Array& array : graph.arrays) arrays_.push_back(of_array(array, devices));
    for (const Node& node : graph.nodes) nodes_.push_back(of_node(node));
  }

  [[nodiscard]] std::uint64_t value() const {
    std::string text = cat({statements_});
    for (const NodeId id : graph_.outputs) append(text, {" ", at(id)});
    return checksum(text);
  }

 private:
  [[nodiscard]] std::uint64_t at(NodeId id) const {
    return id == no_node ? 0 : nodes_[static_cast<std::size_t>(id)];
  }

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

  std::uint64_t of_node(const Node& node) {
    std::string text = cat({stable_name(node.code), " ", name_of(node.type), " ",
                            node.name != nullptr ? node.name : "", " ", at(node.a), " ", at(node.b),
                            " ", at(node.c), " "});
    switch (node.code) {
      case Code::parameter:
        append(text, {graph_.parameters[node.data].bits});
        break;
      case Code::load:
      case Code::gather:
        append(text, {arrays_[node.data]});
        break;
      case Code::call:
      case Code::foreign:
        append_call(text, node);
        break;
      case Code::read:
        append(text, {statements_});
        break;  // What it reads depends on its place.
      case Code::variable:
      case Code::assign:
      case Code::begin_if:
      case Code::begin_loop:
      case Code::begin_repeat:
      case Code::leave_unless:
      case Code::end:
        return statements_ = checksum(cat({text, statements_}));
      default:
        append(text, {node.data});
    }
    return checksum(text);
  }

  /// A library function counts by its name, so that its body may be tuned.
  void append_call(std::string& text, const Node& node) const {
    if (node.code == Code::call) {
      text += node.function->name;
    } else {
      append(text, {graph_.foreign->signature, "\n", graph_.foreign->text});
    }
    for (std::size_t i = 0; i < node.data; ++i) {
      append(text, {" ", at(graph_.arguments[node.first + i])});
    }
  }

  const Graph& graph_;
  std::vector<std::uint64_t> arrays_;
  std::vector<std::uint64_t> nodes_;
  std::uint64_t statements_ = 0;  // All so far, in order.
};

struct JobIdentity {
  std::string type;
  std::uint64_t count = 0;
  std::uint64_t operation = 0;
  std::uint64_t map = 0;  // With the source, and the values of all parameters and tables.
};

template <class Later = void>
JobIdentity identify(const Job& job, const std::vector<Device>& devices) {
  const Method method = job.method();
  const std::uint64_t merge =
      method.merge != nullptr ? GraphDigest<Later>(*method.merge, devices).value() : 0;
  return {name_of(job.type), job.count,
          checksum(cat({method.name, " ", merge, " ", method.setting, " ", method.partial_bytes})),
          GraphDigest<Later>(job.map, devices).value()};
}

}  // namespace clfold::detail
