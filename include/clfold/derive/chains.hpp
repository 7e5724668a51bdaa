// Keeps a derivative in range on its way through a chain of steep functions.
//
// In log(1 + exp(x)), the slope of exp can overflow with its tangent before that of log brings it
// back. So within a chain, only the mantissas of the slopes multiply a tangent or an adjoint. Their
// exponents are summed, and applied once where the chain starts.
#pragma once

#include <algorithm>
#include <vector>

#include "clfold/derive/flow.hpp"

CLFOLD_BEGIN_WARM

/// A chain is a tree of operations, each of which only the next one uses.
class Chains {
 public:
  Chains(const Section& section, const Flow& flow, std::span<const NodeId> results)
      : section_(section), flow_(flow), notes_(section) {
    // An outer derivative would need the exponents that a slope of 0 drops.
    if (section[section.first].data != 0) return;
    for (const NodeId id : results) notes_[id].uses = 2;
    for (NodeId id = section.first; id < section.end; ++id) {
      for (const NodeId source : active_sources(id)) ++notes_[source].uses;
    }
    for (NodeId id = section.first; id < section.end; ++id) measure(id);
    for (NodeId id = section.end; id-- > section.first;) link(id);
  }

  /// Whether the node's derivative is scaled, for the sake of the node that uses it.
  [[nodiscard]] bool is_inner(NodeId id) const { return notes_.at(id).is_inner; }

  /// The node and the inner ones before it, each ahead of its inputs.
  [[nodiscard]] std::vector<NodeId> ending_in(NodeId id) const {
    std::vector<NodeId> chain{id};
    for (std::size_t i = 0; i < chain.size(); ++i) {
      for (const NodeId source : active_sources(chain[i])) {
        if (is_inner(source)) chain.push_back(source);
      }
    }
    return chain;
  }

  /// Records a node's partial derivatives. Those of an inner node must follow those of its user.
  [[nodiscard]] PartialDerivatives partials(const Rewriter& copies, NodeId id) {
    const Note note = notes_.at(id);
    PartialDerivatives all = flow_.partials(copies, id, note.scaling);
    const Terms terms(section_.rules, section_[id].type);
    for (std::size_t i = 0; note.scaling == Scaling::chain && i < all.size(); ++i) {
      const NodeId source = flow_.sources(id)[i];
      if (flow_.active(source) == 0) continue;
      const NodeId exponent = terms.carry_exponent(all[i], note.exponent);
      if (is_inner(source)) {
        notes_[source].exponent = exponent;
      } else if (exponent != no_node) {
        terms.apply_exponent(all[i], exponent);
      }
    }
    return all;
  }

 private:
  /// One steep function alone leaves the range only where its value nearly does.
  static constexpr unsigned risky_steepness = 2;
  /// The product of the mantissas grows with their number.
  static constexpr unsigned most_factors = 8;

  struct Note {
    unsigned uses = 0;
    unsigned before = 0;   // The steepness of the steepest chain that ends in it.
    unsigned after = 0;    // That of the rest of its own.
    unsigned factors = 0;  // In that rest.
    Scaling scaling = Scaling::none;
    bool is_inner = false;
    NodeId exponent = no_node;  // The sum over that rest.
  };

  /// A square uses its input once, since both of its slopes have one exponent.
  [[nodiscard]] std::vector<NodeId> active_sources(NodeId id) const {
    std::vector<NodeId> found;
    for (const NodeId source : flow_.sources(id)) {
      if (flow_.active(id) != 0 && flow_.active(source) != 0) found.push_back(source);
    }
    if (section_[id].code == Code::multiply && found.size() == 2 && found[0] == found[1])
      found.pop_back();
    return found;
  }

  [[nodiscard]] bool is_operation(NodeId id) const {
    return id >= section_.first && flow_.active(id) != 0 && !section_.is_own_seed(id) &&
           row_of(section_[id].code).role < Role::reads && section_[id].code != Code::convert;
  }

  /// A plain sum of products before the first steep function is better left as it is.
  [[nodiscard]] bool continues(NodeId id, NodeId source) const {
    return is_operation(source) && notes_.at(source).uses == 1 &&
           section_[source].scope == section_[id].scope &&
           (notes_.at(source).before != 0 || active_sources(source).size() == 1);
  }

  [[nodiscard]] unsigned steepness(NodeId id) const {
    if (const auto* rule = flow_.rule(id)) return static_cast<unsigned>(rule->steepness);
    if (section_[id].code == Code::sqrt) return static_cast<unsigned>(Steepness::steep);
    const bool divides = section_[id].code == Code::divide && flow_.active(section_[id].b) != 0;
    return static_cast<unsigned>(divides ? Steepness::steeper : Steepness::mild);
  }

  void measure(NodeId id) {
    if (!is_operation(id)) return;
    unsigned most = 0;
    for (const NodeId source : active_sources(id)) {
      if (continues(id, source)) most = std::max(most, notes_.at(source).before);
    }
    notes_[id].before = most + steepness(id);
  }

  void link(NodeId id) {
    Note& note = notes_[id];
    if (!is_operation(id) || note.before + note.after < risky_steepness) return;
    const Code code = section_[id].code;
    const bool is_alone = code == Code::divide && !note.is_inner && note.before == steepness(id);
    note.scaling = is_alone ? Scaling::divisor : Scaling::chain;
    if (is_alone) return;
    const bool has_factor = code != Code::add && code != Code::subtract && code != Code::select;
    const unsigned factors = note.factors + (has_factor ? 1 : 0);
    const unsigned after = note.after + steepness(id);
    for (const NodeId source : active_sources(id)) {
      if (factors == most_factors || !continues(id, source)) continue;
      Note& earlier = notes_[source];
      if (earlier.before + after < risky_steepness) continue;
      earlier.is_inner = true;
      earlier.after = after;
      earlier.factors = factors;
    }
  }

  const Section& section_;
  const Flow& flow_;
  Notes<Note> notes_;
};

CLFOLD_END
