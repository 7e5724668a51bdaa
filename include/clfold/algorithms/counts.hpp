// The results of histograms, and the passes that give them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "clfold/jobs/histogram/edges.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold {

/// The result of `Histogram`. With several axes, the last runs fastest, and an element that misses
/// counts as NaN if any coordinate is, and else as below if any is.
struct Counts {
  std::vector<std::uint64_t> bins;
  std::uint64_t below = 0;
  std::uint64_t above = 0;
  std::uint64_t nan = 0;
  /// One more than there are bins. Bin k holds `edges[k] <= x < edges[k + 1]`.
  std::vector<double> edges{};
  /// The same for each axis after the first.
  std::vector<std::vector<double>> further_edges{};
};

/// The result of `Histogram::weighted`. Each sum is exact, and rounded once.
template <Real T>
struct WeightedCounts : Counts {
  std::vector<T> sums{};     ///< Of the weights in each bin.
  std::vector<T> squares{};  ///< Of their squares.
  T sum_below = 0;
  T sum_above = 0;
  T sum_nan = 0;
};

namespace detail {

/// For sources whose map is a `CoordinateMap`. Defined in histogram_inl.hpp.
template <class T>
struct Histograms {
  /// For each result of a sweep.
  static std::vector<Counts> in_bins(Call& call, MappedSource& source, const GivenAxis& axis);
  static Counts on_axes(Call& call, MappedSource& source, std::span<const GivenAxis> axes);
  static WeightedCounts<T> weighted(Call& call, MappedSource& source,
                                    std::span<const GivenAxis> axes);
};

}  // namespace detail

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/histogram_inl.hpp"
#endif
