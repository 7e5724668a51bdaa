// Holds the draws that a generator has made and a map has not yet taken.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "clfold/trace/region.hpp"

namespace clfold::detail {

/// Values that are made `K` at a time and used one at a time. Until a loop starts, the tracer
/// knows how many are left. From then on the kernel counts them, with one count for all lanes.
template <class T, std::size_t K>
// NOLINTNEXTLINE(bugprone-exception-escape): assigning a value may throw.
class DrawBuffer {
 public:
  template <class Refill>
  Value<T> take(const Refill& refill) {
    if (Recorder::recording()) Recorder::current().has_drawn = true;
    const PurityCheck::Exempt goes_on;
    const ReplayState::Unseen refills;
    if (!counted_) {
      if (left_ == 0) {
        items_ = refill();
        left_ = K;
        if (counted_) catch_up();
      }
      return items_[K - left_--];
    }
    if constexpr (K == 1) return refill()[0];
    const Mask is_empty = count_.get() == constant(0);
    is_regular_ = is_regular_ && Recorder::current().is_directly_in_repeat();
    if (is_regular_) tests_.push_back(node_of(is_empty));
    when(
        is_empty,
        [&] {
          const std::array<Value<T>, K> items = refill();
          for (std::size_t i = 0; i < K; ++i) variables_[i].set(items[i]);
          count_.set(constant(K));
        },
        1.0 / K);
    const Value<T> first = variables_[0].get();
    for (std::size_t i = 1; i < K; ++i) variables_[i - 1].set(variables_[i].get());
    count_.set(count_.get() - constant(1));
    return first;
  }

  /// Follows a repeat that started with this buffer empty. Returns whether each turn uses up what
  /// it makes. The tests then have known outcomes, and the variables pass nothing to the next turn.
  bool settle(Graph& graph) const {
    if (!is_regular_ || tests_.size() % K != 0) return false;
    for (std::size_t i = 0; i < tests_.size(); ++i) {
      Node& test = graph.nodes[index_of(tests_[i])];
      test = {.code = Code::literal, .scope = test.scope, .data = i % K == 0 ? 1U : 0U};
    }
    for (const Variable<T>& variable : variables_) graph.nodes[index_of(variable.node())].data = 1;
    return true;
  }

  void count_in_kernel() {
    counted_ = true;
    count_ = Variable<std::uint32_t>(constant(left_), Lanes::uniform);
    for (std::size_t i = 0; i < K; ++i) {
      variables_[i] = Variable<T>(i < left_ ? items_[K - left_ + i] : Value<T>(constant(0)));
    }
  }

 private:
  /// A loop inside the generator started the kernel's count before the items were there.
  void catch_up() {
    if (K == 1) return;
    for (std::size_t i = 1; i < K; ++i) variables_[i - 1].set(items_[i]);
    count_.set(constant(K - 1));
  }

  bool counted_ = false;
  bool is_regular_ = true;
  std::vector<NodeId> tests_;  // Of whether it is empty, while it is regular.
  std::size_t left_ = 0;
  std::array<Value<T>, K> items_{};
  Variable<std::uint32_t> count_;
  std::array<Variable<T>, K> variables_{};
};

}  // namespace clfold::detail
