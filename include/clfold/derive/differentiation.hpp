// Marks in a trace what is to be differentiated. A pass does that when a program is written, so a
// call that finds its program pays only for the marks, and a digest knows only of them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "clfold/derive/analysis.hpp"
#include "clfold/derive/rule_set.hpp"
#include "clfold/trace/value.hpp"

namespace clfold::detail {

/// Up to this many parameters go forward, side by side.
inline constexpr std::size_t most_directions = 16;

/// Copies the graph, with the operations of its derivatives in place of their marks.
CLFOLD_FUNCTION void write_derivatives(const Graph& from, Graph& to, const RuleSet& rules);

/// One differentiation, of all that the current trace records while it lives.
class Differentiation {
 public:
  /// By the value `point`, or by parameters. With a `chosen` number, the directions stand for
  /// the parameters from that one on.
  template <Real T>
  explicit Differentiation(const Value<T>& point, NodeId chosen = no_node)
      : rules_{rules_in<float>(), rules_in<double>()}, opening_(open(node_of(point), chosen)) {
    graph_.differentiate = [](const Graph& from, Graph& to) {
      write_derivatives(from, to, {rules_in<float>(), rules_in<double>()});
    };
  }
  Differentiation(const Differentiation&) = delete;
  Differentiation& operator=(const Differentiation&) = delete;
  ~Differentiation() { --recorder_.derivative_depth; }

  [[nodiscard]] NodeId opening() const { return opening_; }
  [[nodiscard]] const RuleSet& rules() const { return rules_; }

  /// Those on the way to these nodes, before any derivative has been asked for.
  [[nodiscard]] CLFOLD_FUNCTION Jumps jumps_of(std::span<const NodeId> results) const;

  /// For each result, its derivative in each direction.
  CLFOLD_FUNCTION std::vector<NodeId> slopes(std::span<const NodeId> results,
                                             std::size_t directions);

  /// A value that varies, as the one of this number.
  CLFOLD_FUNCTION NodeId seed(NodeId value, std::uint32_t number);

  /// The result's derivative by each of `count` such seeds of this `type`, in the cheaper mode.
  CLFOLD_FUNCTION std::vector<NodeId> gradient(NodeId result, std::size_t count, Type type);

  /// A node that must be an output. It adds each result's derivative by each parameter to a tally
  /// of that result's type, from that result's first key on.
  CLFOLD_FUNCTION NodeId adjoints(std::span<const NodeId> results,
                                  std::span<const NodeId> first_keys);

  DerivativeAnalysis analysis;

 private:
  CLFOLD_FUNCTION NodeId open(NodeId point, NodeId chosen);

  /// The nodes will be recorded `again` this often.
  CLFOLD_FUNCTION void close(std::span<const NodeId> results, std::size_t directions, double again);

  Recorder& recorder_ = Recorder::current();
  Graph& graph_ = recorder_.graph();
  double size_ = graph_.size;
  double cost_ = graph_.cost;
  double team_saving_ = graph_.team_saving;
  RuleSet rules_;
  NodeId opening_;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/derive/pass.hpp"
#include "clfold/derive/typed_rules.hpp"
#endif
