// Integrates a family with one member in each lane, and subdivides those that this does not settle.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "clfold/algorithms/integrate/adaptive/driver.hpp"
#include "clfold/algorithms/integrate/adaptive/grouping.hpp"
#include "clfold/algorithms/integrate/adaptive/lane_bisection.hpp"

namespace clfold::detail {

/// For `count` members from `first` on.
template <class T, class Take>
void bisect_in_lanes(const AdaptiveDriver<T>& driver, const AdaptiveProblem<T>& problem,
                     const Tolerance tolerance, std::size_t first, std::size_t count,
                     const Take& take) {
  Call& call = driver.call;
  const Type type = driver.parameters.type;
  const char* given = static_cast<const char*>(driver.parameters.host) + first * size_of(type);
  // A lone GPU gains less than the host spends. Ranks, and runs that resume, must all choose alike.
  const GroupedValues grouping = call.device().is_cpu() || !call.is_plain()
                                     ? grouping_of<T>(type, given, count)
                                     : GroupedValues{};
  const bool is_grouped = !grouping.places.empty();

  const Interval<T>& interval = problem.interval;
  const auto job = collect_job<T>(call, count, [&](const Position& position) {
    const NodeId parameter = load_node(type, is_grouped ? grouping.values.data() : given, count);
    return LaneBisection<T>(interval, tolerance, driver.bounds.most)
        .trace(driver.f.outputs, [&](const Value<T>& x) {
          const Value<T> within = inside<T>(x, interval.least(), interval.greatest());
          return driver.f.trace(position, within, parameter);
        });
  });
  constexpr double usual_panels = 8;  // The trace counts its open-ended loop once.
  job->map.cost *= usual_panels;
  // Whole rows of so few members would leave cores idle, so each work-item takes one AVX-512
  // vector.
  const DeviceInfo& info = call.device().info();
  if (call.device().is_cpu() && call.is_plain() && job->launch.width == auto_width &&
      info.float_width >= 16 && count < row_size * info.compute_units)
    job->launch.width = 64 / sizeof(T);
  const Partial records = call.run(*job, {.weight = Kronrod::points});

  const double sign = interval.sign;
  const std::size_t outputs = driver.f.outputs;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t place = (is_grouped ? grouping.places[i] : i) * outputs;
    take(first + i, [&](std::size_t output, Integral<T>& result) {
      const auto [value, error, evaluations] = CollectJob::record<T, 3>(records, place + output);
      set_estimate(result, sign * value, error, static_cast<std::uint32_t>(evaluations), tolerance);
    });
  }
}

/// Calls `take(member, fill)` for each, where `fill(output, result)` fills in a new result.
template <class T, class Take>
void bisect_members(const AdaptiveDriver<T>& driver, const AdaptiveProblem<T>& problem,
                    const Tolerance& tolerance, const Take& take) {
  // Enough to hide the cost of a launch. Later launches reuse its memory.
  constexpr std::size_t results_per_launch = 1U << 17U;
  const std::size_t members_per_launch = results_per_launch / std::bit_floor(driver.f.outputs);
  const std::size_t members = driver.parameters.size;
  for (std::size_t first = 0; first < members; first += members_per_launch)
    bisect_in_lanes(driver, problem, tolerance, first,
                    std::min(members_per_launch, members - first), take);
}

/// Whether a member's `subdivided` result shows that the one from its lane is wrong.
template <class T>
bool overrules_lane(const Integral<T>& subdivided, const Integral<T>& from_lane) {
  // Its nodes go far nearer to the limits. Where a formula cancels there, it is the worse of the
  // two, and may be off by ten times its error.
  constexpr double error_factor = 32;
  return std::fabs(subdivided.value - from_lane.value) >
         from_lane.error + rounded(error_factor * subdivided.error);
}

/// The lanes settle all integrals that are not singular or very hard. The rest are subdivided. For
/// a cross-check all are, and the lanes' results stand unless they prove wrong.
template <class T>
std::vector<Integral<T>> integrate_members(const AdaptiveDriver<T>& driver,
                                           const AdaptiveProblem<T>& problem,
                                           const Tolerance& tolerance) {
  std::vector<Integral<T>> results;
  results.reserve(driver.parameters.size);
  std::vector<AdaptiveTask<T>> tasks;
  bisect_members(driver, problem, tolerance, [&](std::size_t member, const auto& fill) {
    fill(0, results.emplace_back());
    if (!results.back().converged || problem.is_cross_checked)
      tasks.push_back({&problem, tolerance, member, tasks.size(), 0});
  });
  std::vector<Integral<T>> subdivided(tasks.size());
  for (const AdaptiveTask<T>& task : tasks) subdivided[task.group] = results[task.member];
  driver.run(tasks, subdivided);
  for (const AdaptiveTask<T>& task : tasks) {
    Integral<T>& result = results[task.member];
    const Integral<T>& second = subdivided[task.group];
    if (!result.converged || overrules_lane(second, result)) result = second;
    result.evaluations = second.evaluations;
  }
  return results;
}

}  // namespace clfold::detail
