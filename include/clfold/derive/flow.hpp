// Finds the nodes through which a change of the seeds reaches the results.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "clfold/derive/terms.hpp"

CLFOLD_BEGIN_WARM

/// A bit for each direction in which a forward pass differentiates.
using Directions = std::uint32_t;

/// The section starts with the seed that opens it.
class Flow {
 public:
  /// With one direction, or if the opening chooses the parameters, all seeds belong to each.
  Flow(const Section& section, std::span<const NodeId> results, std::size_t directions)
      : section_(section), notes_(section) {
    const Directions all = (Directions{1} << directions) - 1;
    for (NodeId id = section.first; id < section.end; ++id) {
      Note& note = notes_[id];
      if (section.is_own_seed(id)) {
        const bool is_one = directions > 1 && section[section.first].b == no_node &&
                            id != section.first && section[section[id].b].code == Code::literal;
        note.varies = is_one ? Directions{1} << section[section[id].b].data : all;
      } else if (section.is_real(id)) {
        find_sources(id, note);
      }
    }
    while (spread_forward()) continue;
    for (const NodeId id : results) notes_[id].is_used = true;
    while (spread_backward()) continue;
    for (NodeId id = section.first; id < section.end; ++id) {
      const std::string_view name = active(id) != 0 ? function_name(section, id) : "";
      if (!name.empty() && rule(id) == nullptr)
        fail<InvalidArgument>({"the function ", name, " has no derivative"});
    }
  }

  /// The directions in which the node's value changes smoothly.
  [[nodiscard]] Directions varies(NodeId id) const {
    return id == no_node ? 0 : notes_.at(id).varies;
  }

  /// The same, if that change reaches a result.
  [[nodiscard]] Directions active(NodeId id) const {
    return id != no_node && notes_.at(id).is_used ? varies(id) : 0;
  }

  /// The node's inputs, with none in place of those that pass on no change.
  [[nodiscard]] const std::array<NodeId, 4>& sources(NodeId id) const {
    return notes_.at(id).sources;
  }

  /// Calls `visit` on the active variables and arrays that were declared before the section.
  void for_each_earlier_store(const auto& visit) const {
    for (const NodeId id : section_.earlier()) {
      if (active(id) != 0) visit(id);
    }
  }

  /// Null for a node that is no function's result.
  [[nodiscard]] const FunctionTraits* rule(NodeId id) const {
    const std::string_view name = function_name(section_, id);
    return name.empty() ? nullptr : section_.rules.in_float.traits_of(name);
  }

  [[nodiscard]] PartialDerivatives partials(const Rewriter& copies, NodeId id,
                                            Scaling scaling) const {
    const bool divisor_changes = active(sources(id)[1]) != 0;
    return section_.rules.in(section_[id].type)
        .partials(section_, copies, id, divisor_changes, scaling);
  }

  static bool rounds(Code code) {
    return code == Code::floor || code == Code::ceil || code == Code::trunc || code == Code::rint;
  }

 private:
  struct Note {
    std::array<NodeId, 4> sources{no_node, no_node, no_node, no_node};
    Directions varies = 0;
    bool is_used = false;
  };

  void find_sources(NodeId id, Note& note) const {
    if (rounds(section_[id].code)) return;
    note.sources = section_.inputs(id);
    const auto* known = rule(id);
    for (std::size_t i = 0; i < note.sources.size(); ++i) {
      const bool is_ignored = known != nullptr && (known->ignores >> i & 1) != 0;
      if (is_ignored || !section_.is_real(note.sources[i])) note.sources[i] = no_node;
    }
  }

  /// Returns whether a variable has learned something, which earlier reads of it must hear.
  bool spread_forward() {
    bool again = false;
    for (NodeId id = section_.first; id < section_.end; ++id) {
      Note& note = notes_[id];
      for (const NodeId source : note.sources) note.varies |= varies(source);
      if (note.varies == 0 || !is_assignment(section_[id].code)) continue;
      again |= std::exchange(notes_[section_[id].a].varies, note.varies) != note.varies;
    }
    return again;
  }

  bool spread_backward() {
    bool again = false;
    for (NodeId id = section_.end; id-- > section_.first;) {
      Note& note = notes_[id];
      if (is_assignment(section_[id].code)) note.is_used = notes_.at(section_[id].a).is_used;
      for (const NodeId source : note.sources) {
        if (!note.is_used || varies(source) == 0) continue;
        again |= !std::exchange(notes_[source].is_used, true) && is_store(section_[source].code);
      }
    }
    return again;
  }

  const Section& section_;
  Notes<Note> notes_;
};

CLFOLD_END
