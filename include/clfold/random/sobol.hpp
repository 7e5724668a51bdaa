// Sobol points, each computed from its index, with Owen's scrambling.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>
#include <vector>

#include "clfold/random/philox.hpp"
#include "clfold/random/sobol_table.hpp"
#include "clfold/trace/array.hpp"
#include "clfold/trace/control.hpp"

namespace clfold {
namespace detail {

/// A hash of a word that is quick and one to one.
template <class W>
W mix(W x) {
  x = (x ^ x >> constant(16)) * constant(0x7FEB352DU);
  x = (x ^ x >> constant(15)) * constant(0x846CA68BU);
  return x ^ x >> constant(16);
}

/// A Sobol point of one scrambling. `W` is `Word`; the parameter only puts off compilation.
template <class W = Word, class Entries = SobolTable<>>
class SobolPoint {
 public:
  /// Each part of the index is looked up by itself, so that a part that is the same in all lanes
  /// costs scalar loads. Only bits 8 and up of `high`, 5 to 7 of `middle` and 0 to 4 of `low`
  /// count.
  SobolPoint(const W& high, const W& middle, const W& low, const W& first_key, const W& second_key)
      : keys_{first_key, second_key} {
    for (std::uint32_t bit = 0; bit < Entries::lane_bits; ++bit) {
      masks_[bit] = constant(0) - (low >> constant(bit) & constant(1));
    }
    for (std::uint32_t i = 0; i < Entries::groups; ++i) {
      const auto group = Entries::group(i);
      const W digit = (i == 0 ? middle : high) >> constant(group.first_bit);
      entries_[i] = (digit & constant(group.values - 1)) + constant(group.first_entry);
    }
  }

  /// The coordinate in `dimension`, which is below `dimensions`, as a fraction of 2^32.
  [[nodiscard]] W coordinate(const W& dimension, std::uint64_t dimensions, bool scrambled) const {
    const W first = dimension * constant(Entries::stride);
    W mirrored = constant(0);
    for (std::size_t i = Entries::groups; i-- > 0;)
      mirrored ^= read(first + entries_[i], dimensions);
    for (std::uint32_t bit = 0; bit < Entries::lane_bits; ++bit) {
      mirrored ^= read(first + constant(bit), dimensions) & masks_[bit];
    }
    if (scrambled) {
      const auto [offset, factor] = call("sobol_keys", Keys{}, dimension, keys_[0], keys_[1]);
      mirrored = call("sobol_scramble", Scramble{}, mirrored, offset, factor);
    }
    return call("reverse_bits", Reverse{}, mirrored);
  }

 private:
  struct Keys {
    std::array<W, 2> operator()(W dimension, W first, W second) const {
      const W offset = mix(mix(first + dimension * 0x9E3779B9U) ^ second);
      return {offset, mix(offset + first) | 1};
    }
  };

  /// Each bit is flipped by a hash of those below it: Laine and Karras's form of Owen's scrambling,
  /// with Vegdahl's multipliers.
  struct Scramble {
    W operator()(W x, W offset, W factor) const {
      x ^= x * 0x3D20ADEAU;
      x = (x + offset) * factor;
      x ^= x * 0x05526C56U;
      return x ^ x * 0x53A22864U;
    }
  };

  struct Reverse {
    W operator()(W x) const {
      for (unsigned step = 1; step < 32; step *= 2) {
        const std::uint32_t mask = 0xFFFFFFFFU / ((1U << step) + 1);
        const W down = x >> step & mask;
        x = down | (x & mask) << step;
      }
      return x;
    }
  };

  /// Only the dimensions that a map can reach are sent to the device.
  static W read(const W& at, std::uint64_t dimensions) {
    const std::uint32_t* entries = Entries::entries();
    if (!Access::traced(at)) {
      W entry = Access::host(entries[number_of(at)]);
      Access::inherit(entry, at);
      return entry;
    }
    Recorder& recorder = Recorder::current();
    std::vector<Array>& arrays = recorder.graph().arrays;
    std::size_t slot = 0;
    while (slot < arrays.size() && arrays[slot].host != entries) ++slot;
    if (slot == arrays.size()) add_array({.type = Type::u32, .is_table = true, .host = entries});
    arrays[slot].size = std::max(arrays[slot].size, dimensions * Entries::stride);
    return value_at<std::uint32_t>(
        recorder.add({.code = Code::gather, .type = Type::u32, .a = node_of(at), .data = slot}));
  }

  std::array<W, 2> keys_;
  std::array<W, Entries::lane_bits> masks_;
  std::array<W, Entries::groups> entries_;
};

/// The keys of scrambling number `stream` of a seed.
template <class Stream>
std::array<Word, 4> sobol_keys(std::uint64_t seed, const Stream& stream) {
  return Philox::next(counter_stream(stream, seed), constant(~std::uint64_t{0}));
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
      recorder.graph().nodes[index_of(limit)].data = BOOST_RANDOM_SOBOL_MAX_DIMENSION - 1;
  }
}

}  // namespace detail

/// Sobol points in place of random numbers: sample `i` is point `i`, and each draw takes its next
/// coordinate. Each seed is an independent scrambling.
struct Sobol {
  static constexpr bool quasi = true;
  static constexpr std::uint32_t max_dimensions = BOOST_RANDOM_SOBOL_MAX_DIMENSION;
  static constexpr std::uint64_t max_points = std::uint64_t{1} << 32U;

  std::uint64_t seed = 0;
  bool scrambled = true;

  /// The sequence itself. Point 0 is the origin, which Boost's `sobol` leaves out.
  static constexpr Sobol unscrambled() { return {.scrambled = false}; }

  static void check_samples(std::uint64_t first, std::uint64_t count) {
    if (first > max_points || count > max_points - first) {
      detail::fail<InvalidArgument>(
          {"a Sobol sequence holds 2^32 points, too few for ", count, " from ", first, " on"});
    }
  }

  template <class Index = Value<std::uint64_t>>
  [[nodiscard]] auto start(const Index& sample) const {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it may convert.
    const Value<std::uint64_t> wide = sample;
    if (!detail::Access::traced(wide)) check_samples(detail::number_of(wide), 1);
    const detail::Word index = detail::low_word(wide);
    return start_in_parts(index, index, index);
  }

  /// `start` for a sample that is given as a multiple of 256, a multiple of 32 and the rest.
  template <class W>
  [[nodiscard]] std::array<W, 5> start_in_parts(const W& block, const W& row, const W& lane,
                                                const Value<std::uint64_t>& scrambling = 0) const {
    const auto keys = detail::sobol_keys(seed, scrambling);
    // As nodes, the keys are one kernel argument each, however many draws there are.
    const auto shared = [&](const W& key) {
      return detail::Access::traced(lane) ? detail::value_at<std::uint32_t>(detail::node_of(key))
                                          : key;
    };
    return {block, row, lane, shared(keys[0]), shared(keys[1])};
  }

  /// A random word, for draws that have no dimension of their own.
  template <class W>
  static W side_word(const std::array<W, 5>& state, const Value<std::uint64_t>& block) {
    const W index =
        (state[0] & constant(~255U)) | (state[1] & constant(224)) | (state[2] & constant(31));
    return Philox::next(detail::CounterStream{index, constant(0), state[3], state[4]}, block)[0];
  }

  template <class W>
  [[nodiscard]] W next(const std::array<W, 5>& state, const Value<std::uint64_t>& block) const {
    using namespace detail;
    const SobolPoint<W> point(state[0], state[1], state[2], state[3], state[4]);
    // A trial goes through loops several times, so it cannot count their draws.
    const double reached = PurityCheck::is_running() ? -1
                           : Access::traced(block)
                               ? blocks_reached(Recorder::current().graph(), node_of(block))
                               : static_cast<double>(number_of(block)) + 1;
    if (reached > max_dimensions) {
      fail<InvalidArgument>({"a Sobol point has ", max_dimensions,
                             " dimensions, but the map draws ",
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
    const W word = point.coordinate(low_word(dimension), dimensions, scrambled);
    if (reached >= 0 && !is_open) return word;
    // Past the last dimension, a kernel draws random words.
    if (!is_open) return select(block < constant(max_dimensions), word, side_word(state, block));
    // The compiler drops those, unless `note_unbounded_draw` lowers the limit.
    const W unlikely = recorder.without_work([&] { return side_word(state, block); });
    const Mask is_inside = block <= constant(~std::uint64_t{0});
    recorder.open_limits.push_back(recorder.graph()[node_of(is_inside)].b);
    return select(is_inside, word, unlikely);
  }
};

template <>
inline constexpr bool detail::counts_blocks<Sobol> = true;

}  // namespace clfold
