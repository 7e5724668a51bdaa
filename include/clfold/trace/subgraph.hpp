// A user's code that is traced once, for a call that needs it in several graphs.
#pragma once

#include <memory>
#include <vector>

#include "clfold/trace/purity.hpp"
#include "clfold/trace/tree.hpp"

namespace clfold::detail {

/// Copies a graph into the one that is being recorded.
class Splice {
 public:
  /// Returns what stands for a node, whose operands the splice has. It must do so for each input.
  /// For no node, the node itself is copied.
  using Supply = FunctionRef<NodeId(const Node& node, const Splice& earlier)>;

  CLFOLD_FUNCTION Splice(const Graph& from, const Supply& supply);

  [[nodiscard]] NodeId of(NodeId id) const { return id == no_node ? id : copies_[index_of(id)]; }

 private:
  std::vector<NodeId> copies_;
};

/// What a piece of code returns, with the graph behind it.
class Subgraph {
 public:
  /// A `Splice::Supply` that is given the copy of `node.a`.
  using Supply = FunctionRef<NodeId(const Node& node, NodeId a)>;

  /// What `trace()` returns, as values of the current trace. It is called only the first time, and
  /// makes its own inputs.
  template <class Trace>
  auto operator()(const Trace& trace, const Supply& supply) {
    using Result = decltype(trace());
    if (!result_) {
      graph_->accumulates_double = Recorder::current().graph().accumulates_double;
      const Recorder recorder(graph_.get());
      keep(trace, trace);
    }
    const Splice copies = splice(supply);
    const LoopBody::Unwatched not_users;
    Result result = *static_cast<const Result*>(result_.get());
    for_each_leaf(
        [&]<class T>(Value<T>& leaf) {
          if (Access::traced(leaf)) leaf = value_at<T>(copies.of(Access::typed(leaf).value.node));
        },
        result);
    return result;
  }

  /// For a first use in a graph that has only the inputs that `trace` would make, which needs no
  /// splice. `here()` does the same as `trace()` with those inputs.
  template <class Trace, class Here>
  auto in_place(const Trace& trace, const Here& here) {
    auto result = keep(trace, here);
    copy_current_graph();
    return result;
  }

  [[nodiscard]] bool is_traced() const { return result_ != nullptr; }
  [[nodiscard]] const Graph& graph() const { return *graph_; }

 private:
  [[nodiscard]] CLFOLD_FUNCTION Splice splice(const Supply& supply) const;
  CLFOLD_FUNCTION void copy_current_graph();

  template <class Trace, class Here>
  auto keep(const Trace& trace, const Here& here) {
    const Checking users_code(true);
    const auto result = std::make_shared<decltype(trace())>(here());
    const auto whole = [&] { output(trace()); };
    PurityCheck::once_for(Recorder::current().graph(), whole, Callback(whole).identity());
    for_each_leaf([](const auto& leaf) { Recorder::current().require(Access::typed(leaf).value); },
                  *result);
    result_ = result;
    return *result;
  }

  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  std::shared_ptr<const void> result_;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/trace/subgraph_inl.hpp"
#endif
