// What a quantile and a top k ask of a source and its map.
#pragma once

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

}  // namespace clfold::detail
