// Traces a histogram's map, whose integers must not be rounded on their way to a bin.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/inputs/mapping.hpp"

namespace clfold::detail {

template <class X>
concept IntegerOutput = Integer<X> && !std::same_as<Element<X>, bool>;

/// A tuple of a map's outputs. Integers stay as they are, and all else is converted to `T`.
template <class T, class Result>
auto coordinates_as(const Result& result) {
  if constexpr (IntegerOutput<Result>) {
    return std::tuple{lift(result)};
  } else if constexpr (!Tree<Result> || Complex<Result> || !(Struct<Result> || TupleLike<Result>)) {
    return std::tuple{outputs_as<T>(result)};
  } else if constexpr (Struct<Result>) {
    return coordinates_as<T>(members_of(result));
  } else {
    return std::apply([](const auto&... x) { return std::tuple_cat(coordinates_as<T>(x)...); },
                      result);
  }
}

/// `trace_element` with such outputs. Those of OpenCL text are in `T`.
template <class T, class S, class M>
auto trace_coordinates(const S& source, M& map, const Position& position) {
  if constexpr (has_pairs<S>) {  // The caller refuses these.
    return coordinates_as<T>(trace_element<T>(source, map, position));
  } else {
    return source.template visit<T>(position, [&](auto&&... arguments) {
      if constexpr (std::is_invocable_v<M&, decltype(arguments)&...>) {
        return coordinates_as<T>(map(arguments...));
      } else {
        return coordinates_as<T>(apply_map<T>(map, position, arguments...));
      }
    });
  }
}

template <class T, class S, class M>
using CoordinatesOf = decltype(trace_coordinates<T>(as_source(std::declval<const S&>()),
                                                    std::declval<M&>(), Position{}));

/// Stands for the map, and gives the two members of a `Coordinate` for each of its outputs.
template <class M>
struct CoordinateMap : TracesElements {
  template <class T, class S>
  auto element(const S& source, const Position& position) const {
    const auto both = []<class X>(const Value<X>& x) {
      if constexpr (Real<X>) {
        return std::pair{x, Value<std::uint64_t>()};
      } else {
        return std::pair{cast<T>(x), convert<std::uint64_t>(x)};
      }
    };
    return map_leaves(both, trace_coordinates<T>(source, *map, position));
  }

  M* map;
};

template <class T>
struct Coordinate {  // NOLINT(bugprone-exception-escape): a value may refuse an assignment.
  /// Number `i` among the outputs of a `CoordinateMap`.
  Coordinate(const std::vector<Typed>& point, std::size_t i)
      : rounded(Access::from<T>(point[2 * i].value)),
        bits(Access::from<std::uint64_t>(point[2 * i + 1].value)) {}

  Value<T> rounded;
  Value<std::uint64_t> bits;  // Of an integer.
};

}  // namespace clfold::detail
