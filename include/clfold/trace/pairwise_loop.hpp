// Records loops that combine neighbours, for states whose types are known only at run time.
#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/trace/region.hpp"

CLFOLD_BEGIN_COLD

class PairwiseLoop {
  using Word = Value<std::uint32_t>;

 public:
  /// A node for each field, as it is `stored`.
  using State = std::vector<NodeId>;
  using Merge = FunctionRef<State(const State& left, const State& right)>;
  /// Gives leaf number `first + offset`. `is_last` says that it is one of those that fill no block.
  using Leaf = FunctionRef<State(const Word& first, unsigned offset, bool is_last)>;

  /// `none` is the result for no leaves. The states differ between lanes if they `vary`.
  PairwiseLoop(State none, const Merge& merge, bool vary)
      : none_(std::move(none)), merge_(merge), vary_(vary) {}

  /// An array cannot hold masks.
  static NodeId stored(NodeId id) {
    if (type_at(id) != Type::mask) return id;
    return node_of(select(value_at<bool>(id), Word(1U), Word(0U)));
  }
  static NodeId as_type(NodeId id, Type type) {
    return type == Type::mask ? node_of(value_at<std::uint32_t>(id) != 0U) : id;
  }

  /// Combines `count` leaves, which is below 2^`levels`. Of the first `whole`, a number that must
  /// be uniform unless `unroll` is 1, so many are taken at a time. A binary counter says which
  /// partial results wait on the stack.
  [[nodiscard]] State fold(const Word& whole, const Word& count, unsigned unroll, unsigned levels,
                           const Leaf& leaf) const {
    const State stack = each(none_, [&](NodeId id) {
      return add({.code = Code::cells, .type = type_at(id), .varying = vary_, .data = levels});
    });
    Variable<std::uint32_t> next(0U, Lanes::uniform);
    if (unroll > 1) {
      while_any([&] { return next.get() + unroll <= whole; },
                [&] {
                  const Word first = next.get();
                  push(stack, block(first, 0, unroll, leaf), first, unroll);
                  next.set(first + unroll);
                });
    }
    while_any([&] { return next.get() < count; },
              [&] {
                const Word number = next.get();
                push(stack, leaf(number, 0, true), number, 1);
                next.set(number + 1U);
              });
    return unwind(stack, count);
  }

  /// Combines `own` with the state of the member at a `distance`, if that `has_one`.
  [[nodiscard]] State with_member(const State& own, unsigned distance, const Mask& has_one) const {
    return chosen(has_one, merge_(own, from_member(own, distance)), own);
  }

  /// At a distance of 0, or of a whole group, the first member's. The result may still `vary`.
  static State from_member(const State& state, std::uint64_t distance, bool vary = true) {
    return each(state, [&](NodeId id) {
      const NodeId got =
          add({.code = Code::exchange, .type = type_at(id), .a = id, .data = distance});
      Recorder::current().graph().nodes[index_of(got)].varying = vary;
      return got;
    });
  }

 private:
  static NodeId add(const Node& node) { return Recorder::current().add(node); }
  static Type type_at(NodeId id) { return Recorder::current().graph()[id].type; }

  static State each(State state, const FunctionRef<NodeId(NodeId)>& change) {
    for (NodeId& id : state) id = change(id);
    return state;
  }

  static State chosen(const Mask& mask, State set, const State& clear) {
    for (std::size_t i = 0; i < set.size(); ++i) {
      const Type type = type_at(set[i]);
      set[i] =
          add({.code = Code::select, .type = type, .a = node_of(mask), .b = set[i], .c = clear[i]});
    }
    return set;
  }

  [[nodiscard]] State declare(const State& start) const {
    return each(start, [&](NodeId id) {
      return add({.code = Code::variable, .type = type_at(id), .varying = vary_, .a = id});
    });
  }

  /// Of variables, or with a `level` of arrays.
  static State get(const State& stores, NodeId level = no_node) {
    const Code code = level == no_node ? Code::read : Code::read_cell;
    return each(stores, [&](NodeId id) {
      return add({.code = code, .type = type_at(id), .a = id, .b = level});
    });
  }

  static void set(const State& to, const State& state, NodeId level = no_node) {
    const Code code = level == no_node ? Code::assign : Code::assign_cell;
    for (std::size_t i = 0; i < state.size(); ++i)
      add({.code = code, .type = type_at(state[i]), .a = to[i], .b = state[i], .c = level});
  }

  // NOLINTNEXTLINE(misc-no-recursion): it halves the size.
  [[nodiscard]] State block(const Word& first, unsigned offset, unsigned size,
                            const Leaf& leaf) const {
    if (size == 1) return leaf(first, offset, false);
    const State left = block(first, offset, size / 2, leaf);
    return merge_(left, block(first, offset + size / 2, size / 2, leaf));
  }

  /// `state` is that of `size` leaves from number `first` on.
  void push(const State& stack, const State& state, const Word& first, unsigned size) const {
    const State top = declare(state);
    Variable<std::uint32_t> level(static_cast<std::uint32_t>(std::countr_zero(size)),
                                  Lanes::uniform);
    while_any([&] { return ((first >> level.get()) & 1U) != 0U; },
              [&] {
                const State left = get(stack, node_of(level.get()));
                set(top, merge_(left, get(top)));
                level.set(level.get() + 1U);
              });
    const State joined = get(top);
    set(stack, joined, node_of(level.get()));
  }

  /// What is left on the stack joins from the right.
  [[nodiscard]] State unwind(const State& stack, const Word& count) const {
    const State all = declare(none_);
    Variable<std::uint32_t> level(0U, Lanes::uniform);
    while_any([&] { return (count >> level.get()) != 0U; },
              [&] {
                const Word now = level.get();
                when(((count >> now) & 1U) != 0U, [&] {
                  const State left = get(stack, node_of(now));
                  const Mask is_first = ((count >> now) << now) == count;
                  set(all, chosen(is_first, left, merge_(left, get(all))));
                });
                level.set(now + 1U);
              });
    return get(all);
  }

  State none_;
  Merge merge_;
  bool vary_;
};

CLFOLD_END
