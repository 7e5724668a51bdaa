// A user's code that is traced once, for a call that needs it in several graphs.
#pragma once

#include <initializer_list>
#include <memory>
#include <vector>

#include "clfold/trace/purity.hpp"
#include "clfold/trace/tree.hpp"

namespace clfold::detail {

/// Copies a graph into the one that is being recorded.
class Splice {
 public:
  /// `supply(node, splice)` returns what stands for a node, whose operands the splice has. It must
  /// do so for each input. For no node, the node itself is copied.
  template <class Supply>
  Splice(const Graph& from, const Supply& supply) : from_(from), copies_(from.nodes.size()) {
    open();
    for (NodeId id = 0; index_of(id) < from.nodes.size(); ++id) {
      starts_.push_back(static_cast<NodeId>(to_.nodes.size()));
      const NodeId given = supply(from[id], *this);
      copies_[index_of(id)] = given != no_node ? given : copy(from[id]);
    }
    close();
  }

  [[nodiscard]] NodeId of(NodeId id) const { return id == no_node ? id : copies_[index_of(id)]; }

 private:
  void open() {
    for (const Array& array : from_.arrays) arrays_.push_back(recorder_.add_array(array));
    for (const Parameter& parameter : from_.parameters) to_.parameters.push_back(parameter);
    for (const Fault& fault : from_.faults) to_.faults.push_back(fault);
  }

  NodeId copy(const Node& given) {
    Node node = given;
    for (NodeId* operand : {&node.a, &node.b, &node.c}) *operand = of(*operand);
    node.first = 0;
    if (node.code == Code::parameter) node.data += first_parameter_;
    if (node.code == Code::check && node.b != no_node) node.data += first_fault_;
    if (node.code == Code::load || node.code == Code::gather) node.data = arrays_[node.data];
    if (row_of(node.code).spelling != nullptr || node.code == Code::gather ||
        node.code == Code::call || node.code == Code::result || node.code == Code::check)
      node.varying = false;  // Unless an operand does.
    if (node.code == Code::end) return recorder_.end({node.a, repeats_});
    if (node.code >= Code::begin_if && node.code <= Code::begin_repeat)
      return recorder_.reopen(node);
    if (Graph::operand_count(node) == 3) return recorder_.add(node, 0);
    std::vector<NodeId> arguments;
    for (std::size_t i = 0; i < given.data; ++i)
      arguments.push_back(of(from_.operand(given, 3 + i)));
    return recorder_.add_call(node, arguments.data(), arguments.size(), 0);
  }

  void close() {
    starts_.push_back(static_cast<NodeId>(to_.nodes.size()));
    for (SmoothnessHint hint : from_.smoothness_hints) {
      hint.first = starts_[index_of(hint.first)];
      hint.end = starts_[index_of(hint.end)];
      to_.smoothness_hints.push_back(hint);
    }
    to_.size += from_.size;
    to_.cost += from_.cost * repeats_;
    to_.private_bytes += from_.private_bytes;
    if (from_.lost_jump != nullptr) to_.lost_jump = from_.lost_jump;
    if (from_.foreign) to_.foreign = from_.foreign;
    if (from_.has_derivatives()) to_.differentiate = from_.differentiate;
    to_.has_loop = had_loop_;  // Those of a sweep's first stage do not count.
    for (bool Graph::* const flag :
         {&Graph::has_regions, &Graph::has_checks, &Graph::has_loop, &Graph::has_uneven_loop,
          &Graph::uses_float, &Graph::uses_double})
      to_.*flag = to_.*flag || from_.*flag;
  }

  const Graph& from_;
  Recorder& recorder_ = Recorder::current();
  Graph& to_ = recorder_.graph();
  std::size_t first_parameter_ = to_.parameters.size();
  std::size_t first_fault_ = to_.faults.size();
  bool had_loop_ = to_.has_loop;
  double repeats_ = recorder_.repeats();
  std::vector<NodeId> copies_;
  std::vector<NodeId> starts_;  // Of what was recorded for each node.
  std::vector<std::uint64_t> arrays_;
};

/// What a piece of code returns, with the graph behind it.
class Subgraph {
 public:
  /// What `trace()` returns, as values of the current trace. It is called only the first time, and
  /// makes its own inputs. `supply(node, a)` is that of a `Splice`, given the copy of `node.a`.
  template <class Trace, class Supply>
  auto operator()(const Trace& trace, const Supply& supply) {
    using Result = decltype(trace());
    if (!result_) {
      graph_->accumulates_double = Recorder::current().graph().accumulates_double;
      const Recorder recorder(graph_.get());
      keep(trace, trace);
    }
    const Splice copies(*graph_, [&](const Node& node, const Splice& earlier) {
      return supply(node, earlier.of(node.a));
    });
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
    *graph_ = Graph(Recorder::current().graph());
    return result;
  }

  [[nodiscard]] bool is_traced() const { return result_ != nullptr; }
  [[nodiscard]] const Graph& graph() const { return *graph_; }

 private:
  template <class Trace, class Here>
  auto keep(const Trace& trace, const Here& here) {
    const Checking users_code(true);
    const auto result = std::make_shared<decltype(trace())>(here());
    PurityCheck::once_for(Recorder::current().graph(), [&] { output(trace()); });
    for_each_leaf([](const auto& leaf) { Recorder::current().require(Access::typed(leaf).value); },
                  *result);
    result_ = result;
    return *result;
  }

  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  std::shared_ptr<const void> result_;
};

}  // namespace clfold::detail
