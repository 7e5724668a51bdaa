// Takes reverse mode from each of several results to a tally.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "clfold/derive/reverse.hpp"

CLFOLD_BEGIN_WARM

/// Whether results share so much that one way back, in a loop over them, should serve all. That
/// keeps the text short, but each turn undoes what only other results need.
inline bool shares_one_sweep(const Section& section, std::span<const NodeId> results) {
  constexpr std::size_t short_text = 1000;  // Operations, which are quickly built.
  constexpr std::size_t loop_size = 100;    // Of a tape.
  constexpr std::size_t most_waste = 4;
  const auto size_for = [&](std::span<const NodeId> some) {
    const Notes<char> matters = relevant_nodes(section, some);
    std::size_t size = 0;
    for (NodeId id = section.first; id < section.end; ++id) {
      // How often a parameter is read depends on the C++ compiler, so only operations count.
      const Code code = section[id].code;
      if (matters.at(id) == 0) continue;
      size += row_of(code).spelling != nullptr || code == Code::call ? 1U : 0U;
      size += code == Code::begin_loop || code == Code::begin_repeat ? loop_size : 0;
    }
    return size;
  };
  if (results.size() == 1) return false;
  std::size_t apart = 0;
  for (const NodeId& id : results) apart += size_for({&id, 1});
  return apart > short_text && results.size() * size_for(results) <= most_waste * apart;
}

/// Records a loop whose turn `i` goes back from result `i`.
inline void sweep_in_turns(const Section& section, std::span<const NodeId> results,
                           std::span<const NodeId> first_keys, std::uint64_t tape_bytes) {
  Recorder& recorder = Recorder::current();
  Graph& graph = recorder.graph();
  const auto block =
      recorder.begin(Code::begin_loop, node_of(Value<std::uint64_t>(results.size())), 1);
  const Value<std::uint64_t> turn = value_at<std::uint64_t>(
      recorder.add({.code = Code::read, .type = Type::u64, .a = block.node}));
  std::vector<NodeId> wanted{section.first};
  wanted.insert(wanted.end(), results.begin(), results.end());
  wanted.insert(wanted.end(), first_keys.begin(), first_keys.end());
  const Notes<char> matters = relevant_nodes(section, wanted);
  Rewriter copies(section);
  for (NodeId id = section.first; id < section.end; ++id) {
    if (!leave_out(section, matters, copies, id)) copies.copy(id);
  }
  const auto pick = [&](std::span<const NodeId> all) {
    NodeId chosen = copies.of(all[0]);
    for (std::size_t i = 1; i < all.size(); ++i) {
      const NodeId is_it = node_of(turn == std::uint64_t{i});
      chosen = recorder.add({.code = Code::select,
                             .type = graph[chosen].type,
                             .a = is_it,
                             .b = copies.of(all[i]),
                             .c = chosen});
    }
    return chosen;
  };
  const ReverseSweep sweep{pick(results), pick(first_keys), tape_bytes};
  const Section picked(graph, copies.of(section.first), section.rules);
  graph.nodes.resize(index_of(picked.first));
  const Reverse reverse(picked, sweep);
  recorder.end(block);
}

/// Records the section, and adds each result's adjoints to the tally from its first key on. Each
/// may have `tape_bytes`. Returns the copies of the section's nodes.
inline Rewriter tally_adjoints(const Section& section, std::span<const NodeId> results,
                               std::span<const NodeId> first_keys, std::uint64_t tape_bytes) {
  if (shares_one_sweep(section, results)) {
    Rewriter copies(section);
    for (NodeId id = section.first; id < section.end; ++id) copies.copy_unseeded(id);
    sweep_in_turns(section, results, first_keys, tape_bytes * results.size());
    return copies;
  }
  const Reverse first(section, {results[0], first_keys[0], tape_bytes});
  for (std::size_t i = 1; i < results.size(); ++i)
    const Reverse later(section, {results[i], first_keys[i], tape_bytes, false});
  return first.copies;
}

CLFOLD_END
