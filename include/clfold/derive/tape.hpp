// Brings back the states of a loop, last first, from a fixed number of saved ones.
//
// A loop with more steps than slots saves only some states, and runs again from the nearest. They
// are spaced as in Griewank's binomial checkpointing: with s slots and t sweeps, (s + t)! / (s! t!)
// steps can be reversed. The schedule is the same in all lanes, and changes no bit.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "clfold/derive/stores.hpp"
#include "clfold/trace/division.hpp"
#include "clfold/trace/region.hpp"

CLFOLD_BEGIN_WARM

class Tape {
  using Whole = std::uint64_t;
  using Count = Value<Whole>;
  using State = std::vector<Store>;

 public:
  /// Saves `state` as that before step 0. The tape may take about `bytes`.
  Tape(const State& state, std::uint64_t bytes, std::uint64_t most_slots)
      : slots_(std::min(slots_for(state, bytes), most_slots)),
        places_(Store::make(Type::u64, false, slots_, no_node)),
        top_(Whole{0}, Lanes::uniform),
        sweeps_(Whole{1}, Lanes::uniform) {
    for (const Store& store : state) {
      saved_.push_back(
          Store::make(store.node().type, store.node().varying, slots_ * store.size(), no_node));
    }
    save(state, Whole{0});
  }

  /// Must be told how many steps there are before any is run.
  void plan(NodeId steps) {
    Variable<Whole> reach(slots_, Lanes::uniform);
    while_any([&] { return reach.get() < value_at<Whole>(steps); },
              [&] {
                const Count more = sweeps_.get() + Whole{1};
                sweeps_.set(more);
                reach.set(reach.get() * (more + (slots_ - 1)) / more);
              });
  }

  /// Takes `state` from the last saved one to that before step `goal`, by `step(number)`.
  template <class Step>
  void advance(const State& state, NodeId goal, const Step& step) {
    const Count end = value_at<Whole>(goal);
    Variable<Whole> at(last_place(), Lanes::uniform);
    Variable<Whole> next(Whole{0}, Lanes::uniform);
    const auto choose_next = [&](const Count& now) {
      const Count free = (slots_ - 1) - top_.get();
      next.set(now + Whole{1});
      when(end - now > free + Whole{1}, [&] {
        const Count sweeps = sweeps_.get();
        next.set(now + ((end - now) * sweeps - Whole{1}) / (free + sweeps) + Whole{1});
      });
    };
    choose_next(at.get());
    while_any([&] { return at.get() < end; },
              [&] {
                step(node_of(at.get()));
                const Count now = at.get() + Whole{1};
                at.set(now);
                when((now == next.get()) & (now < end), [&] {
                  top_.set(top_.get() + Whole{1});
                  save(state, now);
                  choose_next(now);
                });
              });
  }

  /// Records `undo(number)` for each of the `steps`, from the last, with `state` as before it.
  template <class Step, class Undo>
  void rewind(const State& state, NodeId steps, const Step& step, const Undo& undo) {
    Variable<Whole> left(value_at<Whole>(steps), Lanes::uniform);
    while_any([&] { return left.get() != Whole{0}; },
              [&] {
                left.set(left.get() - Whole{1});
                const Count number = left.get();
                top_.set(top_.get() - cast<Whole>(last_place() > number));
                for_each_value(state, [](const Store& own, NodeId place, const Store& all,
                                         NodeId slot) { own.set(all.get(slot), place); });
                advance(state, node_of(number), step);
                undo(node_of(number));
              });
  }

 private:
  static Whole slots_for(const State& state, std::uint64_t bytes) {
    std::uint64_t each = sizeof(Whole);
    for (const Store& store : state) each += store.size() * size_of(store.node().type);
    return std::max<std::uint64_t>(bytes / each, 4);
  }

  [[nodiscard]] Count last_place() const {
    return value_at<Whole>(places_.get(node_of(top_.get())));
  }

  /// With each value of the state, its place in the top slot.
  template <class Visit>
  void for_each_value(const State& state, const Visit& visit) const {
    const Count top = top_.get();
    for (std::size_t i = 0; i < state.size(); ++i) {
      state[i].for_each_place([&](NodeId place) {
        visit(state[i], place, saved_[i], node_of(top * state[i].size() + value_at<Whole>(place)));
      });
    }
  }

  void save(const State& state, const Count& number) const {
    places_.set(node_of(number), node_of(top_.get()));
    for_each_value(state, [](const Store& own, NodeId place, const Store& all, NodeId slot) {
      all.set(own.get(place), slot);
    });
  }

  Whole slots_;
  Store places_;  // For each slot, the step that its state comes before.
  Variable<Whole> top_;
  Variable<Whole> sweeps_;
  State saved_;
};

CLFOLD_END
