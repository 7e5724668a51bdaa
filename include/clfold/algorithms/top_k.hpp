// The greatest or least elements, and where they are.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/algorithms/offsets.hpp"
#include "clfold/algorithms/selection/selectable.hpp"
#include "clfold/core/memory.hpp"
#include "clfold/jobs/lines/spec.hpp"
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

/// Is given the best elements of a row, on any thread.
template <class Rank>
using TakeBest = FunctionRef<void(std::uint64_t row, const std::vector<RankedIndex<Rank>>& best)>;

/// Whether each row gets passes of its own. So many candidates of such a row are more than a core
/// or a group should hold.
inline bool takes_rows_singly(const Partition& rows, std::uint64_t k) {
  constexpr std::uint64_t many = 4096;
  constexpr std::uint64_t long_row = 1U << 21U;
  return k > many && rows.longest > long_row;
}

/// The same for each row, which has at least `k` elements.
template <class Rank>
void find_best_of_rows(Call& call, MappedSource& source, const Partition& rows, Rank flip,
                       std::uint64_t k, const TakeBest<Rank>& take);

template <class T, int N, bool Least>
class BestK : public Reducer {
  using Rank = RankOf<T>;
  using Best = std::vector<Extreme<T>>;

 public:
  using Reducer::Reducer;

  /// A `k` past the source's size gives all elements.
  template <Source S, Map M, Count I>
  Best operator()(const S& source, M map, I k) const {
    return run_call(*this, N, [&](detail::Call& call) {
      const std::uint64_t wanted = checked_k(call, k);
      MappedSource& mapped = selectable<T>(call, source, map);
      require_memory(std::min(wanted, mapped.count), result_bytes, "results");
      return results_of(find_best(call, mapped, ranking.flip, wanted));
    });
  }

  /// Takes the source as a matrix stored row by row, and gives each row's result. Its indices are
  /// columns. The matrix is not stored.
  template <Source S, Count C, Map M, Count I>
  std::vector<Best> rows(const S& source, C columns, M map, I k) const {
    return run_call(*this, N, [&](detail::Call& call) {
      const Partition matrix = matrix_of(source, columns);
      const std::uint64_t wanted = std::min(checked_k(call, k), matrix.longest);
      require_memory(matrix.lines * wanted, result_bytes, "results");
      require_memory(matrix.lines, sizeof(Best), "rows");
      std::vector<Best> all(matrix.lines);
      find_best_of_rows<Rank>(call, in_rows(call, source, map, matrix, wanted), matrix,
                              ranking.flip, wanted,
                              [&](std::uint64_t row, const std::vector<RankedIndex<Rank>>& best) {
                                all[row] = results_of(best);
                              });
      return all;
    });
  }

  template <Source S, Count I>
  Best operator()(const S& source, I k) const {
    return (*this)(source, Identity{}, k);
  }
  template <Source S, Count C, Count I>
  std::vector<Best> rows(const S& source, C columns, I k) const {
    return rows(source, columns, Identity{}, k);
  }

 private:
  static constexpr Ranking<T> ranking{Least ? Ranking<T>::top : 0};
  static constexpr std::size_t result_bytes = sizeof(Extreme<T>) + sizeof(RankedIndex<Rank>);

  /// A grid is spared locating each element. But a map that knows its row gets no teams, which few
  /// elements may need.
  template <class S, class M>
  static MappedSource& in_rows(Call& call, const S& source, M& map, const Partition& matrix,
                               std::uint64_t k) {
    if constexpr (requires { S::takes_any_tile; }) {
      constexpr std::uint64_t fills_device = 1U << 16U;
      const bool by_line = source.size() >= fills_device && !takes_rows_singly(matrix, k);
      MappedSource& mapped = selectable<T>(call, InLines<S, false>(source, matrix, by_line), map);
      mapped.takes_any_tile = true;
      return mapped;
    } else {
      return selectable<T>(call, source, map);
    }
  }

  template <Count I>
  static std::uint64_t checked_k(const Call& call, I k) {
    const std::uint64_t wanted =
        k > 0 && static_cast<double>(k) >= 0x1p62 ? count_limit : checked_count(k, "k");
    call.agree_on(wanted);
    return wanted;
  }

  static Best results_of(const std::vector<RankedIndex<Rank>>& best) {
    Best results;
    results.reserve(best.size());
    for (const auto& [complement, index] : best)
      results.push_back({ranking.value(~complement), index});
    return results;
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
#include "clfold/algorithms/selection/row_top_k.hpp"
#include "clfold/algorithms/selection/top_k.hpp"
#endif
