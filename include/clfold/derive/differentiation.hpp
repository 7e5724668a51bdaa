// Marks in a trace what is to be differentiated. A pass does that when a program is written, so a
// call that finds its program pays only for the marks, and a digest knows only of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "clfold/derive/analysis.hpp"
#include "clfold/trace/value.hpp"

namespace clfold::detail {

/// Up to this many parameters go forward, side by side.
inline constexpr std::size_t most_directions = 16;

CLFOLD_FUNCTION DerivativeAnalysis analyse_derivative(Graph& graph, NodeId opening,
                                                      std::span<const NodeId> results,
                                                      std::size_t directions);
CLFOLD_FUNCTION void write_derivatives(const Graph& from, Graph& to);
CLFOLD_FUNCTION std::vector<std::uint64_t> interpret_derivatives(const Graph& graph);

/// One differentiation, of all that the current trace records while it lives.
class Differentiation {
 public:
  /// By the value `point`, or by parameters. With a `chosen` number, only by that one.
  explicit Differentiation(NodeId point, NodeId chosen = no_node)
      : opening_(recorder_.add({.code = Code::seed,
                                .type = graph_[point].type,
                                .a = point,
                                .b = chosen,
                                .data = recorder_.derivative_depth},
                               0)) {
    ++recorder_.derivative_depth;
    graph_.differentiate = write_derivatives;
    graph_.has_regions = true;
  }
  Differentiation(const Differentiation&) = delete;
  Differentiation& operator=(const Differentiation&) = delete;
  ~Differentiation() { --recorder_.derivative_depth; }

  [[nodiscard]] NodeId opening() const { return opening_; }

  /// For each result, its derivative in each direction.
  std::vector<NodeId> slopes(std::span<const NodeId> results, std::size_t directions) {
    close(results, directions, 0);
    std::vector<NodeId> all;
    for (const NodeId id : results) {
      for (std::size_t i = 0; i < directions; ++i) {
        all.push_back(recorder_.add(
            {.code = Code::slope, .type = graph_[id].type, .a = id, .b = opening_, .data = i}, 0));
      }
    }
    return all;
  }

  /// A node that must be an output. It adds the result's derivative by each parameter to a tally of
  /// that result's type, from `first_key` on.
  NodeId adjoints(NodeId result, NodeId first_key) {
    close({&result, 1}, 1, 2);
    if (may_save_arrays()) graph_.private_bytes = Graph::derived_limit;
    return recorder_.add(
        {.code = Code::adjoints, .type = Type::u32, .a = result, .b = opening_, .c = first_key}, 0);
  }

  DerivativeAnalysis analysis;

 private:
  /// The way back copies arrays and saves the states of loops, which an inner derivative can add.
  [[nodiscard]] bool may_save_arrays() const {
    for (const Node& node : graph_.nodes) {
      if (node.code == Code::cells || node.code == Code::begin_loop ||
          node.code == Code::begin_repeat || node.code == Code::slope)
        return true;
    }
    return false;
  }

  /// The nodes will be recorded `again` this often.
  void close(std::span<const NodeId> results, std::size_t directions, double again) {
    analysis = analyse_derivative(graph_, opening_, results, directions);
    const double growth = again + analysis.work / std::max(graph_.size - size_, 1.0);
    graph_.size += growth * (graph_.size - size_);
    graph_.cost += growth * (graph_.cost - cost_);
  }

  Recorder& recorder_ = Recorder::current();
  Graph& graph_ = recorder_.graph();
  double size_ = graph_.size;
  double cost_ = graph_.cost;
  NodeId opening_;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/derive/pass.hpp"
#endif
