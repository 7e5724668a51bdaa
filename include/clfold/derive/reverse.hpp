// Reverse mode: adjoints run back from one result, and a tally sums those of the parameters.
//
// A block is first recorded as it was, so that its values are at hand, and then undone node by
// node. The values inside its regions are gone by then. So each region is entered again, with
// copies of the variables as it found them, and its body is treated in the same way.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <vector>

#include "clfold/derive/chains.hpp"
#include "clfold/derive/order.hpp"
#include "clfold/derive/tape.hpp"

CLFOLD_BEGIN_WARM

class Reverse {
  using Whole = std::uint64_t;
  using Key = std::uint32_t;

 public:
  /// Parameter 0 has the key `first_key`, which is all ones in lanes that must not add.
  Reverse(const Section& section, NodeId result, NodeId first_key, Type tallied)
      : copies(section),
        section_(section),
        flow_(section, std::array{result}, 1),
        chains_(section, flow_, std::array{result}),
        order_(section, flow_, result),
        first_key_(first_key),
        tallied_(tallied),
        ends_(section, no_node),
        adjoints_(section, no_node),
        sums_(section, no_node) {
    survey();
    std::vector<Visit> visits = do_block(section.first, section.end);
    if (flow_.active(result) != 0) pass_on(result, terms(result).number(1));
    undo_block(section.first, section.end, visits);
    for (const auto& [number, total] : totals_)
      add_to_tally(node_of(Value<Key>(static_cast<Key>(number))), Store(total).get());
  }

  Rewriter copies;

 private:
  /// What undoing a region needs to know of the way through it.
  struct Visit {
    NodeId region = no_node;
    std::map<NodeId, NodeId> found;  // A copy of each variable or array, as the region found it.
    std::vector<NodeId> state;       // Those that pass from step to step.
    std::optional<Tape> tape;
    NodeId steps = no_node;      // The most in any lane.
    NodeId own_steps = no_node;  // Of each lane, if they may differ.
  };

  [[nodiscard]] Terms terms(NodeId id) const { return Terms(section_.rules, section_[id].type); }

  /// Notes the end of each region that has an active node.
  void survey() {
    NodeId last_active = no_node;
    std::uint64_t loops = 1;
    for (NodeId id = section_.first; id < section_.end; ++id) {
      const Node node = section_[id];
      if (flow_.active(id) != 0) last_active = id;
      if (node.code == Code::end && last_active > node.a) {
        ends_[node.a] = id;
        loops += section_[node.a].code != Code::begin_if ? 1U : 0U;
      }
      if (last_active != id || node.scope == no_node) continue;
      for (const NodeId source : flow_.sources(id)) {
        if (!is_fixed_parameter(source) || total_of(source) != no_node) continue;
        const NodeId start = terms(source).untouched();
        totals_[number_of(source)] = Store::make(section_[source].type, true, 0, start).id();
      }
    }
    tape_bytes_ = Graph::private_limit / loops;
  }

  [[nodiscard]] bool is_fixed_parameter(NodeId id) const {
    return flow_.active(id) != 0 && section_.is_own_seed(id) &&
           section_[section_[id].b].code == Code::literal;
  }

  [[nodiscard]] std::int32_t number_of(NodeId seed) const {
    return static_cast<std::int32_t>(section_[section_[seed].b].data);
  }

  /// The variable that sums the node's adjoint, or none.
  [[nodiscard]] NodeId total_of(NodeId id) const {
    const auto found = is_fixed_parameter(id) ? totals_.find(number_of(id)) : totals_.end();
    return found != totals_.end() ? found->second : sums_.at(id);
  }

  void copy_nodes(NodeId first, NodeId end) {
    for (NodeId id = first; id < end; ++id) copies.copy_unseeded(id);
  }

  std::vector<Visit> do_block(NodeId first, NodeId end) {
    std::map<NodeId, NodeId> last_change;
    for (NodeId id = first; id < end; ++id) {
      if (is_assignment(section_[id].code)) last_change[section_[id].a] = id;
    }
    std::vector<Visit> visits;
    for (NodeId id = first; id < end; ++id) {
      if (ends_[id] == no_node) {
        copies.copy_unseeded(id);
      } else {
        do_region(id, last_change, visits.emplace_back());
        id = ends_[id];
      }
    }
    return visits;
  }

  void do_region(NodeId region, const std::map<NodeId, NodeId>& last_change, Visit& visit) {
    visit.region = region;
    for (NodeId id = region + 1; id < ends_[region]; ++id) {
      const Node node = section_[id];
      const auto change = last_change.find(node.a);
      if (node.a > region || change == last_change.end() || change->second < region) continue;
      if (!visit.found.contains(node.a))
        visit.found[node.a] = Store(copies.of(node.a)).duplicate().id();
      const bool is_scratch = section_[node.a].code == Code::variable && section_[node.a].data != 0;
      if (is_assignment(node.code) && !is_scratch) visit.state.push_back(node.a);
    }
    const Node opening = section_[region];
    if (opening.code == Code::begin_if) {
      copy_nodes(region, ends_[region] + 1);
      return;
    }
    sort_unique(visit.state);
    Tape& tape = visit.tape.emplace(state_of(visit), tape_bytes_);
    if (opening.code == Code::begin_repeat) {
      count_steps(region, visit);
      tape.plan(visit.steps);
      return;
    }
    tape.plan(visit.steps = copies.of(opening.a));
    tape.advance(state_of(visit), visit.steps,
                 [&](NodeId number) { do_step(region, visit, number); });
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
      if (node.scope != scope || !is_store(node.code) || flow_.active(id) == 0) continue;
      const std::uint64_t size = node.code == Code::cells ? node.data : 0;
      sums_[id] = Store::make(node.type, true, size, terms(id).untouched()).id();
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
    // The adjoints of the values that it takes from outside are summed in variables.
    std::vector<NodeId> taken;
    for (NodeId id = region + 1; id < ends_[region]; ++id) {
      for (const NodeId source : flow_.sources(id)) {
        if (source > region || flow_.active(source) == 0 || total_of(source) != no_node) continue;
        const NodeId start =
            adjoints_[source] != no_node ? adjoints_[source] : terms(source).untouched();
        sums_[source] = Store::make(section_[source].type, true, 0, start).id();
        taken.push_back(source);
      }
    }
    const auto exchange_stores = [&] {
      for (auto& [id, other] : visit.found) copies.let(id, std::exchange(other, copies.of(id)));
    };
    const auto body = [&] {
      std::vector<Visit> inner = do_block(region + 1, ends_[region]);
      undo_block(region + 1, ends_[region], inner);
    };
    exchange_stores();
    if (visit.tape) {
      visit.tape->rewind(
          state_of(visit), visit.steps, [&](NodeId number) { do_step(region, visit, number); },
          [&](NodeId number) { in_step(region, visit, number, body); });
    } else {
      when(value_at<bool>(copies.of(section_[region].a)), body);
    }
    exchange_stores();
    for (const NodeId id : taken) adjoints_[id] = Store(std::exchange(sums_[id], no_node)).get();
  }

  void undo(NodeId id) {
    const Node node = section_[id];
    const NodeId adjoint = adjoints_[id];
    if (is_assignment(node.code)) {
      const Store sum(sums_[node.a]);
      if (flow_.active(node.b) != 0) pass_on(node.b, sum.get(copies.of(node.c)));
      sum.set(terms(id).untouched(), copies.of(node.c));
    } else if (is_store(node.code)) {
      undo_declaration(id);
    } else if (adjoint == no_node) {
      return;
    } else if (row_of(node.code).role == Role::reads) {
      const Store sum(sums_[node.a]);
      sum.set(terms(id).plus(sum.get(copies.of(node.b)), adjoint), copies.of(node.b));
    } else if (!section_.is_own_seed(id)) {
      const PartialDerivatives partials = chains_.partials(copies, id);
      for (std::size_t i = 0; i < partials.size(); ++i) {
        const NodeId to = flow_.sources(id)[i];
        if (flow_.active(to) == 0) continue;
        const NodeId share = terms(to).backward(partials[i], adjoint, copies.of(id));
        pass_on(to, terms(to).scaled(partials[i], share));
      }
    } else {
      add_to_tally(copies.of(node.b), adjoint);
    }
  }

  void undo_declaration(NodeId id) {
    const NodeId start = section_[id].a;
    if (flow_.active(start) == 0) return;
    const Store sum(sums_[id]);
    const Store all = Store::make(section_[id].type, true, 0, terms(id).untouched());
    sum.for_each_place([&](NodeId place) { all.set(terms(id).plus(all.get(), sum.get(place))); });
    pass_on(start, all.get());
  }

  void pass_on(NodeId to, NodeId share) {
    if (total_of(to) == no_node) {
      adjoints_[to] = terms(to).plus(adjoints_[to], share);
    } else {
      const Store sum(total_of(to));
      sum.set(terms(to).plus(sum.get(), share));
    }
  }

  void add_to_tally(NodeId number, NodeId adjoint) const {
    Recorder& recorder = Recorder::current();
    const Terms in_tally(section_.rules, tallied_);
    const NodeId value = in_tally.converted(adjoint);
    const NodeId is_zero = recorder.add({.code = Code::equal,
                                         .mask_size = static_cast<std::uint8_t>(size_of(tallied_)),
                                         .a = value,
                                         .b = in_tally.number(0)});
    const Value<Key> first = value_at<Key>(first_key_);
    const Value<Key> key = select((first == ~Key{0}) | value_at<bool>(is_zero), ~Key{0},
                                  first + value_at<Key>(number));
    recorder.add(
        {.code = Code::tally, .type = tallied_, .varying = true, .a = node_of(key), .b = value});
  }

  const Section& section_;
  Flow flow_;
  Chains chains_;
  BlockOrder order_;
  NodeId first_key_;
  Type tallied_;
  Notes<NodeId> ends_;
  Notes<NodeId> adjoints_;
  Notes<NodeId> sums_;                     // The variables or arrays that hold adjoints.
  std::map<std::int32_t, NodeId> totals_;  // Of parameters at a fixed index that a region uses.
  std::uint64_t tape_bytes_ = 0;
};

CLFOLD_END
