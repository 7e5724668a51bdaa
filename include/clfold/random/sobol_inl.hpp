// Defines the coordinates of Sobol points, and finds how many dimensions a map reaches.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "clfold/random/sobol.hpp"

namespace clfold {
namespace detail {

/// Entry `at` of the table. Only the dimensions that a map can reach are sent to the device.
inline Word sobol_entry(const Word& at, std::uint64_t dimensions) {
  const std::uint32_t* entries = SobolTable::entries();
  if (!Access::traced(at)) {
    Word entry = Access::host(entries[number_of(at)]);
    Access::inherit(entry, at);
    return entry;
  }
  Recorder& recorder = Recorder::current();
  std::vector<Array>& arrays = recorder.graph().arrays;
  std::size_t slot = 0;
  while (slot < arrays.size() && arrays[slot].host != entries) ++slot;
  if (slot == arrays.size()) add_array({.type = Type::u32, .is_table = true, .host = entries});
  arrays[slot].size = std::max(arrays[slot].size, dimensions * SobolTable::stride);
  return value_at<std::uint32_t>(
      recorder.add({.code = Code::gather, .type = Type::u32, .a = node_of(at), .data = slot}));
}

/// How many blocks a stream has made once its traced counter has passed `block`, over all turns of
/// the loops so far. Negative where the count of a loop is known only on the device.
inline double blocks_reached(const Graph& graph, NodeId block) {
  const auto number = [&](NodeId id) {
    const Node& node = graph[id];
    if (node.code == Code::parameter) return static_cast<double>(graph.parameters[node.data].bits);
    return node.code == Code::literal ? static_cast<double>(node.data) : -1;
  };
  const NodeId counter = graph[block].a;
  if (graph[block].code != Code::read || graph[counter].code != Code::variable) return -1;
  double blocks = number(graph[counter].a);
  for (const Node& node : graph.nodes) {
    if (blocks < 0 || node.code != Code::assign || node.a != counter) continue;
    double turns = 1;
    for (NodeId scope = node.scope; scope != no_node; scope = graph[scope].scope) {
      if (graph[scope].code == Code::begin_if) continue;
      const double count = graph[scope].code == Code::begin_loop ? number(graph[scope].a) : -1;
      if (count < 0) return -1;
      turns = std::min(turns * count, 1e18);
    }
    blocks += turns;
  }
  return blocks;
}

/// Tells the draws that came earlier in `loop` of another that has no bound. They too may then pass
/// the last dimension.
inline void note_unbounded_draw(Recorder& recorder, NodeId loop) {
  for (const NodeId limit : recorder.open_limits) {
    if (loop != no_node && limit > loop)
      recorder.graph().nodes[index_of(limit)].data = SobolTable::dimensions - 1;
  }
}

CLFOLD_FUNCTION Word mix(Word x) {
  x = (x ^ x >> constant(16)) * constant(0x7FEB352DU);
  x = (x ^ x >> constant(15)) * constant(0x846CA68BU);
  return x ^ x >> constant(16);
}

CLFOLD_FUNCTION std::array<Word, 4> sobol_keys(std::uint64_t seed, const WideWord& stream) {
  return Philox::next(counter_stream(stream, seed), constant(~std::uint64_t{0}));
}

struct SobolKeys {
  std::array<Word, 2> operator()(Word dimension, Word first, Word second) const {
    const Word offset = mix(mix(first + dimension * 0x9E3779B9U) ^ second);
    return {offset, mix(offset + first) | 1};
  }
};

/// Each bit is flipped by a hash of those below it: Laine and Karras's form of Owen's scrambling,
/// with Vegdahl's multipliers.
struct SobolScramble {
  Word operator()(Word x, Word offset, Word factor) const {
    x ^= x * 0x3D20ADEAU;
    x = (x + offset) * factor;
    x ^= x * 0x05526C56U;
    return x ^ x * 0x53A22864U;
  }
};

struct ReverseBits {
  Word operator()(Word x) const {
    for (unsigned step = 1; step < 32; step *= 2) {
      const std::uint32_t mask = 0xFFFFFFFFU / ((1U << step) + 1);
      const Word down = x >> step & mask;
      x = down | (x & mask) << step;
    }
    return x;
  }
};

CLFOLD_FUNCTION SobolPoint::SobolPoint(const Word& high, const Word& middle, const Word& low,
                                       const Word& first_key, const Word& second_key)
    : keys_{first_key, second_key} {
  for (std::uint32_t bit = 0; bit < SobolTable::lane_bits; ++bit) {
    masks_[bit] = constant(0) - (low >> constant(bit) & constant(1));
  }
  for (std::uint32_t i = 0; i < SobolTable::groups; ++i) {
    const auto group = SobolTable::group(i);
    const Word digit = (i == 0 ? middle : high) >> constant(group.first_bit);
    entries_[i] = (digit & constant(group.values - 1)) + constant(group.first_entry);
  }
}

CLFOLD_FUNCTION Word SobolPoint::coordinate(const Word& dimension, std::uint64_t dimensions,
                                            bool scrambled) const {
  const Word first = dimension * constant(SobolTable::stride);
  Word mirrored = constant(0);
  for (std::size_t i = SobolTable::groups; i-- > 0;)
    mirrored ^= sobol_entry(first + entries_[i], dimensions);
  for (std::uint32_t bit = 0; bit < SobolTable::lane_bits; ++bit) {
    mirrored ^= sobol_entry(first + constant(bit), dimensions) & masks_[bit];
  }
  if (scrambled) {
    const auto [offset, factor] = call("sobol_keys", SobolKeys{}, dimension, keys_[0], keys_[1]);
    mirrored = call("sobol_scramble", SobolScramble{}, mirrored, offset, factor);
  }
  return call("reverse_bits", ReverseBits{}, mirrored);
}

}  // namespace detail

CLFOLD_FUNCTION Sobol::State Sobol::start(const Value<std::uint64_t>& sample) const {
  if (!detail::Access::traced(sample)) check_samples(detail::number_of(sample), 1);
  const detail::Word index = detail::low_word(sample);
  return start_in_parts(index, index, index);
}

CLFOLD_FUNCTION Sobol::State Sobol::start_in_parts(const detail::Word& block,
                                                   const detail::Word& row,
                                                   const detail::Word& lane,
                                                   const Value<std::uint64_t>& scrambling) const {
  const auto keys = detail::sobol_keys(seed, scrambling);
  // As nodes, the keys are one kernel argument each, however many draws there are.
  const auto shared = [&](const detail::Word& key) {
    return detail::Access::traced(lane) ? detail::value_at<std::uint32_t>(detail::node_of(key))
                                        : key;
  };
  return {block, row, lane, shared(keys[0]), shared(keys[1])};
}

CLFOLD_FUNCTION detail::Word Sobol::side_word(const State& state,
                                              const Value<std::uint64_t>& block) {
  const detail::Word index =
      (state[0] & constant(~255U)) | (state[1] & constant(224)) | (state[2] & constant(31));
  return Philox::next(detail::CounterStream{index, constant(0), state[3], state[4]}, block)[0];
}

CLFOLD_FUNCTION detail::Word Sobol::next(const State& state,
                                         const Value<std::uint64_t>& block) const {
  using namespace detail;
  const SobolPoint point(state[0], state[1], state[2], state[3], state[4]);
  // A purity check goes through loops several times, so it cannot count their draws.
  const double reached = PurityCheck::is_running() ? -1
                         : Access::traced(block)
                             ? blocks_reached(Recorder::current().graph(), node_of(block))
                             : static_cast<double>(number_of(block)) + 1;
  if (reached > max_dimensions) {
    fail<InvalidArgument>({"a Sobol point has ", max_dimensions, " dimensions, but the map draws ",
                           static_cast<std::uint64_t>(std::min(reached, 1e18)), " or more"});
  }
  const auto dimensions =
      reached < 0 ? max_dimensions : std::max(static_cast<unsigned>(reached), 1U);
  if (!Access::traced(block)) return point.coordinate(low_word(block), dimensions, scrambled);
  Recorder& recorder = Recorder::current();
  const NodeId loop = recorder.outermost_loop();
  if (reached < 0) note_unbounded_draw(recorder, loop);
  // A later draw of the same loop takes this one further than `reached`.
  const bool is_open = reached >= 0 && loop != no_node;
  const Value<std::uint64_t> dimension =
      is_open ? min(block, constant(max_dimensions - 1)) : min(block, dimensions - 1);
  const detail::Word word = point.coordinate(low_word(dimension), dimensions, scrambled);
  if (reached >= 0 && !is_open) return word;
  // Past the last dimension, a kernel draws random words.
  if (!is_open) return select(block < constant(max_dimensions), word, side_word(state, block));
  // The compiler drops those, unless `note_unbounded_draw` lowers the limit.
  const detail::Word unlikely = recorder.without_work([&] { return side_word(state, block); });
  const Mask is_inside = block <= constant(~std::uint64_t{0});
  recorder.open_limits.push_back(recorder.graph()[node_of(is_inside)].b);
  return select(is_inside, word, unlikely);
}

}  // namespace clfold
