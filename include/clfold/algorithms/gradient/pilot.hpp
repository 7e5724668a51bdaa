// Runs a map with shifted parameters on the first of its samples.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "clfold/algorithms/gradient/shifted.hpp"
#include "clfold/algorithms/monte_carlo/run.hpp"

namespace clfold::detail {

/// Counts are those of all replicates together. A run gives no estimates if its shifts leave the
/// map's domain.
template <class T>
class Pilot {
 public:
  using Estimates = std::vector<Estimate<T>>;
  using IsEnough = FunctionRef<bool(const Estimates&)>;

  Pilot(Call& call, const ShiftedMap<T>& map) : call_(call), map_(map) {}

  /// An estimate for each `PilotOutput`.
  Estimates explore(const std::vector<T>& shifts, std::uint64_t count, double mean, double unit,
                    double least_jump) {
    PilotSource<T> source(map_, shifts, static_cast<T>(mean), static_cast<T>(unit),
                          static_cast<T>(least_jump));
    return attempt(source, count, [](const Estimates& /*found*/) { return true; });
  }

  /// The `central_differences` of `count` samples, and then of more until they are enough.
  Estimates differences(const std::vector<T>& steps, std::uint64_t count,
                        const IsEnough& is_enough) {
    DifferenceSource<T> source(map_, steps);
    return attempt(source, count, is_enough);
  }

  /// Why the last run that gave none did so.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }

 private:
  Estimates attempt(MappedSource& source, std::uint64_t count, const IsEnough& is_enough) {
    try {
      Estimates found = call_.together([&] { return run(source, count, is_enough); });
      if (std::all_of(found.begin(), found.end(), is_finite<T>)) return found;
      obstacle_ = "its value is not finite";
    } catch (const InvalidArgument& error) {
      obstacle_ = error.what();
    }
    return {};
  }

  Estimates run(MappedSource& source, std::uint64_t count, const IsEnough& is_enough) {
    EstimateRun<T> run(call_, source);
    std::uint64_t points = divide_up(count, source.replicates);
    if (points < source.count)
      points = std::min(divide_up(points, row_size) * row_size, source.count);
    Estimates found = run.to(points);
    while (!is_enough(found) && points < source.count)
      found = run.to(points = run.next_look(points));
    return found;
  }

  Call& call_;
  const ShiftedMap<T>& map_;
  std::string obstacle_;
};

}  // namespace clfold::detail
