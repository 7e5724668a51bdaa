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

  /// Whether one has been read at a traced index.
  [[nodiscard]] virtual bool is_indexed() const = 0;

  /// What `close(differentiation, results)` makes of `trace(opening)`, which gives the outputs of
  /// one element.
  template <class Trace, class Close>
  auto vary(const Trace& trace, const Close& close, NodeId chosen = no_node) {
    Differentiation differentiation(Value<T>(constant(0)), chosen);
    std::vector<NodeId> results;
    for (const Value<T>& output : trace(differentiation.opening()))
      results.push_back(node_of(output));
    auto closed = close(differentiation, results);
    jumps = differentiation.analysis.of_each;
    return closed;
  }

  std::vector<Jumps> jumps;  // Of each output, in the last differentiation.
};

/// One of several outputs. Its number is no part of the program, so all share one.
template <class T>
Value<T> output_at(const std::vector<Value<T>>& outputs, std::size_t number) {
  const auto pick = [&](std::size_t i, const Value<T>& otherwise) {
    const auto wanted = value_at<std::uint32_t>(node_of(lift(static_cast<std::uint32_t>(number))));
    return select(wanted == constant(static_cast<std::uint32_t>(i)), outputs[i], otherwise);
  };
  Value<T> chosen = outputs[0];
  for (std::size_t i = 1; i < outputs.size(); ++i) chosen = pick(i, chosen);
  return chosen;
}

/// For a reducer in `T`. The parameters are in `T` too, unless they are given in a narrower type.
template <class T, class Range, class M>
class ParametricMap final : public GradientParameters<T> {
  using Given = ElementOf<Range>;
  using P = std::conditional_t<std::is_same_v<Given, float>, float, T>;

 public:
  static constexpr std::size_t count_limit = 1U << 22U;
  static constexpr bool is_text = std::is_same_v<M, OpenclMap>;
  using Arguments = Parameters<P, fixed_count<Range>>;

  ParametricMap(const Range& values, M& map) : set_{table_of(values)}, map_(map) {}

  [[nodiscard]] std::size_t size() const override { return set_.values.size(); }
  [[nodiscard]] double value(std::size_t number) const override { return set_.values[number]; }
  [[nodiscard]] double epsilon() const override { return std::numeric_limits<P>::epsilon(); }
  [[nodiscard]] bool reads(std::size_t number) const override {
    return set_.is_indexed || set_.read.contains(number);
  }
  [[nodiscard]] bool is_indexed() const override { return set_.is_indexed; }

  template <class... X>
  static constexpr bool takes = std::is_invocable_v<M&, X&..., const Arguments&>;

  [[nodiscard]] Arguments belonging_to(NodeId opening) { return {set_, opening}; }

  /// The user's map, with parameters that belong to this `opening`. It gives a value or an array.
  template <class... X>
  auto call(NodeId opening, X&... arguments) {
    if constexpr (takes<X...>) {
      const Arguments parameters = belonging_to(opening);
      auto result = outputs_as<T>(map_(arguments..., parameters));
      static_assert(
          !is_complex_value<decltype(result)>,
          "clfold: the map of a gradient returns real values, such as z.real() and z.imag()");
      return result;
    } else {
      static_assert(is_text,
                    "clfold: if no error above says more: the map of a gradient takes one `auto` "
                    "for each source (`auto&` for samples), and then `auto p`");
      refuse_text();
      return Value<T>{};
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

/// A source whose map has parameters. As a `MappedSource`, it gives the values without derivatives.
template <class T>
class ParametricSource : public MappedSource {
 public:
  ParametricSource(std::uint64_t elements, std::uint64_t layers, std::size_t values)
      : MappedSource(type_of<T>, elements, layers), outputs(values) {}

  /// The map's outputs, with parameters that belong to `opening`. A `replicate` takes the place of
  /// the launch's own. Either may be no node.
  virtual std::vector<Value<T>> element(const Position& position, NodeId opening,
                                        NodeId replicate) = 0;

  virtual GradientParameters<T>& parameters() = 0;

  std::vector<Typed> at(const Position& position) override {
    std::vector<Typed> all;
    for (const Value<T>& output : element(position, no_node, no_node))
      all.push_back(Access::typed(output));
    return all;
  }

  const std::size_t outputs;
};

/// Runs the user's map once, for the value and all derivatives.
template <class T, class S, class Range, class M>
class TracedParametricSource final : public ParametricSource<T> {
  struct Seeded {
    auto operator()(auto&... arguments) const { return map.call(opening, arguments...); }

    ParametricMap<T, Range, M>& map;
    NodeId opening;
  };

 public:
  static constexpr std::size_t output_count = detail::output_count<decltype(trace_element<T>(
      std::declval<const S&>(), std::declval<const Seeded&>(), Position{}))>;

  TracedParametricSource(const S& source, const Range& values, M& map)
      : ParametricSource<T>(source.size(), layers_of(source), output_count),
        source_(source),
        map_(values, map) {}

  std::vector<Value<T>> element(const Position& position, NodeId opening,
                                NodeId replicate) override {
    const auto trace = [&](const Position& own) {
      const Seeded seeded{map_, add_opening_input()};
      return as_array(trace_element<T>(source_, seeded, own));
    };
    const auto all = traced_(position, trace, opening, replicate);
    return {all.begin(), all.end()};
  }

  GradientParameters<T>& parameters() override { return map_; }

 private:
  S source_;
  ParametricMap<T, Range, M> map_;
  TracedElement traced_;
};

}  // namespace clfold::detail
