// Finds the places where a result may jump as the seeds change, which no derivative shows.
#pragma once

#include <span>

#include "clfold/derive/flow.hpp"

namespace clfold::detail {

/// For a section as it was traced, with the seeds and slopes of inner derivatives still in it.
template <class Later>
class JumpFinder {
 public:
  JumpFinder(const Section& section, const Flow<Later>& flow, std::span<const NodeId> results)
      : section_(section), flow_(flow), matters_(section), stretches_(section, nullptr) {
    for (const NodeId id : results) matters_[id] = 1;
    while (spread()) continue;
    const List<Stretch>& all = section.graph.stretches;
    // The inner of two ends first, and so has the last word.
    for (std::size_t i = all.size(); i > 0 && all[i - 1].end > section.first; --i) {
      for (NodeId id = all[i - 1].first; id < all[i - 1].end; ++id) stretches_[id] = &all[i - 1];
    }
    NodeId inner = section.end;  // Where the widest inner derivative around a node opens.
    for (NodeId id = section.end; id-- > section.first;) {
      if (section[id].code == Code::slope) inner = smaller(inner, section[id].b);
      if (matters_[id] != 0) inspect(id, id > inner);
    }
  }

  bool may_jump = false;
  const char* draw = nullptr;  // A discrete one that depends on a seed.

 private:
  bool spread() {
    bool again = false;
    for (NodeId id = section_.end; id-- > section_.first;) {
      const Node node = section_[id];
      if (row_of(node.code).role == Role::changes) matters_[id] = matters_.at(node.a);
      const auto reach = [&](NodeId other) {
        if (matters_[id] == 0 || other == no_node) return;
        again |= std::exchange(matters_[other], 1) == 0 &&
                 row_of(section_[other].code).role == Role::declares;
      };
      for (std::size_t i = 0; i < Graph::operand_count(node); ++i)
        reach(section_.graph.operand(node, i));
      reach(node.scope);
    }
    return again;
  }

  /// Inside a derivative, a bend of the function is a jump of that derivative.
  void inspect(NodeId id, bool is_differentiated) {
    const Node node = section_[id];
    const auto inputs = section_.inputs(id);
    unsigned changing = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      changing |= flow_.varies(inputs[i]) != 0 ? 1U << i : 0U;
    if (changing == 0) return;
    if (const Stretch* stretch = stretches_[id]) {
      if (stretch->course == Course::steps && stretch->name != nullptr) draw = stretch->name;
      may_jump |= stretch->course == Course::steps ||
                  (stretch->course == Course::bends && is_differentiated);
    } else if (const auto* rule = flow_.rule(id)) {
      may_jump |= (changing & (rule->steps | (is_differentiated ? rule->bends : no_input))) != 0;
    } else if (node.code == Code::reinterpret && !is_real(node.type)) {
      fail<InvalidArgument>({"the bit_cast of a value that varies has no derivative"});
    } else {
      const bool compares = row_of(node.code).gives == Gives::mask && node.a != node.b;
      may_jump |= compares || Flow<Later>::rounds(node.code) ||
                  (node.code == Code::convert && !is_real(node.type)) ||
                  (node.code == Code::fabs && is_differentiated);
    }
  }

  const Section& section_;
  const Flow<Later>& flow_;
  Notes<char> matters_;  // To a result, in any way.
  Notes<const Stretch*> stretches_;
};

}  // namespace clfold::detail
