// Sobol points, each computed from its index, with Owen's scrambling.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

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

/// Entry `at` of the table. Only the dimensions that a map can reach are sent to the device.
CLFOLD_FUNCTION Word sobol_entry(const Word& at, std::uint64_t dimensions);

/// A Sobol point of one scrambling, on words of type `W`.
template <class W = Word>
class SobolPoint {
 public:
  /// Each part of the index is looked up by itself, so that a part that is the same in all lanes
  /// costs scalar loads. Only bits 8 and up of `high`, 5 to 7 of `middle` and 0 to 4 of `low`
  /// count.
  SobolPoint(const W& high, const W& middle, const W& low, const W& first_key, const W& second_key)
      : keys_{first_key, second_key} {
    for (std::uint32_t bit = 0; bit < SobolTable::lane_bits; ++bit) {
      masks_[bit] = constant(0) - (low >> constant(bit) & constant(1));
    }
    for (std::uint32_t i = 0; i < SobolTable::groups; ++i) {
      const auto group = SobolTable::group(i);
      const W digit = (i == 0 ? middle : high) >> constant(group.first_bit);
      entries_[i] = (digit & constant(group.values - 1)) + constant(group.first_entry);
    }
  }

  /// The coordinate in `dimension`, which is below `dimensions`, as a fraction of 2^32.
  [[nodiscard]] W coordinate(const W& dimension, std::uint64_t dimensions, bool scrambled) const {
    const W first = dimension * constant(SobolTable::stride);
    W mirrored = constant(0);
    for (std::size_t i = SobolTable::groups; i-- > 0;)
      mirrored ^= sobol_entry(first + entries_[i], dimensions);
    for (std::uint32_t bit = 0; bit < SobolTable::lane_bits; ++bit) {
      mirrored ^= sobol_entry(first + constant(bit), dimensions) & masks_[bit];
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

  std::array<W, 2> keys_;
  std::array<W, SobolTable::lane_bits> masks_;
  std::array<W, SobolTable::groups> entries_;
};

/// The keys of scrambling number `stream` of a seed.
template <class Stream>
std::array<Word, 4> sobol_keys(std::uint64_t seed, const Stream& stream) {
  return Philox::next(counter_stream(stream, seed), constant(~std::uint64_t{0}));
}

/// How many blocks a stream has made once its traced counter has passed `block`, over all turns of
/// the loops so far. Negative where the count of a loop is known only on the device.
CLFOLD_FUNCTION double blocks_reached(const Graph& graph, NodeId block);

/// Tells the draws that came earlier in `loop` of another that has no bound. They too may then pass
/// the last dimension.
CLFOLD_FUNCTION void note_unbounded_draw(Recorder& recorder, NodeId loop);

}  // namespace detail

/// Sobol points in place of random numbers: sample `i` is point `i`, and each draw takes its next
/// coordinate. Each seed is an independent scrambling.
struct Sobol {
  static constexpr bool quasi = true;
  static constexpr std::uint32_t max_dimensions = detail::SobolTable::dimensions;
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
    // A purity check goes through loops several times, so it cannot count their draws.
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

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/random/sobol_inl.hpp"
#endif
