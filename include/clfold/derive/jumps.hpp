// Finds the places where a result may jump as the seeds change, which no derivative shows.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "clfold/derive/analysis.hpp"
#include "clfold/derive/flow.hpp"

CLFOLD_BEGIN_WARM

/// For a section as it was traced, with the seeds and slopes of inner derivatives still in it.
class JumpFinder {
 public:
  JumpFinder(const Section& section, const Flow& flow, std::span<const NodeId> results)
      : section_(section), flow_(flow), hints_(section, nullptr) {
    const Notes<char> matters = relevant_nodes(section, results);
    const std::vector<SmoothnessHint>& all = section.graph.smoothness_hints;
    // The inner of two ends first, and so has the last word.
    for (std::size_t i = all.size(); i > 0 && all[i - 1].end > section.first; --i) {
      for (NodeId id = all[i - 1].first; id < all[i - 1].end; ++id) hints_[id] = &all[i - 1];
    }
    NodeId inner = section.end;  // Where the widest inner derivative around a node opens.
    for (NodeId id = section.end; id-- > section.first;) {
      if (section[id].code == Code::slope) inner = std::min(inner, section[id].b);
      if (matters.at(id) != 0) inspect(id, id > inner);
    }
  }

  Jumps found;

 private:
  /// Inside a derivative, a bend of the function is a jump of that derivative.
  void inspect(NodeId id, bool is_differentiated) {
    const Node node = section_[id];
    const auto inputs = section_.inputs(id);
    unsigned changing = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      changing |= flow_.varies(inputs[i]) != 0 ? 1U << i : 0U;
    if (changing == 0) return;
    const auto note = [&](const char* name, bool steps, bool bends = false) {
      if (steps || (bends && is_differentiated)) add({name, node.varying, !steps, false});
    };
    if (const SmoothnessHint* hint = hints_[id]) {
      if (hint->smoothness == Smoothness::jumps && hint->name != nullptr) found.draw = hint->name;
      note(hint->name != nullptr ? hint->name : "interpolate",
           hint->smoothness == Smoothness::jumps, hint->smoothness == Smoothness::kinks);
      return;
    }
    if (const auto* rule = flow_.rule(id)) {
      note(public_name(rule->name), (changing & rule->steps) != 0, (changing & rule->bends) != 0);
    } else if (node.code == Code::reinterpret && !is_real(node.type)) {
      fail<InvalidArgument>({"the bit_cast of a value that varies has no derivative"});
    } else if (row_of(node.code).gives == Gives::mask) {
      note("comparison", node.a != node.b);
    } else if (node.code == Code::convert) {
      note("cast", !is_real(node.type));
    } else {
      note(node.code == Code::fabs ? "abs" : row_of(node.code).detail, Flow::rounds(node.code),
           node.code == Code::fabs);
    }
    if (is_singular(id)) add({"division", true, false, true});
  }

  void add(const Jump& jump) {
    for (Jump& known : found.all) {
      if (std::string_view(known.name) != jump.name) continue;
      known.differs = known.differs || jump.differs;
      return;
    }
    found.all.push_back(jump);
  }

  static const char* public_name(std::string_view name) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the rules' names are literals.
    return name == "minimum" ? "min" : name == "maximum" ? "max" : name.data();
  }

  /// Whether the node is a quotient that can stay finite as it jumps, as z / abs(z) and
  /// atan(1 / z) do.
  [[nodiscard]] bool is_singular(NodeId id) const {
    const std::string_view name = function_name(section_, id);
    const auto [first, second, third, fourth] = section_.inputs(id);
    if (section_[id].code == Code::divide || name == "divide") return has_kink_at_zero(second);
    if (name == "rsqrt") return moves(first);
    const bool levels_off =
        name == "atan" || name == "tanh" || name == "erf" || name == "erfc" || name == "normal_cdf";
    return levels_off && section_[first].code == Code::divide && moves(section_[first].b);
  }

  [[nodiscard]] bool moves(NodeId id) const {
    return flow_.varies(id) != 0 && section_[id].varying;
  }

  [[nodiscard]] bool has_kink_at_zero(NodeId id, int depth = 0) const {
    constexpr int most_factors = 4;
    if (!moves(id)) return false;
    const Node node = section_[id];
    const std::string_view name = function_name(section_, id);
    if (node.code == Code::multiply || node.code == Code::negate || node.code == Code::convert) {
      return depth < most_factors &&
             (has_kink_at_zero(node.a, depth + 1) || has_kink_at_zero(node.b, depth + 1));
    }
    return node.code == Code::fabs || node.code == Code::sqrt || name == "hypot" || name == "pow" ||
           name == "minimum" || name == "maximum";
  }

  const Section& section_;
  const Flow& flow_;
  Notes<const SmoothnessHint*> hints_;
};

CLFOLD_END
