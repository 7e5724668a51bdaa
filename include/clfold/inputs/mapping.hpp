// Traces a map on a source.
#pragma once

#include <array>
#include <tuple>
#include <type_traits>

#include "clfold/inputs/grid.hpp"
#include "clfold/inputs/opencl/map.hpp"
#include "clfold/inputs/sources.hpp"
#include "clfold/inputs/traced_once.hpp"

namespace clfold {

/// A generic lambda or other function object, or `opencl(...)`.
template <class M>
concept Map = std::is_class_v<M> && !Source<M>;

namespace detail {

/// The map of a call that has none: each element as it is, or one uniform variate.
struct Identity {
  template <class... X>
  auto operator()(X&&... arguments) const {
    const auto one = []<class Y>(Y& argument) {
      if constexpr (IsValue<std::remove_const_t<Y>> || is_complex_value<std::remove_const_t<Y>>) {
        return argument;
      } else {
        return argument.uniform();
      }
    };
    return std::tuple<decltype(one(arguments))...>{one(arguments)...};
  }
};

/// One of several outputs.
template <class T, class X>
Value<T> output_as(const X& x) {
  if constexpr (Complex<X>) {
    static_assert(always_false<X>,
                  "clfold: a complex value must be a map's only output; among several, return "
                  "z.real() and z.imag()");
    return {};
  } else {
    return cast<T>(lift(x));
  }
}

/// A map's result in `T`: a value, a complex value, or an array for several outputs.
template <class T, class Result>
auto outputs_as(const Result& result) {
  if constexpr (!Tree<Result>) {
    static_assert(always_false<Result>,
                  "clfold: a map must return a value, a number, or a tuple or array of them");
    return Value<T>{};
  } else if constexpr (Complex<Result>) {
    static_assert(Real<T>, "clfold: complex values need a reducer in float or double");
    return to_complex<T>(result);
  } else if constexpr (Struct<Result>) {
    return outputs_as<T>(members_of(result));
  } else if constexpr (!TupleLike<Result>) {
    return cast<T>(lift(result));
  } else if constexpr (std::tuple_size_v<Result> == 1) {
    return outputs_as<T>(std::get<0>(result));
  } else if constexpr (is_array<Result>) {
    return array_of<std::tuple_size_v<Result>>(
        [&](std::size_t i) { return output_as<T>(result[i]); });
  } else {
    return std::apply([](const auto&... part) { return std::array{output_as<T>(part)...}; },
                      result);
  }
}

template <class Outputs>
inline constexpr std::size_t output_count = 1;
template <class V, std::size_t K>
inline constexpr std::size_t output_count<std::array<V, K>> = K;

template <class Outputs>
auto as_array(const Outputs& outputs) {
  if constexpr (is_array<Outputs>) {
    return outputs;
  } else {
    return std::array{outputs};
  }
}

/// `map(arguments...)` in `T`.
template <class T, class M, class... X>
auto apply_map(M& map, const Position& position, X&... arguments) {
  if constexpr (std::is_same_v<std::remove_const_t<M>, OpenclMap>) {
    static_assert(!((is_complex_value<std::remove_const_t<X>> ||
                     std::is_same_v<std::remove_const_t<X>, Mask>) ||
                    ...),
                  "clfold: opencl(...) text takes neither complex nor bool elements; use a lambda");
    return OpenclAccess::trace<T>(map, position, arguments...);
  } else if constexpr (std::is_invocable_v<M&, X&...>) {
    return outputs_as<T>(map(arguments...));
  } else {
    static_assert(always_false<M>,
                  "clfold: the map cannot be called. If no error above says why: a map must be a "
                  "generic lambda with one `auto` parameter per source (`auto&` for samples)");
    return Value<T>{};
  }
}

/// The base of a map that traces a source's element by itself, in `element<T>(source, position)`.
struct TracesElements {};

/// The map's outputs in `T` for the source's element at `position`.
template <class T, class S, class M>
auto trace_element(const S& source, M& map, const Position& position) {
  if constexpr (std::is_base_of_v<TracesElements, M>) {
    return map.template element<T>(source, position);
  } else {
    return source.template visit<T>(
        position, [&](auto&&... arguments) { return apply_map<T>(map, position, arguments...); });
  }
}

/// Stands for a map in all passes over one source, and traces it only for the first.
template <class M>
class TracedOnce : public TracesElements {
 public:
  explicit TracedOnce(M& map) : map_(map) {}

  template <class T, class S>
  auto element(const S& source, const Position& position) {
    return traced_.plain(position,
                         [&](const Position& at) { return trace_element<T>(source, map_, at); });
  }

 private:
  M& map_;
  TracedElement traced_;
};

template <class T, class S, class M>
using OutputsOf =
    decltype(trace_element<T>(as_source(std::declval<const S&>()), std::declval<M&>(), Position{}));

using ElementTrace = FunctionRef<void(const Position&)>;

/// Records `trace` as the map of a job, with all that the rules of a map ask for.
CLFOLD_FUNCTION void record_job(Graph& graph, bool accumulates_double, const ElementTrace& trace);

/// The same for a job in `T`.
template <class T>
void record_job(Graph& graph, const ElementTrace& trace) {
  record_job(graph, std::is_same_v<T, double>, trace);
}

/// Records `use(outputs, position)` for the mapped source as the outputs of `graph`.
template <class T, class S, class M, class Use>
void record_map(Graph& graph, const S& source, M& map, const Use& use) {
  record_job<T>(graph, [&](const Position& position) {
    output(use(trace_element<T>(source, map, position), position));
  });
}

}  // namespace detail
}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/inputs/mapping_inl.hpp"
#endif
