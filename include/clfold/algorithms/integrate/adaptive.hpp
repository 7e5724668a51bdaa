// Adaptive integration in one dimension, of many integrals at once.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "clfold/algorithms/integrate/grouping.hpp"
#include "clfold/algorithms/integrate/panel_batch.hpp"
#include "clfold/algorithms/integrate/search.hpp"
#include "clfold/algorithms/integrate/sweep.hpp"

namespace clfold::detail {

/// `integrand(position, x, parameter)` traces an array of outputs for a parameter of type `P`. Each
/// output takes its own course, and a panel that several need is evaluated once.
template <class T, class P, class Integrand>
class Adaptive {
  static constexpr std::size_t outputs =
      std::tuple_size_v<std::invoke_result_t<Integrand, Position, Value<T>, Value<P>>>;

 public:
  using Results = std::array<Integral<T>, outputs>;

  struct Task {
    Task(const Brief<T>& brief, P given, Results& so_far) : parameter(given), results(&so_far) {
      briefs.fill(&brief);
    }

    std::array<const Brief<T>*, outputs> briefs{};  // Null for an output that is finished.
    P parameter;
    Results* results;  // With the evaluations so far.
  };

  Adaptive(const Integrator<T>& integrator, const Integrand& integrand, std::uint64_t cap)
      : integrator_(integrator), integrand_(integrand), cap_(cap) {}

  /// Whether so many `integrals` are few and cheap enough for a `CrossCheck`.
  [[nodiscard]] bool affords_cross_check(std::uint64_t integrals) const {
    if (integrals > CrossCheckLimits::integrals || cap_ < CrossCheckLimits::least_cap) return false;
    const std::array<T, 1> x{};
    const std::array<P, 1> parameter{};
    const auto job = integrator_.collecting(1, 1, [&](const Position& position) {
      return integrand_(position, load_from(x), load_from(parameter));
    });
    // The trace does not tell how long an open-ended loop runs.
    return !job->map.has_uneven_loop &&
           job->map.cost * static_cast<double>(integrals) <= CrossCheckLimits::operations * outputs;
  }

  /// The host chooses what to split, and each launch evaluates the new panels of all tasks.
  void subdivide(std::span<const Task> tasks) {
    // Bounds the memory, should every integral reach the cap.
    const std::size_t together =
        std::max<std::uint64_t>((1U << 25U) / outputs / std::max<std::uint64_t>(cap_, 4096), 1);
    for (std::size_t first = 0; first < tasks.size(); first += together)
      subdivide_together(tasks.subspan(first, std::min(together, tasks.size() - first)));
  }

  /// A sweep settles all integrals that are not singular or very hard. The rest are subdivided.
  /// For a cross-check all are, and the sweep's results stand unless they prove wrong.
  [[nodiscard]] std::vector<Integral<T>> family(const Brief<T>& brief,
                                                std::span<const P> parameters)
    requires(outputs == 1)
  {
    std::vector<Integral<T>> results;
    results.reserve(parameters.size());
    std::vector<std::size_t> open;
    // Long enough to hide the cost of a launch. Later pieces reuse its memory.
    constexpr std::size_t piece = 1U << 17U;
    for (std::size_t first = 0; first < parameters.size(); first += piece)
      sweep(brief, parameters.subspan(first, std::min(piece, parameters.size() - first)), results,
            open);
    std::vector<Results> rest(open.size());
    std::vector<Task> tasks;
    tasks.reserve(open.size());
    for (std::size_t i = 0; i < open.size(); ++i)
      tasks.emplace_back(brief, parameters[open[i]], rest[i] = {results[open[i]]});
    subdivide(tasks);
    for (std::size_t i = 0; i < open.size(); ++i) {
      Integral<T>& result = results[open[i]];
      if (!result.converged || overrules_sweep(rest[i][0], result)) result = rest[i][0];
      result.evaluations = rest[i][0].evaluations;
    }
    return results;
  }

 private:
  struct Pending {
    std::size_t task;
    std::size_t output;
    Search<T> search;
  };

  void subdivide_together(std::span<const Task> tasks) {
    std::vector<Pending> integrals;
    integrals.reserve(tasks.size() * outputs);
    for (std::size_t i = 0; i < tasks.size() * outputs; ++i) {
      const Task& task = tasks[i / outputs];
      if (const Brief<T>* brief = task.briefs[i % outputs])
        integrals.push_back(
            {i / outputs, i % outputs, {*brief, (*task.results)[i % outputs].evaluations}});
    }
    Partial records;
    Known known;
    while (advance(tasks, integrals, records, known)) continue;
    for (const Pending& integral : integrals) {
      const Brief<T>& brief = *tasks[integral.task].briefs[integral.output];
      Integral<T>& result = (*tasks[integral.task].results)[integral.output] =
          integral.search.result();
      result.value *= static_cast<T>(brief.span.sign);
      if (brief.mesh != nullptr && brief.mesh->panels.empty()) *brief.mesh = integral.search.mesh();
    }
  }

  /// The place among the records of each panel of each task.
  using Known = std::map<std::tuple<std::size_t, T, T, bool, double, double>, std::size_t>;

  /// Makes one round, unless no panel is pending.
  bool advance(std::span<const Task> tasks, std::vector<Pending>& integrals, Partial& records,
               Known& known) {
    PanelBatch<T, P> batch;
    std::vector<std::size_t> places;
    for (const Pending& integral : integrals) {
      const Task& task = tasks[integral.task];
      for (const Panel<T>& panel : integral.search.panels()) {
        if (!panel.pending) continue;
        const Chart<T>& chart = integral.search.charts()[panel.chart];
        if constexpr (outputs > 1) {
          const auto [entry, is_new] = known.try_emplace(
              {integral.task, chart.origin, chart.scale, chart.is_tail, panel.low, panel.high},
              known.size());
          places.push_back(entry->second);
          if (!is_new) continue;
        } else {
          places.push_back(places.size());
        }
        batch.add(panel, chart, task.briefs[integral.output]->span, task.parameter);
      }
    }
    if (places.empty()) return false;
    if (outputs == 1) records.clear();
    if (batch.size() != 0) {
      const auto trace = [&](const Position& position) {
        return batch.trace(position, integrand_);
      };
      records += integrator_.call.run(*integrator_.collecting(batch.size(), 1, trace),
                                      {.weight = Kronrod::points});
    }
    const std::size_t* place = places.data();
    for (Pending& integral : integrals) {
      integral.search.advance([&](Panel<T>& panel) {
        batch.read(records, *place++ * outputs + integral.output, panel);
      });
    }
    return true;
  }

  /// Appends to `results`, and to `open` the positions of those that are to be subdivided.
  void sweep(const Brief<T>& brief, std::span<const P> parameters,
             std::vector<Integral<T>>& results, std::vector<std::size_t>& open) {
    // A lone GPU gains less than the host spends. Ranks, and runs that resume, must all choose
    // alike.
    const bool groups = integrator_.call.device().is_cpu() || !integrator_.call.is_plain();
    const auto places = groups ? grouped_places(parameters) : std::vector<std::uint32_t>{};
    std::vector<P> grouped(places.size());
    for (std::size_t i = 0; i < places.size(); ++i) grouped[places[i]] = parameters[i];
    const Span<T>& span = brief.span;
    const auto trace = [&](const Position& position) {
      const Value<P> parameter = places.empty() ? load_from(parameters) : load_from(grouped);
      return Sweep<T>(span, brief.tolerance, brief.evaluations.most).trace([&](const Value<T>& x) {
        return integrand_(position, inside<T>(x, span.least(), span.greatest()), parameter)[0];
      });
    };
    const Partial records = integrator_.call.run(
        *integrator_.collecting(parameters.size(), 8, trace), {.weight = Kronrod::points});
    const Tolerance tolerance = brief.tolerance;
    const double sign = span.sign;
    const bool is_cross_checked = brief.is_cross_checked;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const auto [value, error, evaluations] =
          CollectJob::record<T, 3>(records, places.empty() ? i : places[i]);
      judge(results.emplace_back(), sign * value, error, static_cast<std::uint32_t>(evaluations),
            tolerance);
      if (!results.back().converged || is_cross_checked) open.push_back(results.size() - 1);
    }
  }

  Integrator<T> integrator_;
  Integrand integrand_;
  std::uint64_t cap_;
};

}  // namespace clfold::detail
