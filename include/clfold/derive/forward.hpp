// Forward mode: each active value is followed by its tangents.
#pragma once

#include <span>
#include <vector>

#include "clfold/derive/chains.hpp"
#include "clfold/derive/tallied.hpp"
#include "clfold/trace/tree.hpp"

CLFOLD_BEGIN_WARM

/// Records the section again, with tangents. Its regions stay as they are. A result may be an add
/// to a tally, whose derivative in direction `k` is then added `k + 1` keys further on.
class Forward {
 public:
  Forward(const Section& section, std::span<const NodeId> results, std::size_t directions)
      : copies(section),
        section_(section),
        flow_(section, results, directions),
        chains_(section, flow_, results),
        directions_(directions),
        tangents_(section) {
    flow_.for_each_earlier_store([&](NodeId id) {
      for_each_direction(id, [&](std::size_t /*direction*/) {
        Node twin = section[id];
        twin.a = Terms(section_.rules, twin.type).number(0);
        twin.first = 0;
        return Recorder::current().add(twin);
      });
    });
    for (NodeId id = section.first; id < section.end; ++id) {
      copies.copy_unseeded(id);
      if (flow_.active(id) != 0) follow(id);
    }
  }

  /// No node stands for 0.
  [[nodiscard]] NodeId tangent(NodeId id, std::size_t direction) const {
    if (id == no_node || tangents_.at(id).empty()) return no_node;
    return tangents_.at(id)[direction];
  }

  Rewriter copies;

 private:
  template <class Make>
  void for_each_direction(NodeId id, const Make& make) {
    std::vector<NodeId> own(directions_, no_node);
    for (std::size_t direction = 0; direction < directions_; ++direction) {
      if ((flow_.active(id) >> direction & 1U) != 0) own[direction] = make(direction);
    }
    tangents_[id] = std::move(own);
  }

  void follow(NodeId id) {
    const Node node = section_[id];
    const Terms terms(section_.rules, node.type);
    if (section_.is_own_seed(id)) {
      for_each_direction(id, [&](std::size_t direction) { return of_seed(node, direction); });
    } else if (node.code == Code::tally) {
      for_each_direction(id, [&](std::size_t direction) {
        const Value<std::uint32_t> further = static_cast<std::uint32_t>(direction + 1);
        return add_to_tally(section_.rules, node.type, copies.of(node.a), node_of(further),
                            terms.or_zero(tangent(node.b, direction)));
      });
    } else if (row_of(node.code).role >= Role::reads) {
      // A variable has a twin for each direction, to which the same happens.
      for_each_direction(id, [&](std::size_t direction) {
        Node twin = copies.translated(id);
        twin.a = terms.or_zero(tangent(node.a, direction));
        if (is_assignment(node.code)) twin.b = terms.or_zero(tangent(node.b, direction));
        return Recorder::current().add(twin);
      });
    } else if (!chains_.is_inner(id)) {
      follow_chain(chains_.ending_in(id));
    }
  }

  /// The scale of a chain's first tangents depends on its last slope.
  void follow_chain(const std::vector<NodeId>& chain) {
    std::vector<PartialDerivatives> partials;
    partials.reserve(chain.size());
    for (const NodeId id : chain) partials.push_back(chains_.partials(copies, id));
    for (std::size_t i = chain.size(); i-- > 0;) {
      for_each_direction(chain[i], [&](std::size_t direction) {
        return chained(Terms(section_.rules, section_[chain[i]].type), partials[i],
                       flow_.sources(chain[i]), direction);
      });
    }
  }

  [[nodiscard]] NodeId chained(const Terms& terms, const PartialDerivatives& partials,
                               const std::array<NodeId, 4>& sources, std::size_t direction) const {
    const auto change = array_of<4>(
        [&](std::size_t i) { return terms.scaled(partials[i], tangent(sources[i], direction)); });
    if (partials[0].kind == PartialDerivative::Kind::where)
      return terms.chosen(partials, change[0], change[1]);
    NodeId sum = no_node;
    // Backwards, so that the tangent of an fma is made of fmas.
    for (std::size_t i = sources.size(); i-- > 0;) {
      if (change[i] != no_node)
        sum = terms.forward(sum, partials[i], change[i], copies.of(sources[i]));
    }
    return sum;
  }

  /// The number of the parameter that a direction stands for.
  [[nodiscard]] NodeId parameter_at(std::size_t direction) const {
    const NodeId chosen = section_[section_.first].b;
    if (chosen != no_node && direction == 0) return chosen;
    const Value<std::uint32_t> number = static_cast<std::uint32_t>(direction);
    return node_of(chosen != no_node ? value_at<std::uint32_t>(chosen) + number : number);
  }

  /// 1 if the seed is the parameter that this direction stands for.
  [[nodiscard]] NodeId of_seed(const Node& seed, std::size_t direction) const {
    const Terms terms(section_.rules, seed.type);
    const NodeId chosen = section_[section_.first].b;
    if (seed.c == no_node || (chosen == no_node && section_[seed.b].code == Code::literal))
      return terms.number(1);
    const NodeId is_it = Recorder::current().add(
        {.code = Code::equal, .a = copies.of(seed.b), .b = parameter_at(direction)});
    return terms.apply(Code::select, is_it, terms.number(1), terms.number(0));
  }

  const Section& section_;
  Flow flow_;
  Chains chains_;
  std::size_t directions_;
  Notes<std::vector<NodeId>> tangents_;
};

CLFOLD_END
