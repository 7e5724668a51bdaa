// Names a graph by what it computes, the same in every process and with every compiler.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clfold/core/checksum.hpp"
#include "clfold/ir/graph.hpp"

CLFOLD_BEGIN_WARM

constexpr bool is_statement(Code code) {
  return row_of(code).role >= Role::declares && row_of(code).role != Role::effect;
}

constexpr bool is_read(Code code) { return row_of(code).role == Role::reads; }

/// The digest of each array's elements.
using ArrayDigests = std::vector<std::uint64_t>;

/// A node's digest is made of its operands' digests, not of their positions. So the order in which
/// a compiler evaluates arguments has no say, and nor have values that nothing uses.
class NodeDigests {
 protected:
  NodeDigests(const Graph& graph, const ArrayDigests& arrays) : graph_(graph), arrays_(arrays) {}

  [[nodiscard]] std::uint64_t at(NodeId id) const {
    return id == no_node ? 0 : nodes_[index_of(id)];
  }

  /// A check adds nothing to the value that it lets through.
  void add(const Node& node, std::string_view text) {
    nodes_.push_back(node.code == Code::check ? at(node.a) : checksum(text));
  }

  [[nodiscard]] std::uint64_t with_outputs(std::uint64_t statements) const {
    std::string text = cat({statements});
    for (const NodeId id : graph_.outputs) append(text, {" ", at(id)});
    return checksum(text);
  }

  /// All but the place of a read or a statement. A library function counts by its name, so that its
  /// body may be tuned.
  [[nodiscard]] std::string describe(const Node& node) const {
    const OperationRow& row = row_of(node.code);
    const NodeId b = node.code == Code::cells ? no_node : node.b;  // That only repeats the size.
    std::string text =
        cat({row.kind, " ", name_of(node.type), " ", node.name != nullptr ? node.name : row.detail,
             " ", at(node.a), " ", at(b), " ", at(node.c), " "});
    if (node.code == Code::cells) append(text, {node.data, " "});
    if (is_read(node.code) || is_statement(node.code)) return text;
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
  const ArrayDigests& arrays_;
};

/// Variables and blocks are numbered as a walk from the outputs meets them, and a read or an
/// assignment is placed only among those of its own variable. So two loops that share no variable
/// may be traced in either order.
class GraphDigest : NodeDigests {
 public:
  GraphDigest(const Graph& graph, const ArrayDigests& arrays) : NodeDigests(graph, arrays) {
    const std::vector<std::uint64_t> numbers = number_statements();
    std::vector<std::uint64_t> changes(graph.nodes.size());  // Of each variable or block, so far.
    for (const Node& node : graph.nodes) {
      const std::uint64_t number = numbers[nodes_.size()];
      std::string text = describe(node);
      if (is_read(node.code) || is_numbered(node)) append(text, {number, " ", at(node.scope)});
      if (is_read(node.code)) append(text, {" ", changes[index_of(node.a)]});
      if (is_change(node)) append(text, {" ", ++changes[index_of(node.a)]});
      add(node, text);
      if (number != 0) statements_ += nodes_.back();
    }
  }

  [[nodiscard]] std::uint64_t value() const { return with_outputs(statements_); }

 private:
  static bool is_numbered(const Node& node) {
    return is_statement(node.code) || node.code == Code::tally;
  }
  static bool is_change(const Node& node) { return row_of(node.code).role == Role::changes; }

  /// From 1 on, and 0 for all other nodes and for statements that no output depends on.
  [[nodiscard]] std::vector<std::uint64_t> number_statements() const {
    const std::size_t size = graph_.nodes.size();
    std::vector<std::vector<NodeId>> changes(size);
    std::vector<NodeId> pending(graph_.outputs.begin(), graph_.outputs.end());
    for (NodeId id = 0; index_of(id) < size; ++id) {
      if (graph_[id].code == Code::tally) pending.push_back(id);
      if (is_change(graph_[id])) changes[index_of(graph_[id].a)].push_back(id);
    }
    std::vector<std::uint64_t> numbers(size);
    std::vector<bool> seen(size);
    std::uint64_t count = 0;
    while (!pending.empty()) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (id == no_node || seen[index_of(id)]) continue;
      seen[index_of(id)] = true;
      const Node& node = graph_[id];
      if (node.code == Code::check) {
        pending.push_back(node.a);
        continue;
      }
      if (is_numbered(node)) numbers[index_of(id)] = ++count;
      pending.insert(pending.end(), {node.a, node.b, node.c, node.scope});
      pending.insert(pending.end(), changes[index_of(id)].begin(), changes[index_of(id)].end());
      if (node.code == Code::call || node.code == Code::foreign) {
        const NodeId* arguments = graph_.arguments.data() + node.first;
        pending.insert(pending.end(), arguments, arguments + node.data);
      }
    }
    return numbers;
  }

  std::uint64_t statements_ = 0;
};

/// The digest of checkpoints of format 1. Statements count in the order in which they were traced,
/// which depends on the C++ compiler.
class TracedOrderDigest : NodeDigests {
 public:
  TracedOrderDigest(const Graph& graph, const ArrayDigests& arrays) : NodeDigests(graph, arrays) {
    std::vector<bool> is_used(graph.nodes.size());
    for (const Node& node : graph.nodes) {
      for (const NodeId id : {node.a, node.b, node.c}) {
        if (id != no_node) is_used[index_of(id)] = true;
      }
    }
    for (const Node& node : graph.nodes) {
      const bool is_placed = is_read(node.code) || is_statement(node.code);
      // Format 1 knew no stream's count of regions. An unused variable tells no two jobs apart.
      const bool is_skipped =
          node.code == Code::variable && node.type == Type::u64 && !is_used[nodes_.size()];
      add(node, is_placed ? cat({describe(node), statements_}) : describe(node));
      if (is_statement(node.code) && !is_skipped) statements_ = nodes_.back();
    }
  }

  [[nodiscard]] std::uint64_t value() const { return with_outputs(statements_); }

 private:
  std::uint64_t statements_ = 0;  // All so far, in order.
};

CLFOLD_END
