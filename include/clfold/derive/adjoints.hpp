// Holds the adjoints of reverse mode, and takes them back through one node at a time.
//
// A tally sums those of a call's parameters. Those of `value_and_gradient` stay in the map.
#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "clfold/derive/chains.hpp"
#include "clfold/derive/stores.hpp"
#include "clfold/derive/tallied.hpp"

CLFOLD_BEGIN_WARM

/// One way back through a section.
struct ReverseSweep {
  NodeId result;
  /// That of parameter 0 in a tally of the result's type, and all ones in lanes that must not add.
  /// With none, the adjoints are kept.
  NodeId first_key;
  std::uint64_t tape_bytes;  // For all of its loops.
  bool is_first = true;      // Later ones record only what their result needs.
};

/// `Reverse` chooses the order of the nodes, and has their values at hand.
class Adjoints {
 public:
  /// The adjoint that has been kept for the seeds of this number. No node stands for 0.
  [[nodiscard]] NodeId slope(std::uint64_t number) const {
    const auto found = kept_.find(number);
    return found != kept_.end() ? found->second : no_node;
  }

  Rewriter copies;

 protected:
  Adjoints(const Section& section, const ReverseSweep& sweep)
      : copies(section),
        section_(section),
        flow_(section, std::array{sweep.result}, 1),
        chains_(section, flow_, std::array{sweep.result}),
        sweep_(sweep),
        adjoints_(section, no_node),
        sums_(section, no_node) {}

  [[nodiscard]] Terms terms(NodeId id) const { return Terms(section_.rules, section_[id].type); }

  [[nodiscard]] bool keeps_adjoints() const { return sweep_.first_key == no_node; }

  [[nodiscard]] NodeId new_sum(NodeId of, NodeId start) const {
    return Store::make(section_[of].type, true, 0, start).id();
  }

  void declare_sum(NodeId store) {
    const Node node = section_[store];
    const std::uint64_t size = node.code == Code::cells ? node.data : 0;
    sums_[store] = Store::make(node.type, true, size, terms(store).untouched()).id();
  }

  [[nodiscard]] bool is_fixed_parameter(NodeId id) const {
    return flow_.active(id) != 0 && section_.is_own_seed(id) &&
           section_[section_[id].b].code == Code::literal;
  }

  [[nodiscard]] std::int32_t number_of(NodeId seed) const {
    return static_cast<std::int32_t>(section_[section_[seed].b].data);
  }

  [[nodiscard]] bool has_total(NodeId id) const {
    return is_fixed_parameter(id) && totals_.contains(number_of(id));
  }

  /// The variable that sums the node's adjoint, or none.
  [[nodiscard]] NodeId total_of(NodeId id) const {
    return has_total(id) ? totals_.at(number_of(id)) : sums_.at(id);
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
        if (flow_.active(to) != 0) pass_through(partials[i], adjoint, id, to);
      }
    } else if (keeps_adjoints()) {
      kept_[section_[node.b].data] = adjoint;
    } else {
      deliver(copies.of(node.b), adjoint);
    }
  }

  void pass_through(const PartialDerivative& by, NodeId adjoint, NodeId id, NodeId to) {
    const Terms own = terms(to);
    if (keeps_adjoints() && by.kind == PartialDerivative::Kind::factor && by.scales[0] == no_node) {
      change_adjoint(to, [&](NodeId sum) {
        return own.plus_backward(sum, by.node, adjoint, section_.is_own_seed(to));
      });
    } else {
      pass_on(to, own.scaled(by, own.backward(by, adjoint, copies.of(id))));
    }
  }

  void undo_declaration(NodeId id) {
    const NodeId start = section_[id].a;
    if (flow_.active(start) == 0) return;
    const Store sum(sums_[id]);
    const Store all(new_sum(id, terms(id).untouched()));
    sum.for_each_place([&](NodeId place) { all.set(terms(id).plus(all.get(), sum.get(place))); });
    pass_on(start, all.get());
  }

  template <class Change>
  void change_adjoint(NodeId of, const Change& change) {
    if (total_of(of) == no_node) {
      adjoints_[of] = change(adjoints_[of]);
    } else {
      const Store sum(total_of(of));
      sum.set(change(sum.get()));
    }
  }

  void pass_on(NodeId to, NodeId share) {
    change_adjoint(to, [&](NodeId sum) { return terms(to).plus(sum, share); });
  }

  void deliver(NodeId number, NodeId adjoint) const {
    add_to_tally(section_.rules, section_[sweep_.result].type, copies.of(sweep_.first_key), number,
                 adjoint);
  }

  const Section& section_;
  Flow flow_;
  Chains chains_;
  ReverseSweep sweep_;
  Notes<NodeId> adjoints_;
  Notes<NodeId> sums_;                     // The variables or arrays that hold adjoints.
  std::map<std::int32_t, NodeId> totals_;  // Of parameters at a fixed index that a region uses.
  std::map<std::uint64_t, NodeId> kept_;
};

CLFOLD_END
