// The greatest or least elements, and where they are.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/algorithms/selection/selectable.hpp"
#include "clfold/core/memory.hpp"
#include "clfold/op/extremes.hpp"

namespace clfold {
namespace detail {

/// The complement of an element's rank, and its index, so that the best sorts first.
template <class Rank>
using RankedIndex = std::pair<Rank, std::uint64_t>;

/// The `k` elements of the highest ranks. `flip` is that of `Ranking`.
template <class Rank>
std::vector<RankedIndex<Rank>> find_best(Call& call, MappedSource& source, Rank flip,
                                         std::uint64_t k);

template <class T, int N, bool Least>
class BestK : public Reducer {
 public:
  using Reducer::Reducer;

  /// A `k` past the source's size gives all elements.
  template <Source S, Map M, Count I>
  std::vector<Extreme<T>> operator()(const S& source, M map, I k) const {
    return run_call(*this, N, [&](detail::Call& call) {
      const Ranking<T> ranking{Least ? Ranking<T>::top : 0};
      const std::uint64_t wanted =
          k > 0 && static_cast<double>(k) >= 0x1p62 ? count_limit : checked_count(k, "k");
      call.agree_on(wanted);
      MappedSource& mapped = selectable<T>(call, source, map);
      require_memory(std::min(wanted, mapped.count),
                     sizeof(Extreme<T>) + sizeof(RankedIndex<RankOf<T>>), "results");
      const auto best = find_best(call, mapped, ranking.flip, wanted);
      std::vector<Extreme<T>> results;
      results.reserve(best.size());
      for (const auto& [complement, index] : best)
        results.push_back({ranking.value(~complement), index});
      return results;
    });
  }

  template <Source S, Count I>
  std::vector<Extreme<T>> operator()(const S& source, I k) const {
    return (*this)(source, Identity{}, k);
  }
};

}  // namespace detail

/// The `k` greatest elements of a mapped source, converted to `T`, the greatest first. As in
/// `ArgMax`, the first index wins a tie, and NaN comes ahead of all. Calls are thread-safe.
template <Scalar T, int N = auto_width>
  requires Width<N>
using TopK = detail::BestK<T, N, false>;

/// The same for the least, as in `ArgMin`.
template <Scalar T, int N = auto_width>
  requires Width<N>
using BottomK = detail::BestK<T, N, true>;

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/selection/top_k.hpp"
#endif
