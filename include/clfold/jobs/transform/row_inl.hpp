// Defines how the stores to a row are recorded, and finds the columns that they always reach.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "clfold/jobs/transform/row.hpp"

CLFOLD_BEGIN_WARM

/// The indices that a store takes in all steps of the loops around it, if it is a sum of their
/// multiples. Such sums are right modulo 2^32 in any type, and an index in range is below that.
class SureIndices {
 public:
  SureIndices(const Graph& graph, NodeId scope) : graph_(graph) {
    for (; scope != no_node && is_known_; scope = graph[scope].scope) {
      const Node& region = graph[scope];
      is_known_ = region.code == Code::begin_loop && is_number(region.a);
      if (is_known_) loops_.push_back({scope, bits_of(region.a)});
    }
  }

  void add_number(std::uint64_t bits) { first_ += static_cast<std::uint32_t>(bits); }

  // NOLINTNEXTLINE(misc-no-recursion): no deeper than `most_nodes`.
  void add(NodeId id, std::uint32_t factor) {
    constexpr int most_nodes = 32;
    const Node& node = graph_[id];
    is_known_ = is_known_ && ++nodes_ <= most_nodes && !is_real(node.type) &&
                node.type != Type::mask && size_of(node.type) >= 4;
    if (!is_known_) return;
    const auto loop = std::find_if(loops_.begin(), loops_.end(),
                                   [&](const Loop& open) { return open.node == node.a; });
    if (is_number(id)) {
      add_number(factor * bits_of(id));
    } else if (node.code == Code::read && loop != loops_.end()) {
      loop->stride += factor;
    } else if (node.code == Code::convert) {
      add(node.a, factor);
    } else if (node.code == Code::add || node.code == Code::subtract) {
      add(node.a, factor);
      add(node.b, node.code == Code::add ? factor : 0 - factor);
    } else if (node.code == Code::multiply && (is_number(node.a) || is_number(node.b))) {
      const bool is_left = is_number(node.a);
      add(is_left ? node.b : node.a,
          factor * static_cast<std::uint32_t>(bits_of(is_left ? node.a : node.b)));
    } else {
      is_known_ = false;
    }
  }

  void mark(std::vector<bool>& is_set) const {
    double count = 1;
    for (const Loop& loop : loops_)
      count *= static_cast<double>(loop.stride != 0 ? loop.steps
                                                    : std::min<std::uint64_t>(loop.steps, 1));
    if (is_known_ && count != 0 && count <= static_cast<double>(is_set.size()))
      mark(is_set, 0, first_);
  }

 private:
  struct Loop {
    NodeId node;
    std::uint64_t steps;
    std::uint32_t stride = 0;
  };

  [[nodiscard]] bool is_number(NodeId id) const {
    return graph_[id].code == Code::literal || graph_[id].code == Code::parameter;
  }
  [[nodiscard]] std::uint64_t bits_of(NodeId id) const {
    const Node& node = graph_[id];
    return node.code == Code::literal ? node.data : graph_.parameters[node.data].bits;
  }

  // NOLINTNEXTLINE(misc-no-recursion): once for each loop.
  void mark(std::vector<bool>& is_set, std::size_t depth, std::uint32_t index) const {
    if (depth == loops_.size()) {
      if (index < is_set.size()) is_set[index] = true;
      return;
    }
    const Loop& loop = loops_[depth];
    for (std::uint64_t step = 0; step < (loop.stride != 0 ? loop.steps : 1);
         ++step, index += loop.stride)
      mark(is_set, depth + 1, index);
  }

  const Graph& graph_;
  std::vector<Loop> loops_;
  std::uint32_t first_ = 0;
  int nodes_ = 0;
  bool is_known_ = true;
};

CLFOLD_FUNCTION RowStores::RowStores(const RowLayout& given, const Position& position)
    : layout(given),
      start_(given.is_transposed ? position.index() : position.index() * given.columns),
      first_parameter_(Recorder::current().graph().parameters.size()) {
  // Longer rows would take longer to work out than to clear.
  constexpr std::uint64_t most_surveyed = 1U << 20U;
  if (layout.columns <= most_surveyed && !PurityCheck::is_running()) is_set_.resize(layout.columns);
  Recorder& recorder = Recorder::current();
  const Index first = as_node(std::uint64_t{0});
  const auto block = recorder.begin(Code::begin_loop, node_of(lift(layout.columns)), 1);
  const NodeId step = recorder.add({.code = Code::read, .type = Type::u64, .a = block.node}, 0);
  const NodeId zero = recorder.add({.code = Code::literal, .type = layout.out.type}, 0);
  store(first + value_at<std::uint64_t>(step), zero);
  recorder.end(block);
}

CLFOLD_FUNCTION void RowStores::set(const Operand& given, const Subscript& at, NodeId value) {
  const Recorder& recorder = Recorder::current();
  SureIndices sure(recorder.graph(), recorder.scope());
  given.node >= 0 ? sure.add(given.node, 1) : sure.add_number(at.number());
  sure.mark(is_set_);
  store(at.is_traced() ? at.as<std::uint64_t>() : Index(at.number()), value);
}

CLFOLD_FUNCTION void RowStores::store(const Index& column, NodeId value) const {
  // codegen/row_store.hpp takes this index apart again.
  const Index place = layout.is_transposed ? column * layout.elements + start_ : start_ + column;
  const NodeId index = node_of(place);
  constexpr std::uint64_t sector = 32;  // Bytes.
  const bool is_aligned =
      (layout.elements | layout.out.offset) * size_of(layout.out.type) % sector == 0;
  Array out = layout.out;
  out.written = !layout.is_transposed ? Written::row
                : is_aligned          ? Written::aligned_columns
                                      : Written::columns;
  Recorder::current().add(
      {.code = Code::scatter, .type = out.type, .a = index, .b = value, .data = add_array(out)}, 4);
}

CLFOLD_FUNCTION void RowStores::finish() {
  if (is_set_.empty()) return;
  const auto first = std::find(is_set_.begin(), is_set_.end(), false);
  const auto end = std::find(is_set_.rbegin(), std::make_reverse_iterator(first), false).base();
  std::vector<Parameter>& parameters = Recorder::current().graph().parameters;
  parameters[first_parameter_].bits = static_cast<std::uint64_t>(first - is_set_.begin());
  parameters[first_parameter_ + 1].bits = static_cast<std::uint64_t>(end - first);
}

CLFOLD_END
