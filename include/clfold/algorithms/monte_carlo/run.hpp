// The estimates of one Monte Carlo call, at rising counts.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/algorithms/fold_passes.hpp"
#include "clfold/algorithms/monte_carlo/estimators.hpp"
#include "clfold/inputs/replicates.hpp"
#include "clfold/jobs/sweep/map.hpp"

namespace clfold::detail {

/// With replicates, a count is that of the points in each.
template <class T, class Estimator, class S, class M>
class EstimateRun {
  using Op = typename Estimator::Op;
  using Points = decltype(in_layers(std::declval<const S&>()));
  using Once = decltype(for_passes<Op>(std::declval<M&>()));

  template <class Folding>
  struct Folded {
    explicit Folded(EstimateRun& run)
        : job(make_fold<T>(Folding{}, run.call_.launch(), run.points_, run.once_)),
          pass(run.call_, weighed(job, run.replicates_)) {}

    auto to(std::uint64_t count, const M& map) {
      return results_of(map, pass.run_to(count), [&](const Partial& rows) {
        if constexpr (!has_replicates<S>) {
          return job.result(rows, count);
        } else if constexpr (requires { job.result_by_replicate(rows, count); }) {
          return job.result_by_replicate(rows, count);
        } else {
          return split_evenly(rows, job.weight,
                              [&](const Partial& row) { return job.result(row, count); });
        }
      });
    }

    decltype(make_fold<T>(Folding{}, {}, std::declval<const Points&>(), std::declval<Once&>())) job;
    Pass pass;
  };

 public:
  EstimateRun(Call& call, const Estimator& estimator, const S& source, M& payoff)
      : call_(call),
        estimator_(estimator),
        points_(in_layers(source)),
        replicates_(checked_replicates(source)),
        payoff_(payoff),
        once_(for_passes<Op>(payoff)),
        first_(*this) {
    refuse_lost_jump(first_.job.map);
  }

  [[nodiscard]] std::uint64_t size() const { return first_.job.count; }

  /// The count after `count` at which a run looks at its error. Counts double while launches are
  /// short, and then grow in quarter steps so that little work is wasted. Those of replicates only
  /// double, since Sobol points are evenly spread at powers of two.
  [[nodiscard]] std::uint64_t next_look(std::uint64_t count) const {
    if (count == 0) return std::min(std::max(std::bit_ceil(4096 / replicates_), row_size), size());
    const bool doubles = count < 1U << 22U || has_replicates<S>;
    return std::min(count + (doubles ? count : std::bit_floor(count) / 4), size());
  }

  auto to(std::uint64_t count) {
    auto result = first_.to(count, payoff_);
    if (is_doubtful<Op>(result)) {
      if (!second_) second_ = std::make_unique<SecondPass>(*this);
      mend_result<Op>(result, second_->to(count, payoff_));
    }
    if constexpr (!has_replicates<S>) {
      return estimator_.alone(result);
    } else if constexpr (is_sweep<M>) {
      std::vector<decltype(pooled(result[0]))> all;
      all.reserve(result.size());
      for (const auto& one : result) all.push_back(pooled(one));
      return all;
    } else {
      return pooled(result);
    }
  }

 private:
  using SecondPass = Folded<decltype(second_pass_of(Op{}))>;

  static std::uint64_t checked_replicates(const S& source) {
    const std::uint64_t samples = as_source(source).size();
    if (samples == 0) fail<InvalidArgument>({"a Monte Carlo run needs samples, but has zero"});
    const std::uint64_t independent = has_replicates<S> ? replicates_of(source) : samples;
    if (independent < Estimator::least_count) {
      fail<InvalidArgument>({"a control variate needs ", Estimator::least_count,
                             has_replicates<S> ? " replicates" : " samples", ", not ",
                             independent});
    }
    return replicates_of(source);
  }

  static const Job& weighed(Job& job, std::uint64_t replicates) {
    job.weight = replicates;
    return job;
  }

  template <class Results>
  [[nodiscard]] auto pooled(const Results& each) const {
    return estimator_.pooled(each.size(), [&](std::size_t i) -> const auto& { return each[i]; });
  }

  Call& call_;
  Estimator estimator_;
  Points points_;
  std::uint64_t replicates_;
  M& payoff_;
  Once once_;
  Folded<Op> first_;
  std::unique_ptr<SecondPass> second_;
};

}  // namespace clfold::detail
