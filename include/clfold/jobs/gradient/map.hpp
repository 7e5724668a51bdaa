// A map together with the parameters that it is differentiated by.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "clfold/derive/derivative.hpp"
#include "clfold/inputs/mapped_source.hpp"
#include "clfold/inputs/parameters.hpp"

namespace clfold::detail {

template <class Range>
inline constexpr std::size_t fixed_count = std::dynamic_extent;
template <class E, std::size_t K>
inline constexpr std::size_t fixed_count<std::array<E, K>> = K;

/// What a gradient in `T` knows of its parameters, whatever the map.
template <class T>
class GradientParameters {
 public:
  GradientParameters() = default;
  GradientParameters(const GradientParameters&) = delete;
  GradientParameters& operator=(const GradientParameters&) = delete;
  virtual ~GradientParameters() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual double value(std::size_t number) const = 0;
  /// Of their type.
  [[nodiscard]] virtual double epsilon() const = 0;
  /// Whether a trace so far may have read parameter `number`.
  [[nodiscard]] virtual bool reads(std::size_t number) const = 0;

  /// What `close(differentiation, result)` makes of `trace(opening)`, which traces one element.
  template <class Trace, class Close>
  auto vary(const Trace& trace, const Close& close, NodeId chosen = no_node) {
    Differentiation differentiation(Value<T>(constant(0)), chosen);
    const NodeId result = node_of(trace(differentiation.opening()));
    auto closed = close(differentiation, result);
    jumps = differentiation.analysis.jumps;
    has_discrete_draw = differentiation.analysis.draw != nullptr;
    return closed;
  }

  std::vector<Jump> jumps;  // Of the last differentiation.
  bool has_discrete_draw = false;
};

/// For a reducer in `T`. The parameters are in `T` too, unless they are given in a narrower type.
template <class T, class Range, class M>
class ParametricMap final : public GradientParameters<T> {
  using Given = ElementOf<Range>;
  using P = std::conditional_t<std::is_same_v<Given, float>, float, T>;

 public:
  static constexpr std::size_t count_limit = 1U << 22U;
  using Arguments = Parameters<P, fixed_count<Range>>;

  ParametricMap(const Range& values, M& map) : set_{table_of(values)}, map_(map) {}

  [[nodiscard]] std::size_t size() const override { return set_.values.size(); }
  [[nodiscard]] double value(std::size_t number) const override { return set_.values[number]; }
  [[nodiscard]] double epsilon() const override { return std::numeric_limits<P>::epsilon(); }
  [[nodiscard]] bool reads(std::size_t number) const override {
    return set_.is_indexed || set_.read.contains(number);
  }
  [[nodiscard]] bool is_indexed() const { return set_.is_indexed; }

  template <class... X>
  static constexpr bool takes = std::is_invocable_v<M&, X&..., const Arguments&>;

  /// The user's map, with parameters that belong to this `opening`.
  template <class... X>
  Value<T> call(NodeId opening, X&... arguments) {
    if constexpr (takes<X...>) {
      const Arguments parameters(set_, opening);
      const auto result = outputs_as<T>(map_(arguments..., parameters));
      static_assert(std::is_same_v<decltype(result), const Value<T>>,
                    "clfold: the map of a gradient returns one value");
      return result;
    } else {
      static_assert(std::is_same_v<M, OpenclMap>,
                    "clfold: if no error above says more: the map of a gradient takes one `auto` "
                    "for each source (`auto&` for samples), and then `auto p`");
      refuse_text();
    }
  }

 private:
  static Table<P> table_of(const Range& values) {
    if (count_of(values) > count_limit)
      fail<InvalidArgument>({"a gradient can have 2^22 parameters, not ", count_of(values)});
    std::vector<P> converted(count_of(values));
    for (std::size_t i = 0; i < converted.size(); ++i)
      converted[i] = static_cast<P>(data_of(values)[i]);
    return Table<P>(converted);
  }

  ParameterSet<P> set_;
  M& map_;
};

/// A source whose map has parameters. As a `MappedSource`, it gives the value without derivatives.
template <class T>
class ParametricSource : public MappedSource {
 public:
  using MappedSource::MappedSource;

  /// The map's value, with parameters that belong to `opening`. A `replicate` takes the place of
  /// the launch's own. Either may be no node.
  virtual Value<T> element(const Position& position, NodeId opening, NodeId replicate) = 0;

  virtual GradientParameters<T>& parameters() = 0;

  std::vector<Typed> at(const Position& position) override {
    return leaves_of(element(position, no_node, no_node));
  }
};

/// Runs the user's map once, for the value and all derivatives.
template <class T, class S, class Range, class M>
class TracedParametricSource final : public ParametricSource<T> {
 public:
  TracedParametricSource(const S& source, const Range& values, M& map)
      : ParametricSource<T>(type_of<T>, source.size(), layers_of(source)),
        source_(source),
        map_(values, map) {}

  Value<T> element(const Position& position, NodeId opening, NodeId replicate) override {
    const auto trace = [&](const Position& own) {
      const NodeId input = add_opening_input();
      const auto seeded = [&](auto&... arguments) { return map_.call(input, arguments...); };
      return trace_element<T>(source_, seeded, own);
    };
    return traced_(position, trace, opening, replicate);
  }

  GradientParameters<T>& parameters() override { return map_; }

 private:
  S source_;
  ParametricMap<T, Range, M> map_;
  TracedElement traced_;
};

}  // namespace clfold::detail
