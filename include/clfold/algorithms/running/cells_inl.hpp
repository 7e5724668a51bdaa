// Defines how a chunk is added to the running sums of tallies.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "clfold/algorithms/running/cells.hpp"
#include "clfold/jobs/effort.hpp"
#include "clfold/jobs/tally/cells.hpp"
#include "clfold/jobs/tally/host.hpp"
#include "clfold/schedule/place.hpp"

CLFOLD_BEGIN_WARM

/// Whether one thread makes a chunk's adds sooner than a pass can clear and join all cells.
inline bool has_few_adds(const Call& call, const TallyJob& job) {
  constexpr double add_seconds = 15e-9;
  constexpr double key_seconds = 30e-9;
  constexpr double pass_seconds = 10e-6;
  return call.is_plain() && !job.map.has_loop &&
         static_cast<double>(job.count) * (Effort(job).on_host() + add_seconds) <
             pass_seconds + key_seconds * job.shape.size() &&
         place_on(call.device(), job, Placing(call.options())) != Place::device;
}

CLFOLD_FUNCTION RunningCells::Change RunningCells::compute(Call& call, const TallyJob& job) const {
  if (job.count == 0) return {.halvings = halvings_};
  if (!cells_.empty() && job.halvings != halvings_)
    fail<InvalidArgument>({"either all chunks of a tally are antithetic, or none is"});
  Change change{.shape = job.shape, .halvings = job.halvings};
  if (!cells_.empty() && left_.size() < job.shape.pitch() && has_few_adds(call, job)) {
    require_own_buffers(job.map, call.device());
    const DefaultArithmetic arithmetic;
    const HostContext host{call.device()};
    HostAdds listed(job, host);
    listed.run({0, job.count});
    change.adds = std::move(listed.adds);
    return change;
  }
  change.cells = call.run(job);
  if (!cells_.empty()) job.join(change.cells, cells_, 0);
  if (!left_.empty()) Cells(job.shape, change.cells).spill(left_);
  return change;
}

CLFOLD_FUNCTION void RunningCells::commit(Change change) {
  const std::size_t most = left_.size() + 2 * change.adds.size();
  if (most > left_.capacity()) left_.reserve(2 * most);  // Nothing after this can throw.
  if (!change.adds.empty()) add_to_cells(change.shape, change.adds, cells_, left_);
  halvings_ = change.halvings;
  if (change.cells.empty()) return;
  cells_.swap(change.cells);
  left_.clear();
}

CLFOLD_FUNCTION Partial RunningCells::total(TallyJob& job) const {
  job.halvings = halvings_;
  Partial all = cells_;
  if (!left_.empty()) Cells(job.shape, all).spill(left_);
  return all;
}

CLFOLD_END
