// What a quantile and a top k ask of a source and its map.
#pragma once

#include <array>
#include <type_traits>

#include "clfold/algorithms/selection/ranking.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

template <class T, class S, class M>
MappedSource& selectable(Call& call, const S& source, M& map) {
  static_assert(std::is_same_v<OutputsOf<T, S, M>, Value<T>>,
                "clfold: the map of a quantile or a top k returns one value");
  refuse_pairs<S>();
  return call.trace<T>(source, map);
}

template <class T, class S, class M>
MappedSource& with_weights(Call& call, const S& source, M& map) {
  static_assert(std::is_same_v<OutputsOf<T, S, M>, std::array<Value<T>, 2>>,
                "clfold: the map of a weighted quantile returns {value, weight}. Without a map, "
                "the source must be zip(values, weights).");
  refuse_pairs<S>();
  return call.trace<T>(source, map);
}

}  // namespace clfold::detail
