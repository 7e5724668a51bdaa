// Finds the loops that only add to their state, which reverse mode can undo in any order.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "clfold/derive/merges.hpp"

CLFOLD_BEGIN_WARM

/// Follows each active variable of a loop's state through the body. A step must leave it as it was,
/// plus terms that depend on no such variable. Its adjoint is then the same in all steps.
class Accumulation {
 public:
  /// The variables that the loop from `region` to `end` adds to, or nothing if it does more.
  /// For an `over`, those that have one of the known merges.
  static std::optional<std::vector<NodeId>> sums_of(const Section& section, const Flow& flow,
                                                    NodeId region, NodeId end) {
    Accumulation loop(section, flow, end);
    std::vector<NodeId> sums;
    for (NodeId id = region + 1; id < end; ++id) {
      const Node node = section[id];
      if (!is_assignment(node.code) || node.a > region || flow.active(id) == 0) continue;
      if (node.code == Code::assign_cell) return {};
      if (loop.carried_.emplace(node.a, node.a).second) sums.push_back(node.a);
    }
    if (is_over(section[region])) {
      if (merges_of(section, flow, end).size() != sums.size()) return {};
      return sums;
    }
    for (NodeId id = region + 1; id < end; ++id) {
      if (flow.active(id) != 0 && !loop.follow(id)) return {};
    }
    return sums;
  }

  /// Whether nothing in a loop but its own additions depends on the value of this variable.
  static bool is_only_added_to(const Section& section, const Flow& flow, NodeId region, NodeId end,
                               NodeId variable) {
    if (section[variable].code != Code::variable || !section.is_real(variable)) return false;
    Accumulation loop(section, flow, end);
    loop.carried_.emplace(variable, variable);
    for (NodeId id = region + 1; id < end; ++id) {
      const Node node = section[id];
      const bool may_pass =
          section.is_real(id) && (passes_on(node.code, 0) || node.code == Code::fma ||
                                  node.code == Code::assign || node.code == Code::select);
      if (may_pass && !loop.follow(id)) return false;
      for (std::size_t i = 0; !may_pass && i < Graph::operand_count(node); ++i) {
        if (loop.sum_in(section.graph.operand(node, i)) != no_node) return false;
      }
    }
    return true;
  }

 private:
  Accumulation(const Section& section, const Flow& flow, NodeId end)
      : section_(section), flow_(flow), end_(end) {}

  [[nodiscard]] NodeId sum_in(NodeId id) const {
    const auto found = carried_.find(id);
    return found != carried_.end() ? found->second : no_node;
  }

  /// Whether the node's slope by this input is always 1.
  static bool passes_on(Code code, std::size_t input) {
    if (code == Code::add) return true;
    if (code == Code::fma) return input == 2;
    return input == 0 && (code == Code::subtract || code == Code::convert || code == Code::read ||
                          code == Code::variable);
  }

  bool follow(NodeId id) {
    const Node node = section_[id];
    const auto& sources = flow_.sources(id);
    if (node.code == Code::assign) {
      if (sum_in(node.b) != no_node && starts_branch_result(id))
        carried_.emplace(node.a, sum_in(node.b));
      return sum_in(node.a) == sum_in(node.b);
    }
    if (node.code == Code::select) {
      if (sum_in(node.b) != no_node) carried_.emplace(id, sum_in(node.b));
      return sum_in(node.b) == sum_in(node.c);
    }
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const NodeId sum = sum_in(sources[i]);
      if (sum == no_node) continue;
      if (!passes_on(node.code, i) || !carried_.emplace(id, sum).second) return false;
    }
    return true;
  }

  /// Whether this is the first of two assignments, on the sides of a branch, that hide the start of
  /// their variable from all reads.
  [[nodiscard]] bool starts_branch_result(NodeId assignment) const {
    const NodeId variable = section_[assignment].a;
    std::vector<NodeId> uses;
    for (NodeId id = variable + 1; id < end_ && uses.size() < 2; ++id) {
      if (id >= section_.first && section_[id].a == variable) uses.push_back(id);
    }
    if (uses.size() < 2 || uses[0] != assignment) return false;
    const auto condition_of = [&](NodeId use) {
      const Node side = section_[section_[use].scope];
      const bool is_side = section_[use].code == Code::assign && side.code == Code::begin_if &&
                           side.scope == section_[variable].scope;
      return is_side ? side.a : no_node;
    };
    const NodeId first = condition_of(uses[0]);
    const NodeId second = condition_of(uses[1]);
    return first != no_node && second != no_node && section_[second].code == Code::mask_not &&
           section_[second].a == first;
  }

  const Section& section_;
  const Flow& flow_;
  NodeId end_;
  std::map<NodeId, NodeId> carried_;  // For each node or variable that holds one, its sum.
};

/// The last node of each region that has an active node.
inline Notes<NodeId> active_regions(const Section& section, const Flow& flow) {
  Notes<NodeId> ends(section, no_node);
  NodeId last_active = no_node;
  for (NodeId id = section.first; id < section.end; ++id) {
    if (flow.active(id) != 0) last_active = id;
    if (section[id].code == Code::end && last_active > section[id].a) ends[section[id].a] = id;
  }
  return ends;
}

/// How many active loops do more than accumulate.
inline std::uint64_t count_recurrences(const Section& section, const Flow& flow) {
  const Notes<NodeId> ends = active_regions(section, flow);
  std::uint64_t count = 0;
  for (NodeId id = section.first; id < section.end; ++id) {
    if (ends.at(id) == no_node || section[id].code == Code::begin_if) continue;
    count += Accumulation::sums_of(section, flow, id, ends.at(id)) ? 0U : 1U;
  }
  return count;
}

CLFOLD_END
