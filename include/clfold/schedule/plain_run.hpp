// Runs a job on one device, from the caller's thread.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "clfold/jobs/partial_results.hpp"
#include "clfold/schedule/call.hpp"
#include "clfold/schedule/pacer.hpp"
#include "clfold/schedule/place.hpp"
#include "clfold/schedule/run.hpp"

CLFOLD_BEGIN_WARM

/// Nothing watches while a piece is computed.
class PlainRun final : public Run {
 public:
  PlainRun(Pass& pass, Place place)
      : pass_(pass),
        job_(pass.job),
        done_(job_),
        start_(pass.call.is_plain() ? 0 : now()),
        runner_(runner_for(job_, pass.call.device(), place)),
        pacer_(job_, pass.call.device()) {}

  Partial run_to(std::uint64_t end) override {
    for (Part gap = done_.first_gap({0, end}); gap.count != 0; gap = done_.first_gap({0, end})) {
      pass_.observe(gap.first);
      runner_->expect(gap.count);
      pacer_.cap(runner_->capacity());
      const Part part = first_subtree(gap, pacer_.limit(), job_.count);
      if (part.count == job_.count) return counted(part, runner_->run(part));
      Enqueuing::refuse();  // Each further piece is sized by the time of the last.
      const double start = now();
      Partial partial = runner_->run(part);
      pacer_.observe(part.count, now() - start, runner_->fixed_seconds());
      // After a first piece that is far too small, the next ones could only double in size.
      const bool was_probe = part.first == 0 && !job_.writes_buffers &&
                             std::min(pacer_.limit(), end) / 256 >= part.count;
      if (!was_probe) done_.add(part, counted(part, std::move(partial)));
    }
    return done_.total();
  }

  [[nodiscard]] Report report() const override {
    return lone_report(pass_.call.device(), elements_, on_host_, now() - start_);
  }

 private:
  Partial counted(Part part, Partial partial) {
    elements_ += part.count * job_.weight;
    if (runner_->is_on_host()) on_host_ += part.count * job_.weight;
    return partial;
  }

  Pass& pass_;
  const Job& job_;
  PartialResults done_;
  double start_;
  Owned<Runner> runner_;
  Pacer pacer_;
  std::uint64_t elements_ = 0;
  std::uint64_t on_host_ = 0;
};

CLFOLD_FUNCTION Owned<Run> start_plain_run(Pass& pass, Place place) {
  return Owned<Run>(new PlainRun(pass, place));
}

CLFOLD_END
