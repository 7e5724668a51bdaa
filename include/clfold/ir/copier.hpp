// Builds a graph from the nodes of another, for passes.
#pragma once

#include <vector>

#include "clfold/ir/graph.hpp"

CLFOLD_BEGIN_WARM

/// Arrays and parameters keep their positions, so the copy is launched as the original is.
class GraphCopier {
 public:
  GraphCopier(const Graph& from, Graph& to) : from_(from), to_(to), copies_(from.nodes.size()) {
    to.nodes.reserve(from.nodes.size() * 3 / 2);  // Passes add some.
  }

  /// The copy of a node that has been copied, or none for none.
  [[nodiscard]] NodeId of(NodeId id) const { return id == no_node ? id : copies_[index_of(id)]; }

  /// Node `id` with the copies of its operands, ready to be changed and placed.
  Node translated(NodeId id) {
    Node node = from_[id];
    for (NodeId* operand : {&node.a, &node.b, &node.c, &node.scope}) *operand = of(*operand);
    node.first = static_cast<std::uint32_t>(to_.arguments.size());
    for (std::size_t i = 3; i < Graph::operand_count(node); ++i) {
      to_.arguments.push_back(of(from_.operand(from_[id], i)));
    }
    return node;
  }

  NodeId add(const Node& node) {
    to_.nodes.push_back(node);
    return static_cast<NodeId>(to_.nodes.size() - 1);
  }

  void place(NodeId id, const Node& node) { copies_[index_of(id)] = add(node); }
  void copy(NodeId id) { place(id, translated(id)); }

  /// Copies the outputs, and what `traced` says about the graph as a whole.
  void finish(const Graph& traced) {
    for (const NodeId id : from_.outputs) to_.outputs.push_back(of(id));
    to_.foreign = traced.foreign;
    to_.uses_float = traced.uses_float;
    to_.uses_double = traced.uses_double;
    to_.size = traced.size;
  }

 private:
  const Graph& from_;
  Graph& to_;
  std::vector<NodeId> copies_;
};

CLFOLD_END
