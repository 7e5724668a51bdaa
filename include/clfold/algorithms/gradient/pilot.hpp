// Runs a map with shifted parameters on the first of its samples.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "clfold/algorithms/gradient/shifted.hpp"
#include "clfold/algorithms/monte_carlo.hpp"

namespace clfold::detail {

/// Stands for the source of a `MarkedMap`, which has traced its elements.
struct MarkedSource : SourceBase {
  std::uint64_t count;

  [[nodiscard]] std::uint64_t size() const { return count; }
  void check_replicable() const {}
};

/// Counts are those of all replicates together. All runs share the call's progress and report.
template <class T, class Source>
class Pilot : Reducer {
 public:
  using Results = std::array<Estimate<T>, pilot_outputs>;
  using Differences = std::array<Estimate<T>, 2>;

  /// `done` is the work of the call so far.
  Pilot(const Reducer& reducer, int width, const MarkedMap<T>& map, Source source,
        std::uint64_t done)
      : Reducer(reducer), width_(width), map_(map), source_(std::move(source)), done_(done) {}

  /// None if the shifts leave the map's domain.
  std::optional<Results> explore(const std::vector<T>& shifts, std::uint64_t count, double mean,
                                 double unit, double least_jump) {
    const PilotMap<T> map{{},
                          &map_,
                          Table<T>(shifts),
                          static_cast<T>(mean),
                          static_cast<T>(unit),
                          static_cast<T>(least_jump)};
    return attempt<Results>(map, count, [](const Results& /*found*/) { return true; });
  }

  /// The same for `count` samples, and then for more until `is_enough(differences)`.
  template <class Enough>
  std::optional<Differences> differences(const std::vector<T>& steps, std::uint64_t count,
                                         const Enough& is_enough) {
    return attempt<Differences>(DifferenceMap<T>{{}, &map_, Table<T>(steps)}, count, is_enough);
  }

  /// Why the last run that gave none did so.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }

 private:
  template <class Result, class M, class Enough>
  std::optional<Result> attempt(M map, std::uint64_t count, const Enough& is_enough) {
    try {
      const Result result = run(map, count, is_enough);
      if (verdict(result, {}, 0, 0) != StoppedBy::not_finite) return result;
      obstacle_ = "its value is not finite";
    } catch (const InvalidArgument& error) {
      obstacle_ = error.what();
    }
    return {};
  }

  template <class M, class Enough>
  auto run(M& map, std::uint64_t count, const Enough& is_enough) try {
    const Reducer later(target(), for_later_pass(options(), done_));
    EstimateRun<T, PlainEstimator<T>, Source, M> run(later, width_, {}, source_, map);
    const std::uint64_t replicates = replicates_of(source_);
    std::uint64_t points = divide_up(count, replicates);
    if (points < run.size()) points = std::min(divide_up(points, row_size) * row_size, run.size());
    auto result = run.to(points);
    while (!is_enough(result) && points < run.size())
      result = run.to(points = run.next_look(points));
    run.finish();
    done_ += points * replicates;
    return result;
  } catch (...) {
    rethrow_on_all_ranks();
  }

  int width_;
  const MarkedMap<T>& map_;
  Source source_;
  std::uint64_t done_;
  std::string obstacle_;
};

}  // namespace clfold::detail
