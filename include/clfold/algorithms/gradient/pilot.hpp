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

/// Counts are those of all replicates together.
template <class T, class Source>
class Pilot {
 public:
  using Results = std::array<Estimate<T>, pilot_outputs>;
  using Differences = std::array<Estimate<T>, 2>;

  Pilot(Call& call, const MarkedMap<T>& map, Source source)
      : call_(call), map_(map), source_(std::move(source)) {}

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
      const Result result = call_.together([&] { return run(map, count, is_enough); });
      if (verdict(result, {}, 0, 0) != StoppedBy::not_finite) return result;
      obstacle_ = "its value is not finite";
    } catch (const InvalidArgument& error) {
      obstacle_ = error.what();
    }
    return {};
  }

  template <class M, class Enough>
  auto run(M& map, std::uint64_t count, const Enough& is_enough) {
    EstimateRun<T, PlainEstimator<T>, Source, M> run(call_, {}, source_, map);
    const std::uint64_t replicates = replicates_of(source_);
    std::uint64_t points = divide_up(count, replicates);
    if (points < run.size()) points = std::min(divide_up(points, row_size) * row_size, run.size());
    auto result = run.to(points);
    while (!is_enough(result) && points < run.size())
      result = run.to(points = run.next_look(points));
    return result;
  }

  Call& call_;
  const MarkedMap<T>& map_;
  Source source_;
  std::string obstacle_;
};

}  // namespace clfold::detail
