// Reverse mode: adjoints run back from one result to the seeds.
//
// A block is first recorded as it was, so that its values are at hand, and then undone node by
// node. The values inside its regions are gone by then. So each region is entered again, with
// copies of the variables as it found them, and its body is treated in the same way.
//
// Most `over`s are undone in their own order, without a tape. So is a loop that only accumulates,
// if the adjoints stay in the map; see reverse_sums.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <vector>

#include "clfold/derive/accumulation.hpp"
#include "clfold/derive/adjoints.hpp"
#include "clfold/derive/order.hpp"
#include "clfold/derive/tape.hpp"

CLFOLD_BEGIN_WARM

/// Whether a repetition of the nodes that `matter` needs no copy of this one. A check then stands
/// for its value, since its test is not repeated.
inline bool leave_out(const Section& section, const Notes<char>& matter, Rewriter& copies,
                      NodeId id) {
  const Node node = section[id];
  if (matter.at(id) == 0) return true;
  if (node.code != Code::check) return false;
  copies.let(id, copies.of(matter.at(checked_value(node)) != 0 ? checked_value(node) : node.a));
  return true;
}

class Reverse : public Adjoints {
  using Whole = std::uint64_t;
  using Key = std::uint32_t;

 public:
  Reverse(const Section& section, const ReverseSweep& sweep)
      : Adjoints(section, sweep),
        order_(section, flow_, sweep.result),
        is_relevant_(relevant_nodes(section, std::array{sweep.result, sweep.first_key})),
        ends_(active_regions(section, flow_)),
        is_repetition_(!sweep.is_first) {
    survey();
    std::vector<Visit> visits = do_block(section.first, section.end);
    flow_.for_each_earlier_store([&](NodeId id) { declare_sum(id); });
    if (flow_.active(sweep.result) != 0) pass_on(sweep.result, terms(sweep.result).number(1));
    undo_block(section.first, section.end, visits);
    for (const auto& [number, total] : totals_)
      deliver(node_of(Value<Key>(static_cast<Key>(number))), Store(total).get());
  }

 private:
  /// The least or greatest term of an `over`.
  struct Extremum {
    NodeId value = no_node;
    NodeId ties = no_node;  // How many terms have it,
    NodeId rest = no_node;  // or else the variable with the rest of a `LogSumExp`.
  };

  /// What undoing a region needs to know of the way through it.
  struct Visit {
    NodeId region = no_node;
    std::map<NodeId, NodeId> found;  // A copy of each variable or array, as the region found it.
    std::vector<NodeId> state;       // Those that pass from step to step.
    std::vector<NodeId> unsaved;     // Sums that are no part of that.
    std::optional<Tape> tape;
    NodeId steps = no_node;              // The most in any lane.
    NodeId own_steps = no_node;          // Of each lane, if they may differ.
    std::vector<NodeId> sums;            // All of its active state, if it needs no tape.
    std::map<NodeId, Extremum> extrema;  // Those of them that an `over` merges by size.
    // A loop with one sum may be undone as it runs, for an adjoint of 1.
    NodeId total = no_node;           // The sum afterwards,
    std::map<NodeId, NodeId> slopes;  // and its slope by each value that the loop takes.
  };

  void survey() {
    std::uint64_t loops = keeps_adjoints() ? count_recurrences(section_, flow_) : 0;
    for (NodeId id = section_.first; id < section_.end && !keeps_adjoints(); ++id) {
      const Node node = section_[id];
      loops += ends_[id] != no_node && node.code != Code::begin_if ? 1U : 0U;
      if (flow_.active(id) == 0 || node.scope == no_node) continue;
      for (const NodeId source : flow_.sources(id)) {
        if (!is_fixed_parameter(source) || total_of(source) != no_node) continue;
        totals_[number_of(source)] = new_sum(source, terms(source).untouched());
      }
    }
    tape_bytes_ = sweep_.tape_bytes / (loops + 1);
  }

  void copy_nodes(NodeId first, NodeId end) {
    for (NodeId id = first; id < end; ++id) {
      // So an effect happens only once.
      if (!is_repetition_ || !leave_out(section_, is_relevant_, copies, id))
        copies.copy_unseeded(id);
    }
  }

  std::vector<Visit> do_block(NodeId first, NodeId end) {
    std::map<NodeId, NodeId> last_change;
    for (NodeId id = first; id < end; ++id) {
      if (is_assignment(section_[id].code) && is_relevant_.at(id) != 0)
        last_change[section_[id].a] = id;
    }
    std::vector<Visit> visits;
    for (NodeId id = first; id < end; ++id) {
      if (ends_[id] == no_node) {
        copy_nodes(id, id + 1);
      } else {
        do_region(id, last_change, visits.emplace_back());
        id = ends_[id];
      }
    }
    return visits;
  }

  void do_region(NodeId region, const std::map<NodeId, NodeId>& last_change, Visit& visit) {
    visit.region = region;
    const Node opening = section_[region];
    // The order in which a tally's parameters get their shares from a loop is part of the results.
    const bool may_be_sum =
        is_over(opening) || (keeps_adjoints() && opening.code != Code::begin_if);
    const auto sums =
        may_be_sum ? Accumulation::sums_of(section_, flow_, region, ends_[region]) : std::nullopt;
    if (sums) visit.sums = *sums;
    const auto merges =
        sums && is_over(opening) ? merges_of(section_, flow_, ends_[region]) : Merges{};
    const bool has_extrema = std::any_of(merges.begin(), merges.end(),
                                         [](const Merge& merge) { return merge.is_extremum(); });
    if (keeps_adjoints() && visit.sums.size() == 1 && !has_extrema && !reads_other_stores(visit)) {
      do_with_slopes(visit);
      return;
    }
    for (NodeId id = region + 1; id < ends_[region]; ++id) {
      const Node node = section_[id];
      const auto change = last_change.find(node.a);
      if (node.a > region || change == last_change.end() || change->second < region) continue;
      if (!visit.found.contains(node.a))
        visit.found[node.a] = Store(copies.of(node.a)).duplicate().id();
      const bool is_scratch = section_[node.a].code == Code::variable && section_[node.a].data != 0;
      if (is_assignment(node.code) && !is_scratch) visit.state.push_back(node.a);
    }
    sort_unique(visit.state);
    if (has_extrema) {
      do_with_extrema(visit, merges);
      return;
    }
    if (sums || is_over(opening) || opening.code == Code::begin_if) {
      copy_nodes(region, ends_[region] + 1);
      return;
    }
    Tape& tape = start_tape(visit);
    if (opening.code == Code::begin_repeat) {
      count_steps(region, visit);
      tape.plan(visit.steps);
      return;
    }
    tape.plan(visit.steps = copies.of(opening.a));
    tape.advance(state_of(visit), visit.steps,
                 [&](NodeId number) { do_step(region, visit, number); });
  }

  /// The active values, variables and arrays from before a region that it uses, and the
  /// parameters that have totals.
  [[nodiscard]] std::vector<NodeId> taken_by(NodeId region) const {
    std::vector<NodeId> taken;
    for (NodeId id = region + 1; id < ends_.at(region); ++id) {
      for (const NodeId source : flow_.sources(id)) {
        if (flow_.active(source) != 0 && (source < region || has_total(source)))
          taken.push_back(source);
      }
    }
    sort_unique(taken);
    return taken;
  }

  /// Whether a loop takes active variables or arrays besides its sums.
  [[nodiscard]] inline bool reads_other_stores(const Visit& visit) const;
  /// Records a loop together with the slopes of its one sum.
  inline void do_with_slopes(Visit& visit);
  inline void pass_on_slopes(const Visit& visit);
  /// Records an `over`, and notes what the shares of its terms depend on.
  inline void do_with_extrema(Visit& visit, const Merges& merges);
  /// The adjoint of field `i` in the term that has just been recorded.
  [[nodiscard]] inline NodeId adjoint_in_term(const Visit& visit,
                                              const std::vector<NodeId>& adjoints,
                                              std::size_t i) const;
  /// For an `over` whose sums have these `adjoints`.
  inline void do_and_undo_term(const Visit& visit, const std::vector<NodeId>& adjoints);
  /// Records such an `over` again. Returns the adjoint of each value that it takes.
  inline std::map<NodeId, NodeId> sum_over_terms(const Visit& visit,
                                                 const std::vector<NodeId>& adjoints,
                                                 bool with_value);
  inline void undo_terms(Visit& visit);
  /// Finds the steps of an `over` that is read as a plain loop.
  inline void count_terms(Visit& visit);

  void do_and_undo(NodeId first, NodeId end) {
    std::vector<Visit> inner = do_block(first, end);
    undo_block(first, end, inner);
  }

  void enter_and_undo(NodeId region) {
    copies.copy(region);
    do_and_undo(region + 1, ends_[region]);
    copies.copy(ends_[region]);
  }

  /// The way back needs no sum's value, so steps that are run again leave out its terms.
  Tape& start_tape(Visit& visit) const {
    std::erase_if(visit.state, [&](NodeId id) {
      if (!Accumulation::is_only_added_to(section_, flow_, visit.region, ends_.at(visit.region),
                                          id))
        return false;
      visit.unsaved.push_back(id);
      return true;
    });
    // A series of data is often longer than a path of a simulation.
    return visit.tape.emplace(state_of(visit), tape_bytes_, keeps_adjoints() ? 1024 : 256);
  }

  [[nodiscard]] std::vector<Store> state_of(const Visit& visit) const {
    std::vector<Store> stores;
    stores.reserve(visit.state.size());
    for (const NodeId id : visit.state) stores.emplace_back(copies.of(id));
    return stores;
  }

  /// Records a repeat, and counts its steps. Its lanes must stay together for that.
  void count_steps(NodeId region, Visit& visit) {
    const NodeId zero = node_of(Value<Whole>(0));
    const std::array counts{Store::make(Type::u64, false, 0, zero),
                            Store::make(Type::u64, true, 0, zero)};
    Node together = section_[region];
    together.data = 0;
    copies.let(region, Recorder::current().reopen(together));
    copy_nodes(region + 1, ends_[region]);
    for (const Store& count : counts) count.set(node_of(value_at<Whole>(count.get()) + Whole{1}));
    copies.copy(ends_[region]);
    visit.steps = counts[0].get();
    if (together.varying) visit.own_steps = counts[1].get();
  }

  /// Records `body` as step `number`, for the lanes that took it.
  template <class Body>
  void in_step(NodeId region, const Visit& visit, NodeId number, const Body& body) {
    copies.let(region, number);
    if (visit.own_steps == no_node) return body();
    when(value_at<Whole>(number) < value_at<Whole>(visit.own_steps), body);
  }

  void do_step(NodeId region, const Visit& visit, NodeId number) {
    in_step(region, visit, number, [&] { copy_nodes(region + 1, ends_[region]); });
  }

  void undo_block(NodeId first, NodeId end, std::vector<Visit>& visits) {
    const NodeId scope = first < end ? section_[first].scope : no_node;
    for (NodeId id = first; id < end; ++id) {
      const Node node = section_[id];
      if (node.scope == scope && is_store(node.code) && flow_.active(id) != 0) declare_sum(id);
    }
    for (std::vector<NodeId> order = order_.of(first, end, ends_); !order.empty();
         order.pop_back()) {
      const NodeId id = order.back();
      if (ends_[id] != no_node) {
        const auto is_before = [&](const Visit& visit) { return visit.region < id; };
        undo_region(id, *std::partition_point(visits.begin(), visits.end(), is_before));
      } else {
        undo(id);
      }
    }
  }

  void undo_region(NodeId region, Visit& visit) {
    if (visit.total != no_node) {
      pass_on_slopes(visit);
      return;
    }
    // The adjoints of the values that it takes from outside are summed in variables.
    std::vector<NodeId> taken = taken_by(region);
    std::erase_if(taken, [&](NodeId id) { return total_of(id) != no_node; });
    for (const NodeId id : taken)
      sums_[id] = new_sum(id, adjoints_[id] != no_node ? adjoints_[id] : terms(id).untouched());
    const auto exchange_stores = [&] {
      for (auto& [id, other] : visit.found) copies.let(id, std::exchange(other, copies.of(id)));
    };
    const auto body = [&] {
      // What they have gathered depends on the tape's schedule, which must not show.
      for (const NodeId id : visit.unsaved) Store(copies.of(id)).set(terms(id).number(0));
      do_and_undo(region + 1, ends_[region]);
    };
    const bool was_repetition = std::exchange(is_repetition_, true);
    exchange_stores();
    const bool has_terms = is_over(section_[region]);
    if (has_terms && visit.sums.empty()) {
      // Its value has come in the canonical order. A fold from the left has the same derivatives.
      count_terms(visit);
      start_tape(visit).plan(visit.steps);
    }
    if (visit.tape) {
      visit.tape->rewind(
          state_of(visit), visit.steps, [&](NodeId number) { do_step(region, visit, number); },
          [&](NodeId number) { in_step(region, visit, number, body); });
    } else if (has_terms) {
      undo_terms(visit);
    } else {
      enter_and_undo(region);
    }
    exchange_stores();
    is_repetition_ = was_repetition;
    for (const NodeId id : taken) adjoints_[id] = Store(std::exchange(sums_[id], no_node)).get();
  }

  BlockOrder order_;
  Notes<char> is_relevant_;
  Notes<NodeId> ends_;
  std::uint64_t tape_bytes_ = 0;
  bool is_repetition_;  // Whether what is being recorded has been run before.
};

CLFOLD_END

#include "clfold/derive/reverse_sums.hpp"
