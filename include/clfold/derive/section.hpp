// The last nodes of a graph, and the means to record them again.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "clfold/derive/rule_set.hpp"
#include "clfold/trace/recorder.hpp"

CLFOLD_BEGIN_WARM

inline void sort_unique(std::vector<NodeId>& ids) {
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

/// Whether it is a check of a floating value, whose slope its test has no part in. The check of a
/// discrete draw is how that draw's jump depends on its parameter.
inline bool only_passes_on(const Node& node) {
  return node.code == Code::check && is_real(node.type);
}

/// A copy of the nodes from `first` on, which stays as it is when the graph changes.
class Section {
 public:
  Section(const Graph& whole, NodeId from, const RuleSet& given)
      : graph(whole),
        rules(given),
        first(from),
        end(static_cast<NodeId>(whole.nodes.size())),
        nodes_(whole.nodes.begin() + from, whole.nodes.end()) {
    const auto note = [&](NodeId id) {
      if (id != no_node && id < first) earlier_.push_back(id);
    };
    for (const Node& node : nodes_) {
      for (std::size_t i = 0; i < Graph::operand_count(node); ++i) note(graph.operand(node, i));
      note(node.scope);
    }
    sort_unique(earlier_);
  }

  /// The nodes before the section that it refers to, in order.
  [[nodiscard]] const std::vector<NodeId>& earlier() const { return earlier_; }

  /// Its own nodes and those earlier ones have a slot each. All others have the slot `slots()`.
  [[nodiscard]] std::size_t slots() const { return nodes_.size() + earlier_.size(); }
  [[nodiscard]] std::size_t slot_of(NodeId id) const {
    if (id >= first) return index_of(id - first);
    const auto at = std::lower_bound(earlier_.begin(), earlier_.end(), id);
    if (at == earlier_.end() || *at != id) return slots();
    return nodes_.size() + static_cast<std::size_t>(at - earlier_.begin());
  }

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
    } else if (node.code == Code::seed || node.code == Code::slope || only_passes_on(node)) {
      found[0] = node.a;
    } else {
      found = {node.a, node.b, node.c, no_node};
    }
    return found;
  }

  const Graph& graph;
  const RuleSet rules;  // By which it is differentiated.
  const NodeId first;
  const NodeId end;

 private:
  std::vector<Node> nodes_;
  std::vector<NodeId> earlier_;
};

/// A `T` for each node that a section has or refers to. That of any other stays the `usual` one.
template <class T>
class Notes {
 public:
  explicit Notes(const Section& section, const T& usual = {})
      : section_(section), notes_(section.slots() + 2, usual) {}

  T& operator[](NodeId id) {
    const std::size_t slot = section_.slot_of(id);
    return slot != section_.slots() ? notes_[slot] : notes_.back();  // Which is never read.
  }

  [[nodiscard]] const T& at(NodeId id) const { return notes_[section_.slot_of(id)]; }

 private:
  const Section& section_;
  std::vector<T> notes_;
};

/// Whether each node matters to one of the `results`, in any way.
inline Notes<char> relevant_nodes(const Section& section, std::span<const NodeId> results) {
  Notes<char> matters(section);
  for (const NodeId id : results) matters[id] = 1;
  for (bool again = true; std::exchange(again, false);) {
    for (NodeId id = section.end; id-- > section.first;) {
      const Node node = section[id];
      if (row_of(node.code).role == Role::changes || node.code == Code::end)
        matters[id] = matters.at(node.a);
      const auto reach = [&](NodeId other) {
        if (matters[id] == 0 || other == no_node) return;
        again |= std::exchange(matters[other], 1) == 0 &&
                 row_of(section[other].code).role == Role::declares;
      };
      for (std::size_t i = 0; i < (only_passes_on(node) ? 1 : Graph::operand_count(node)); ++i)
        reach(section.graph.operand(node, i));
      reach(node.scope);
    }
  }
  return matters;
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

  /// The latest copy. A node before the section stands for itself, unless another is let to.
  [[nodiscard]] NodeId of(NodeId id) const {
    return id < from_.first && copies_.at(id) == no_node ? id : copies_.at(id);
  }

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
    const bool is_step = (node.code == Code::read || node.code == Code::leave_unless) &&
                         row_of(recorder.graph()[node.a].code).role != Role::declares;
    const auto copy_of = [&](NodeId operand) { return of(operand); };
    let(id, is_step ? node.a : recorder.add_copy(from_.graph, from_[id], node, copy_of, 1));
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

CLFOLD_END
