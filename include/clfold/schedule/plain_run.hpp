// Runs a job on one device, with nothing watching.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "clfold/jobs/partial_results.hpp"
#include "clfold/schedule/pacer.hpp"
#include "clfold/schedule/run.hpp"

CLFOLD_BEGIN_WARM

/// One device, on the caller's thread.
class PlainRun final : public Run {
 public:
  PlainRun(const Device& device, const Job& job)
      : job_(job),
        done_(job),
        runner_(job.prepare(device)),
        pacer_(job, device, runner_->capacity()) {}

  Partial run_to(std::uint64_t end) override {
    for (Part gap = done_.first_gap({0, end}); gap.count != 0; gap = done_.first_gap({0, end})) {
      const Part part = first_subtree(gap, pacer_.limit(), job_.count);
      if (part.count == job_.count) return runner_->run(part);
      const double start = now();
      Partial partial = runner_->run(part);
      pacer_.observe(part.count, now() - start, runner_->fixed_seconds());
      // After a first piece that is far too small, the next ones could only double in size.
      const bool was_probe = part.first == 0 && !job_.writes_buffers &&
                             std::min(pacer_.limit(), end) / 256 >= part.count;
      if (!was_probe) done_.add(part, std::move(partial));
    }
    return done_.total();
  }

  /// A call that has a report is not plain.
  [[nodiscard]] Report report() const override { return {}; }

 private:
  const Job& job_;
  PartialResults done_;
  Owned<Runner> runner_;
  Pacer pacer_;
};

CLFOLD_END
