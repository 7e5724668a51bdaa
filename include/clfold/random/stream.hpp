// Hands out a sample's words one by one, inside traced loops too.
#pragma once

#include <array>
#include <cstdint>

#include "clfold/random/generator.hpp"
#include "clfold/trace/control.hpp"

namespace clfold::detail {

/// Values that are made `K` at a time and used one at a time. Until a loop starts, the tracer
/// knows how many are left. From then on the kernel counts them, with one count for all lanes.
template <class T, std::size_t K>
class Stock {
 public:
  template <class Refill>
  Value<T> take(const Refill& refill) {
    if (!counted_) {
      if (left_ == 0) {
        items_ = refill();
        left_ = K;
      }
      return items_[K - left_--];
    }
    if constexpr (K == 1) return refill()[0];
    when(
        count_.get() == constant(0),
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

  void count_in_kernel() {
    counted_ = true;
    count_ = Variable<std::uint32_t>(constant(left_), Lanes::uniform);
    for (std::size_t i = 0; i < K; ++i) {
      variables_[i] = Variable<T>(i < left_ ? items_[K - left_ + i] : Value<T>(constant(0)));
    }
  }

 private:
  bool counted_ = false;
  std::size_t left_ = 0;
  std::array<Value<T>, K> items_{};
  Variable<std::uint32_t> count_;
  std::array<Variable<T>, K> variables_{};
};

/// The stream's first state. In a trace its numbers become nodes at once, so that all blocks
/// share one kernel argument for each.
template <Generator G>
StreamOf<G> start_stream(const G& generator, const WideWord& sample) {
  return map_leaves(
      []<class T>(const Value<T>& leaf) {
        return Recorder::recording() ? value_at<T>(node_of(leaf)) : leaf;
      },
      lift_all(generator.start(sample)));
}

template <Generator G>
class WordStream {
  using State = StreamOf<G>;

  static auto block_of(const G& generator, State& state, const WideWord& block) {
    const auto words = generator.next(state, block);
    if constexpr (std::is_same_v<decltype(words), const Word>) {
      return std::array{words};
    } else {
      return words;
    }
  }

  static auto variables_of(const State& state) {
    return map_leaves([](const auto& leaf) { return Variable(leaf); }, state);
  }

  using Words = decltype(block_of(std::declval<G>(), std::declval<State&>(), {}));

  /// A `next` that accepts a temporary state does not advance it, so the loop need not carry it.
  static constexpr bool counter_based =
      requires(const G& generator) { generator.next(State{}, WideWord{}); };

 public:
  WordStream(const G& generator, const State& state) : generator_(generator), state_(state) {}

  Word take() {
    return words_.take([&] {
      return counted_ ? counted_block() : block_of(generator_, state_, constant(block_++));
    });
  }

  /// How many blocks have been made.
  [[nodiscard]] WideWord blocks() const {
    return counted_ ? counter_.get() : WideWord(constant(block_));
  }

  void count_in_kernel() {
    counted_ = true;
    words_.count_in_kernel();
    counter_ = Variable<std::uint64_t>(constant(block_), Lanes::uniform);
    variables_ = variables_of(state_);
  }

 private:
  Words counted_block() {
    const WideWord block = counter_.get();
    counter_.set(block + constant(1));
    if constexpr (counter_based) {
      return block_of(generator_, state_, block);
    } else {
      State state = map_leaves([](const auto& leaf) { return leaf.get(); }, variables_);
      const Words words = block_of(generator_, state, block);
      for_each_leaf([](auto& to, const auto& from) { to.set(from); }, variables_, state);
      return words;
    }
  }

  const G& generator_;
  State state_;
  std::uint64_t block_ = 0;
  Stock<std::uint32_t, std::tuple_size_v<Words>> words_;
  bool counted_ = false;

  Variable<std::uint64_t> counter_;
  decltype(variables_of(std::declval<State>())) variables_{};
};

}  // namespace clfold::detail
