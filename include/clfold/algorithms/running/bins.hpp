// The running total of a histogram.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "clfold/algorithms/accumulator.hpp"
#include "clfold/algorithms/counts.hpp"
#include "clfold/algorithms/running/cells.hpp"
#include "clfold/algorithms/running/staging.hpp"
#include "clfold/jobs/histogram/coordinates.hpp"

namespace clfold::detail {

/// A copy of either kind of axis.
struct KeptAxis {
  explicit KeptAxis(const Bins& equal) : bins(equal) {}
  explicit KeptAxis(const Edges& given) : edges(given) {}

  Bins bins{};
  std::optional<Edges> edges{};
};

/// The counts of the chunks so far, whose maps are `CoordinateMap`s. Defined in bins_inl.hpp.
template <class T>
class RunningBins {
 public:
  /// The axes, for coordinates of some types.
  struct Grid;

  struct Change {
    std::shared_ptr<const Grid> grid{};  // Null if the chunk is empty.
    Partial counts{};                    // To be added.
    Staged staged{};
    std::optional<RunningCells::Change> cells{};
  };

  RunningBins(const Reducer& reducer, std::vector<KeptAxis> axes, bool has_weights);

  /// `coordinates` has values of their types.
  [[nodiscard]] Change compute(Call& call, MappedSource& chunk,
                               const std::vector<Typed>& coordinates, bool is_last) const;
  void commit(Change change);
  [[nodiscard]] WeightedCounts<T> result(const Call& call) const;

  /// Whether the first coordinate has been a floating number, so that the next cannot be refused.
  [[nodiscard]] bool has_counted_reals() const { return has_counted_reals_; }

 private:
  [[nodiscard]] std::shared_ptr<const Grid> grid_for(const std::vector<Type>& types) const;
  /// Adds the counts of the staged slots.
  void count_staged(const Call& call, Partial& counts) const;

  std::vector<KeptAxis> axes_;
  bool has_weights_;
  bool has_counted_ = false;
  bool has_counted_reals_ = false;
  std::shared_ptr<const Grid> grid_;
  Partial counts_;      // As a `HistogramJob` gives them.
  Staged staged_;       // The slots of further elements, where bins are many.
  RunningCells cells_;  // In the place of both, for weights or more bins than that job has.
};

/// The `RunningTotal` of a histogram with `K` axes.
template <class T, std::size_t K, bool Weighted>
class BinsTotal {
  using Change = typename RunningBins<T>::Change;

 public:
  using Element = T;
  using DefaultMap = Identity;
  static constexpr bool can_batch = K == 1 && !Weighted;

  template <Axis... A>
  explicit BinsTotal(const Reducer& reducer, const A&... axes)
      : running_(reducer, {KeptAxis(axes)...}, Weighted) {}

  [[nodiscard]] std::size_t batch_for(std::size_t chunk) const {
    return running_.has_counted_reals() ? usual_batch(chunk) : 0;
  }

  template <class S, class M>
  Change compute(Call& call, const S& chunk, M& map, bool is_last) const {
    static_assert(output_count<OutputsOf<T, S, M>> == K + (Weighted ? 1 : 0),
                  "clfold: a histogram's map returns one value for each axis, and then any weight");
    refuse_pairs<S>();
    CoordinateMap<M> coordinates{{}, &map};
    return running_.compute(call, call.trace<T>(chunk, coordinates),
                            leaves_of(CoordinatesOf<T, S, M>()), is_last);
  }

  void commit(Change change) { running_.commit(std::move(change)); }

  [[nodiscard]] std::conditional_t<Weighted, WeightedCounts<T>, Counts> result(
      const Call& call) const {
    return running_.result(call);
  }

 private:
  RunningBins<T> running_;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/running/bins_inl.hpp"
#endif
