// A map together with the parameters that it is differentiated by.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "clfold/derive/derivative.hpp"
#include "clfold/inputs/mapping.hpp"
#include "clfold/inputs/parameters.hpp"

namespace clfold::detail {

template <class Range>
inline constexpr std::size_t fixed_count = std::dynamic_extent;
template <class E, std::size_t K>
inline constexpr std::size_t fixed_count<std::array<E, K>> = K;

/// For a reducer in `T`. The parameters are in `T` too, unless they are given in a narrower type.
template <class T, class Range, class M>
class ParametricMap {
  using Given = ElementOf<Range>;
  using P = std::conditional_t<std::is_same_v<Given, float>, float, T>;

 public:
  static constexpr std::size_t count_limit = 1U << 22U;
  using Arguments = Parameters<P, fixed_count<Range>>;

  ParametricMap(const Range& values, M& map) : set_{table_of(values)}, map_(map) {}

  [[nodiscard]] std::size_t size() const { return set_.values.size(); }

  /// Whether a trace so far may have read parameter `number`.
  [[nodiscard]] bool reads(std::size_t number) const {
    return set_.is_indexed || set_.read.contains(number);
  }
  [[nodiscard]] P value(std::size_t number) const { return set_.values[number]; }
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

  /// The map for a source's element, which is traced once for the value and its derivatives.
  template <class S>
  Value<T> element(const S& source, const Position& position, NodeId opening,
                   NodeId replicate = no_node) {
    const auto trace = [&](const Position& at) {
      const NodeId input = add_opening_input();
      const auto seeded = [&](auto&... arguments) { return call(input, arguments...); };
      return trace_element<T>(source, seeded, at);
    };
    return traced_(position, trace, opening, replicate);
  }

  /// The map for the call without derivatives.
  struct Plain : TracesElements {
    template <class, class S>
    Value<T> element(const S& source, const Position& position) const {
      return parametric->element(source, position, no_node);
    }
    ParametricMap* parametric;
  };
  Plain plain() { return {{}, this}; }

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
  TracedElement traced_;
};

}  // namespace clfold::detail
