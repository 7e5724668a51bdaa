// The provenance of a loop's state, where it starts as an index.
#pragma once

#include <cstdint>

#include "clfold/trace/tree.hpp"

namespace clfold::detail {

/// Such a state may turn out to be a position that walks below zero, or a hash. That is known only
/// when the body returns. The host then corrects the later steps, and a trace corrects a literal
/// on which its readings depend.
class CarriedCounts {
 public:
  template <class State>
  explicit CarriedCounts(const State& start) {
    for_each_count(start, [&](const Provenance& provenance) {
      const bool follows = provenance.kind == Provenance::Kind::count && taken < 64;
      leaves_.push_back({provenance, follows ? std::uint64_t{1} << taken++ : 0});
    });
  }
  CarriedCounts(const CarriedCounts&) = delete;
  CarriedCounts& operator=(const CarriedCounts&) = delete;
  ~CarriedCounts() { taken = first_; }

  /// Inside the traced loop, before its body.
  CLFOLD_COLD void record_fates(NodeId step) {
    Recorder& recorder = Recorder::current();
    while (recorder.fates.size() < 64 && taken != first_) recorder.fates.push_back(no_node);
    for (Leaf& leaf : leaves_) {
      if (leaf.bit == 0) continue;
      leaf.literal = recorder.add({.code = Code::literal, .type = Type::u32}, 0);
      const Mask first = value_at<std::uint64_t>(step) == constant(0);
      recorder.fates[static_cast<std::size_t>(std::countr_zero(leaf.bit))] =
          node_of(select(first, constant(0), value_at<std::uint32_t>(leaf.literal)));
    }
  }

  /// The state as the body gets it.
  template <class State>
  [[nodiscard]] State entering(State state) const {
    const Leaf* leaf = leaves_.begin();
    for_each_count(state, [&](Provenance& provenance) {
      provenance = leaf->start;
      provenance.carried |= leaf->bit;
      provenance.low = -0x1p62;
      provenance.high = 0x1p62;
      provenance = with_fate(provenance, leaf++->fate);
    });
    return state;
  }

  /// Takes what the body returned. On the host, a later step may take another side of a branch.
  template <class State>
  void settle(const State& returned) {
    Leaf* leaf = leaves_.begin();  // NOLINT(misc-const-correctness): the lambda writes to it.
    for_each_count(returned, [&](const Provenance& provenance) { leaf++->returned = provenance; });
    if (taken != first_) settle_fates();
  }

  /// The state as the loop returns it. Where elements go `apart`, `replay` may never see the body,
  /// so what does not start as a count does not become one.
  template <class State>
  [[nodiscard]] State leaving(State state, bool apart) const {
    const Leaf* leaf = leaves_.begin();
    for_each_count(state, [&](Provenance& provenance) {
      provenance = leaf->returned;
      if (leaf->bit != 0) provenance = with_fate(either(leaf->start, provenance), leaf->fate);
      if (apart && leaf->bit == 0) provenance = {};
      provenance.carried &= ~own_bits_;
      provenance.multiplied &= apart ? 0 : ~own_bits_;
      ++leaf;
    });
    return state;
  }

 private:
  struct Leaf {
    Provenance start;
    std::uint64_t bit = 0;
    Provenance returned = start;
    Fate fate = Fate::natural;
    NodeId literal = no_node;
  };

  template <class State, class Visit>
  static void for_each_count(State& state, const Visit& visit) {
    for_each_leaf(
        [&](auto& leaf) {
          if constexpr (MayCount<Element<std::remove_cvref_t<decltype(leaf)>>>) {
            visit(Access::provenance(leaf));
          }
        },
        state);
  }

  static Provenance with_fate(Provenance provenance, Fate fate) {
    provenance.negative = provenance.negative || fate == Fate::walks;
    return fate == Fate::wraps ? Provenance{.kind = Provenance::Kind::hash} : provenance;
  }

  CLFOLD_COLD void settle_fates() {
    for (const Leaf& leaf : leaves_) own_bits_ |= leaf.bit;
    for (Leaf& leaf : leaves_) {
      const Provenance& next = leaf.returned;
      // What is multiplied at every step soon wraps, however small the factor.
      const bool wraps = !next.is_small() || (next.multiplied & leaf.bit) != 0;
      if (leaf.bit != 0)
        leaf.fate = larger(leaf.fate, wraps           ? Fate::wraps
                                      : next.negative ? Fate::walks
                                                      : Fate::natural);
    }
    for (unsigned pass = first_; pass < taken; ++pass) {
      for (Leaf& leaf : leaves_) {
        for (const Leaf& source : leaves_) {
          if ((leaf.returned.carried & source.bit) != 0) leaf.fate = larger(leaf.fate, source.fate);
        }
      }
    }
    for (Leaf& leaf : leaves_) {
      leaf.returned = with_fate(leaf.returned, leaf.fate);
      if (leaf.literal == no_node) continue;
      Recorder::current().graph().nodes[static_cast<std::size_t>(leaf.literal)].data =
          static_cast<std::uint64_t>(leaf.fate);
    }
  }

  static inline thread_local unsigned taken = 0;  // Bits, by the loops that are open.

  unsigned first_ = taken;
  std::uint64_t own_bits_ = 0;
  List<Leaf> leaves_;
};

}  // namespace clfold::detail
