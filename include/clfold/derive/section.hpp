// The last nodes of a graph, and the means to record them again.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "clfold/trace/recorder.hpp"

namespace clfold::detail {

/// A copy of the nodes from `first` on, which stays as it is when the graph changes.
class Section {
 public:
  Section(const Graph& whole, NodeId from)
      : graph(whole),
        first(from),
        end(static_cast<NodeId>(whole.nodes.size())),
        nodes_(whole.nodes.begin() + from, whole.nodes.end()) {}

  [[nodiscard]] Node operator[](NodeId id) const {
    return id < first ? graph[id] : nodes_[index_of(id - first)];
  }

  [[nodiscard]] bool is_real(NodeId id) const {
    return id != no_node && detail::is_real((*this)[id].type);
  }

  /// Whether the node is what this section is differentiated by.
  [[nodiscard]] bool is_own_seed(NodeId id) const {
    return id == first || ((*this)[id].code == Code::seed && (*this)[id].c == first);
  }

  /// The nodes whose values a node's own is made of, in the order of its partial derivatives.
  [[nodiscard]] std::array<NodeId, 4> inputs(NodeId id) const {
    const Node node = (*this)[id];
    std::array<NodeId, 4> found{no_node, no_node, no_node, no_node};
    if (node.code == Code::result) {
      const Node call = (*this)[node.a];
      for (std::size_t i = 0; i < call.data && i < found.size(); ++i)
        found[i] = graph.operand(call, 3 + i);
    } else if (node.code == Code::select) {
      found = {node.b, node.c, no_node, no_node};
    } else if (node.code == Code::seed || node.code == Code::slope) {
      found[0] = node.a;
    } else {
      found = {node.a, node.b, node.c, no_node};
    }
    return found;
  }

  const Graph& graph;
  const NodeId first;
  const NodeId end;

 private:
  std::vector<Node> nodes_;
};

/// A `T` for each node of a section, and for the few before it that are asked about.
template <class T>
class Notes {
 public:
  explicit Notes(const Section& section, const T& usual = {})
      : first_(section.first), usual_(usual), own_(index_of(section.end - first_), usual) {}

  T& operator[](NodeId id) {
    if (id >= first_) return own_[index_of(id - first_)];
    return earlier.try_emplace(id, usual_).first->second;
  }

  [[nodiscard]] const T& at(NodeId id) const {
    if (id >= first_) return own_[index_of(id - first_)];
    const auto found = earlier.find(id);
    return found != earlier.end() ? found->second : usual_;
  }

  std::map<NodeId, T> earlier;

 private:
  NodeId first_;
  T usual_;
  std::vector<T> own_;
};

constexpr bool opens_region(Code code) {
  return code == Code::begin_if || code == Code::begin_loop || code == Code::begin_repeat;
}

/// A variable or a private array.
constexpr bool is_store(Code code) { return code == Code::variable || code == Code::cells; }

constexpr bool is_assignment(Code code) {
  return code == Code::assign || code == Code::assign_cell;
}

/// Records a section's nodes in the current trace, as often as wanted.
class Rewriter {
 public:
  explicit Rewriter(const Section& from) : from_(from), copies_(from, no_node) {}

  /// The latest copy. A node before the section stands for itself.
  [[nodiscard]] NodeId of(NodeId id) const { return id < from_.first ? id : copies_.at(id); }

  /// A loop that stands for a number has only its body copied, as the step of that number.
  void let(NodeId id, NodeId copy) { copies_[id] = copy; }

  /// Node `id` with the copies of its operands.
  [[nodiscard]] Node translated(NodeId id) const {
    Node node = from_[id];
    for (NodeId* operand : {&node.a, &node.b, &node.c}) *operand = of(*operand);
    node.first = 0;
    return node;
  }

  void copy(NodeId id) {
    Recorder& recorder = Recorder::current();
    const Node node = translated(id);
    if (opens_region(node.code)) {
      let(id, recorder.reopen(node));
    } else if (node.code == Code::end) {
      recorder.end({node.a, 1});
    } else if ((node.code == Code::read || node.code == Code::leave_unless) &&
               row_of(recorder.graph()[node.a].code).role != Role::declares) {
      let(id, node.a);
    } else if (node.code == Code::call || node.code == Code::foreign) {
      std::vector<NodeId> arguments(node.data);
      for (std::size_t i = 0; i < node.data; ++i)
        arguments[i] = of(from_.graph.operand(from_[id], 3 + i));
      let(id, recorder.add_call(node, arguments.data(), arguments.size(), 0));
    } else {
      let(id, recorder.add(node));
    }
  }

  /// The same, except that the section's own seeds become what they stand for.
  void copy_unseeded(NodeId id) {
    if (from_.is_own_seed(id)) {
      let(id, of(from_[id].a));
    } else {
      copy(id);
    }
  }

 private:
  const Section& from_;
  Notes<NodeId> copies_;
};

}  // namespace clfold::detail
