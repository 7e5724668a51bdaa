// The digest by which release 1.0 named a graph in its checkpoints.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clfold/ir/digest.hpp"
#include "clfold/ir/liveness.hpp"

namespace clfold::detail {

/// Statements count in the order in which they were traced, which depends on the C++ compiler. A
/// mended node counts as the one that it replaced.
template <class = void>
class ReleasedDigest : NodeDigests {
 public:
  ReleasedDigest(const Graph& graph, const ArrayDigests& arrays) : NodeDigests(graph, arrays) {
    for (const Node& node : graph.nodes) nodes_.push_back(of_node(node));
  }

  [[nodiscard]] std::uint64_t value() const { return with_outputs(statements_); }

 private:
  std::uint64_t of_node(const Node& node) {
    if (is_read(node.code)) return checksum(cat({describe(node), statements_}));
    if (!is_statement(node.code)) return checksum(describe(node));
    return statements_ = checksum(cat({describe(node), statements_}));
  }

  std::uint64_t statements_ = 0;  // All so far, in order.
};

/// What release 1.0 may have done wrong in this graph, or null.
inline const char* released_fault(const Graph& graph) { return graph.has_checks ? "x" : nullptr; }

}  // namespace clfold::detail
