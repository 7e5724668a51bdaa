// A map with its parameters shifted, on the same random numbers.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "clfold/inputs/mapped_source.hpp"
#include "clfold/inputs/table.hpp"
#include "clfold/trace/array.hpp"
#include "clfold/trace/control.hpp"

namespace clfold::detail {

/// A map's value on a source's element, in a graph whose parameters can still be shifted.
template <class T>
class ShiftedMap {
 public:
  /// `trace(position, opening)` gives the value. The counts are those of a `MappedSource`.
  template <class Trace>
  ShiftedMap(const Trace& trace, std::uint64_t elements, std::uint64_t layers)
      : count(elements), replicates(layers) {
    graph_.accumulates_double = std::is_same_v<T, double>;
    const Recorder recorder(&graph_);
    const Position position = Position::traced();
    result_ = node_of(trace(position, node_of(Value<T>(constant(0)))));
  }

  /// The value with `t * shifts[k]` added to each parameter `k`.
  Value<T> at(const Position& position, const Table<T>& shifts, const Value<T>& t) const {
    const std::array parts{node_of(position.block), node_of(position.row), node_of(position.lane)};
    const WithoutChecks inside;
    const Splice copies(graph_, [&](const Node& node, const Splice& earlier) {
      if (node.code == Code::input) return parts.at(node.data);
      const bool is_parameter =
          node.code == Code::seed && node.c != no_node && graph_[node.c].code != Code::seed;
      if (!is_parameter) return no_node;
      const Value<T> shift = t * shifts[value_at<std::uint32_t>(earlier.of(node.b))];
      const NodeId value = earlier.of(node.a);
      return node.type == type_of<T> ? node_of(value_at<T>(value) + shift)
                                     : node_of(value_at<float>(value) + convert<float>(shift));
    });
    Recorder::current().graph().sweep = graph_.sweep;
    Recorder::current().graph().element_stride = graph_.element_stride;
    return value_at<T>(copies.of(result_));
  }

  /// The values at `K` points, from `first` on, `gap` apart. The text holds the map once.
  template <std::size_t K>
  std::array<Value<T>, K> along(const Position& position, const Table<T>& shifts,
                                const Value<T>& first, const Value<T>& gap) const {
    return loop(constant(K), array_of<K>([&](std::size_t /*k*/) { return first; }),
                [&](const auto& k, const std::array<Value<T>, K>& values) {
                  return with_element(values, k, at(position, shifts, first + cast<T>(k) * gap));
                });
  }

  const std::uint64_t count;
  const std::uint64_t replicates;

 private:
  Graph graph_;
  NodeId result_;
};

/// From the values at -2, -1, 1 and 2 steps: the slope for each step, which is exact for a quartic,
/// and by how much the outer difference quotient exceeds the inner.
template <class T>
std::array<Value<T>, 2> central_differences(const std::array<Value<T>, 4>& f) {
  const Value<T> inner = (f[2] - f[1]) * constant(0.5);
  const Value<T> excess = (f[3] - f[0]) * constant(0.25) - inner;
  return {inner - excess * constant(1.0 / 3), excess};
}

/// Gives the `central_differences` of each element.
template <class T>
class DifferenceSource final : public MappedSource {
 public:
  DifferenceSource(const ShiftedMap<T>& map, const std::vector<T>& steps)
      : MappedSource(type_of<T>, map.count, map.replicates), map_(map), steps_(steps) {}

  std::vector<Typed> at(const Position& position) override {
    const auto side = [&](const auto& k, const std::array<Value<T>, 4>& values) {
      const Value<T> t = cast<T>(k) - select(k < 2, T{2}, T{1});
      return with_element(values, k, map_.at(position, steps_, t));
    };
    const Value<T> zero = constant(0);
    return leaves_of(
        central_differences(loop(constant(4), std::array{zero, zero, zero, zero}, side)));
  }

 private:
  const ShiftedMap<T>& map_;
  Table<T> steps_;
};

/// The outputs of a `PilotSource`.
enum PilotOutput : std::uint8_t {
  pilot_jumps,   // 1 if the element's value jumps.
  pilot_spread,  // The square of its distance from the mean, in `unit`s.
  pilot_move,    // The square of its range along the way, likewise.
  pilot_slope,   // The `central_differences`, for steps of half the shifts.
  pilot_bending,
  pilot_outputs
};

/// Looks for a jump of each element's value, as the parameters go from minus to plus their shifts.
/// It cuts that way into eight, goes on in the part whose rise stands out most, and so on. What
/// stands out shrinks with the part, unless it is a jump.
template <class T>
class PilotSource final : public MappedSource {
 public:
  PilotSource(const ShiftedMap<T>& map, const std::vector<T>& shifts, T mean, T unit, T least_jump)
      : MappedSource(type_of<T>, map.count, map.replicates),
        map_(map),
        shifts_(shifts),
        mean_(mean),
        unit_(unit),
        least_jump_(least_jump) {}

  std::vector<Typed> at(const Position& position) override {
    const Value<T> zero = constant(0);
    Variable<T> left(constant(-1));
    Variable<T> excess(zero);
    auto widest = array_of<parts + 1>([&](std::size_t /*k*/) { return Variable<T>(zero); });
    // Not an uneven loop, whose lanes would move away from the source's elements.
    loop(levels, zero, [&](const auto& level, const Value<T>& unused) {
      when((level == 0) | (excess.get() > least_jump_), [&] {
        const Value<T> gap = 2 / cast<T>(Value<int>(1) << 3 * (cast<int>(level) + 1));
        const Values f = map_.template along<parts + 1>(position, shifts_, left.get(), gap);
        const auto [part, most] = outlier(f);
        left.set(left.get() + part * gap);
        excess.set(most);
        for (std::size_t k = 0; k <= parts; ++k)
          widest[k].set(select(level == 0, f[k], widest[k].get()));
      });
      return unused;
    });
    const Value<T> rise = excess.get();
    const Values f = array_of<parts + 1>([&](std::size_t k) { return widest[k].get(); });
    Value<T> low = f[0];
    Value<T> high = f[0];
    for (const Value<T>& one : f) {
      low = min(low, one);
      high = max(high, one);
    }
    const Value<T> distance = (f[4] - mean_) / unit_;
    const Value<T> move = (high - low) / unit_;
    const auto [slope, bending] = central_differences<T>({f[0], f[2], f[6], f[8]});
    // A pole on the way is outside the map's domain.
    const Value<T> jumps = select(isfinite(rise), cast<T>(rise > least_jump_), rise);
    const std::array<Value<T>, pilot_outputs> all{jumps, distance * distance, move * move, slope,
                                                  bending};
    // An integrand may overflow far out, where the integral does not look.
    return leaves_of(array_of<pilot_outputs>(
        [&](std::size_t i) { return select(isfinite(f[4]), all[i], zero); }));
  }

 private:
  static constexpr std::size_t parts = 8;
  static constexpr int levels = 7;  // The last part is near the resolution of a float.
  using Values = std::array<Value<T>, parts + 1>;

  /// The part whose rise is farthest from the average, and how far.
  static std::array<Value<T>, 2> outlier(const Values& f) {
    const Value<T> average = (f[parts] - f[0]) * constant(1.0 / parts);
    Value<T> part = constant(0);
    Value<T> most = constant(0);
    for (std::size_t k = 0; k < parts; ++k) {
      const Value<T> excess = abs(f[k + 1] - f[k] - average);
      part = select(excess > most, constant(static_cast<T>(k)), part);
      most = max(excess, most);
    }
    return {part, most};
  }

  const ShiftedMap<T>& map_;
  Table<T> shifts_;
  T mean_;
  T unit_;
  T least_jump_;
};

}  // namespace clfold::detail
