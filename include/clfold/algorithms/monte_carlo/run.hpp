// The estimates of one Monte Carlo call, at rising counts.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "clfold/algorithms/monte_carlo/estimators.hpp"
#include "clfold/algorithms/monte_carlo/steps.hpp"
#include "clfold/algorithms/monte_carlo/stopping.hpp"
#include "clfold/jobs/fold/each.hpp"
#include "clfold/jobs/sweep/map.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

/// Runs a job of this `Kind`, and a second one where squares leave the range of `T`. With
/// replicates, a count is that of the points in each.
template <class T, class Estimator = PlainEstimator<T>,
          template <class, class> class Kind = EachFold>
class EstimateRun {
  using Op = typename Estimator::Op;
  using Source = typename Kind<T, Op>::Source;

 public:
  using Estimates = std::vector<Estimate<T>>;

  EstimateRun(Call& call, Source& source, const Estimator& estimator = {})
      : call_(call), source_(checked(source)), estimator_(estimator), first_(call, source) {
    refuse_lost_jump(first_.job.map);
  }

  /// The count after `count` at which a run looks at its error. Counts double while launches are
  /// short, and then grow in quarter steps so that little work is wasted. Those of replicates only
  /// double, since Sobol points are evenly spread at powers of two.
  [[nodiscard]] std::uint64_t next_look(std::uint64_t count) const {
    constexpr std::uint64_t first_look = 4096;  // Fewer samples tell little of their spread.
    constexpr std::uint64_t long_launch = 1U << 22U;
    if (count == 0) {
      count = std::max(std::bit_ceil(first_look / source_.replicates), row_size);
    } else {
      count += count < long_launch || source_.replicates > 1 ? count : std::bit_floor(count) / 4;
    }
    return std::min(count, source_.count);
  }

  /// For each result of a sweep, the estimate of each output. Errors allow for the map's steps
  /// only `with_steps`, since a search for jumps has steps of its own.
  Estimates to(std::uint64_t count, bool with_steps = false) {
    auto results = first_.to(count);
    if (source_.results == 0) return {};
    if (is_doubtful<Op>(results)) {
      if (!second_) second_.emplace(call_, source_);
      mend_result<Op>(results, second_->to(count));
    }
    const std::size_t replicates = source_.replicates;
    const std::size_t outputs = first_.job.outputs();
    Estimates all;
    all.reserve(results.size() / replicates);
    for (std::size_t first = 0; first < results.size(); first += replicates * outputs) {
      for (std::size_t k = first; k < first + outputs; ++k) {
        const auto of = [&](std::size_t i) -> const auto& { return results[k + i * outputs]; };
        const auto may_step = [&] { return with_steps && has_step(k - first); };
        all.push_back(replicates == 1 ? estimator_.alone(of(0))
                                      : estimator_.pooled(replicates, of, may_step));
      }
    }
    return all;
  }

  /// The estimates at the count where the rule stops the run.
  Estimates until(const StoppingRule& rule) {
    if (!rule.tolerance) {
      Estimates all = to(source_.count, true);
      for (Estimate<T>& estimate : all) {
        if (!is_finite(estimate)) estimate.stopped_by = StoppedBy::not_finite;
      }
      return all;
    }
    for (std::uint64_t count = next_look(0);; count = next_look(count)) {
      Estimates all = to(count, true);
      const StoppedBy reason = rule.reason_to_stop(all);
      for (Estimate<T>& estimate : all) estimate.stopped_by = reason;
      if (reason != StoppedBy::count || count == source_.count) return all;
    }
  }

 private:
  template <class Folding>
  struct FoldPass {
    FoldPass(Call& call, Source& source)
        : job(call.launch(), source), pass(call, prepared(job, source.replicates)) {}

    auto to(std::uint64_t count) { return job.results_of(pass.run_to(count), count); }

    Kind<T, Folding> job;
    Pass pass;
  };

  /// The derivatives of a `ReverseFold` are no outputs of its source.
  bool has_step(std::size_t output) {
    if (steps_.empty()) steps_ = find_steps(source_);
    return output < steps_.size() && steps_[output] != 0;
  }

  static const Job& prepared(Job& job, std::uint64_t replicates) {
    require_memory_for_states(job);
    job.weight = replicates;
    return job;
  }

  static Source& checked(Source& source) {
    if (source.count == 0) fail<InvalidArgument>({"a Monte Carlo run needs samples, but has zero"});
    const bool has_replicates = source.replicates > 1;
    const std::uint64_t independent = has_replicates ? source.replicates : source.count;
    if (independent < Estimator::least_count) {
      fail<InvalidArgument>({"a control variate needs ", Estimator::least_count,
                             has_replicates ? " replicates" : " samples", ", not ", independent});
    }
    return source;
  }

  Call& call_;
  Source& source_;
  Estimator estimator_;
  FoldPass<Op> first_;
  std::optional<FoldPass<decltype(second_pass_of(Op{}))>> second_;
  std::vector<std::uint8_t> steps_;  // Of each output, once they are needed.
};

}  // namespace clfold::detail
