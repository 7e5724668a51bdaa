// Advances many adaptive integrals together: the host chooses what to split, and each launch
// evaluates the new panels of all.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "clfold/algorithms/integrate/adaptive/panel_batch.hpp"
#include "clfold/algorithms/integrate/adaptive/stages.hpp"

namespace clfold::detail {

/// One output of the integrand, over one piece, for one member of a family.
template <class T>
struct AdaptiveTask {
  const AdaptiveProblem<T>* problem;
  Tolerance tolerance;
  std::size_t member;
  std::size_t group;  // Tasks that differ only in their output have the same, and are neighbours.
  std::size_t output;
  const Mesh<T>* first_mesh = nullptr;  // To start from.
  Mesh<T>* last_mesh = nullptr;         // Takes the panels on which its first run ends.
};

/// Each output is subdivided in its own way, and a panel that several need is evaluated once.
template <class T>
class AdaptiveDriver {
 public:
  AdaptiveDriver(Call& owner, const LineIntegrand<T>& integrand, const Array& members,
                 const Evaluations& evaluations)
      : call(owner), f(integrand), parameters(members), bounds(evaluations) {}

  /// Whether so many `integrals` are few and cheap enough for a `CrossCheck`.
  [[nodiscard]] bool affords_cross_check(std::uint64_t integrals) const {
    if (integrals > CrossCheckLimits::integrals || bounds.most < CrossCheckLimits::least_cap)
      return false;
    const T x = 0;
    const auto job = collect_job<T>(call, 1, [&](const Position& position) {
      return f.trace(position, load_from(&x, 1), load_node(parameters.type, parameters.host, 1));
    });
    // The trace does not tell how long an open-ended loop runs.
    return !job->map.has_uneven_loop &&
           job->map.cost * static_cast<double>(integrals) <=
               CrossCheckLimits::operations * static_cast<double>(f.outputs);
  }

  /// `results` has each group's outputs side by side, with their evaluations so far.
  void run(std::span<const AdaptiveTask<T>> tasks, std::vector<Integral<T>>& results) const {
    // Bounds the memory, should every integral reach the cap. A low cap does not shrink the rest
    // of what an integral keeps.
    constexpr std::uint64_t most_evaluations = 1U << 25U;
    constexpr std::uint64_t least_each = 4096;
    const std::uint64_t most_groups = std::max<std::uint64_t>(
        most_evaluations / f.outputs / std::max(bounds.most, least_each), 1);
    for (std::size_t first = 0, end = 0; first < tasks.size(); first = end) {
      for (std::uint64_t groups = 0; groups < most_groups && end < tasks.size(); ++groups) {
        const std::size_t group = tasks[end].group;
        while (end < tasks.size() && tasks[end].group == group) ++end;
      }
      run_together(tasks.subspan(first, end - first), results);
    }
  }

  Call& call;
  const LineIntegrand<T>& f;
  const Array& parameters;
  const Evaluations bounds;

 private:
  /// The place among the records of each panel of each group. Only for several outputs.
  using Evaluated = std::map<std::tuple<std::size_t, T, T, bool, double, double>, std::size_t>;

  void run_together(std::span<const AdaptiveTask<T>> tasks,
                    std::vector<Integral<T>>& results) const {
    const auto result_of = [&](const AdaptiveTask<T>& task) -> Integral<T>& {
      return results[task.group * f.outputs + task.output];
    };
    std::vector<AdaptiveIntegral<T>> integrals;
    integrals.reserve(tasks.size());
    for (const AdaptiveTask<T>& task : tasks)
      integrals.emplace_back(*task.problem, task.tolerance, result_of(task).evaluations,
                             task.first_mesh);
    Partial records;
    Evaluated evaluated;
    while (advance(tasks, integrals, records, evaluated)) continue;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const AdaptiveProblem<T>& problem = *tasks[i].problem;
      Integral<T>& result = result_of(tasks[i]) = integrals[i].result();
      result.value *= static_cast<T>(problem.interval.sign);
      Mesh<T>* mesh = tasks[i].last_mesh;
      if (mesh != nullptr && mesh->panels.empty()) *mesh = integrals[i].mesh();
    }
  }

  /// Makes one launch, unless no panel is pending.
  bool advance(std::span<const AdaptiveTask<T>> tasks, std::vector<AdaptiveIntegral<T>>& integrals,
               Partial& records, Evaluated& evaluated) const {
    const std::size_t outputs = f.outputs;
    PanelBatch<T> batch(parameters);
    std::vector<std::size_t> places;  // Of each pending panel's record.
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const AdaptiveTask<T>& task = tasks[i];
      for (const Panel<T>& panel : integrals[i].panels()) {
        if (!panel.pending) continue;
        const Substitution<T>& in = integrals[i].substitutions()[panel.substitution];
        std::size_t place = places.size();
        bool is_new = true;
        if (outputs > 1) {
          const auto entry = evaluated.try_emplace(
              {task.group, in.origin, in.scale, in.is_tail, panel.low, panel.high},
              evaluated.size());
          place = entry.first->second * outputs + task.output;
          is_new = entry.second;
        }
        places.push_back(place);
        if (is_new) batch.add(panel, in, task.problem->outermost, task.member);
      }
    }
    if (places.empty()) return false;
    if (outputs == 1) records.clear();
    if (batch.size() != 0) {
      const auto job = collect_job<T>(
          call, batch.size(), [&](const Position& position) { return batch.trace(position, f); });
      records += call.run(*job, {.weight = Kronrod::points});
    }
    const std::size_t* place = places.data();
    for (AdaptiveIntegral<T>& integral : integrals)
      integral.advance([&](Panel<T>& panel) { PanelBatch<T>::read(records, *place++, panel); });
    return true;
  }
};

}  // namespace clfold::detail
