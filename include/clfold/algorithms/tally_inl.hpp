// Defines how a traced tally becomes estimates.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "clfold/algorithms/tally.hpp"

namespace clfold::detail {

/// Holds only one partial at a time, since each may be large.
inline Partial run_in_steps(Call& call, const TallyJob& job) {
  Partial total;
  Pass pass(call, job);
  for (std::uint64_t end = 0; end != job.count;) {
    end = std::min(end + job.batches.step(), job.count);
    Partial().swap(total);
    total = pass.run_to(end);
  }
  return total;
}

template <class T>
void estimate_tallies(Call& call, TallyJob& job, std::span<const std::uint64_t> keys,
                      TalliedMeans<T>* results) {
  if (call.is_plain()) job.runs_alone();
  const std::vector<KeyMean> means = job.finish_means(run_in_steps(call, job));
  const auto freedom = static_cast<std::uint32_t>((job.count - 1) / job.batches.size);
  const KeyMean* next = means.data();
  for (std::size_t tally = 0; tally < keys.size(); ++tally) {
    results[tally].reserve(keys[tally]);
    for (std::uint64_t key = 0; key < keys[tally]; ++key, ++next) {
      Estimate<T> estimate{static_cast<T>(next->mean), static_cast<T>(next->error), job.count,
                           StoppedBy::count, freedom};
      if (!is_finite(estimate)) estimate.stopped_by = StoppedBy::not_finite;
      results[tally].push_back(estimate);
    }
    results[tally].outside = next++->adds;
  }
}

#ifdef CLFOLD_COMPILING
template void estimate_tallies(Call&, TallyJob&, std::span<const std::uint64_t>,
                               TalliedMeans<float>*);
template void estimate_tallies(Call&, TallyJob&, std::span<const std::uint64_t>,
                               TalliedMeans<double>*);
#endif

}  // namespace clfold::detail
