// The steps of one call, and the plain way to take them.
#pragma once

#include <cstdint>
#include <memory>

#include "clfold/engine/forest.hpp"
#include "clfold/engine/pacer.hpp"

namespace clfold::detail {

class Run {
 public:
  Run() = default;
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  virtual ~Run() = default;

  /// See `Execution::run_to`.
  virtual Partial run_to(std::uint64_t end) = 0;

  /// Follows the last step of a call that has not thrown.
  virtual void finish() {}
};

/// One device, on the caller's thread.
class PlainRun final : public Run {
 public:
  PlainRun(const Device& device, const Job& job)
      : done_(job), runner_(job.prepare(device)), pacer_(job, device, runner_->capacity()) {}

  Partial run_to(std::uint64_t end) override {
    for (Part gap = done_.first_gap({0, end}); gap.count != 0; gap = done_.first_gap({0, end})) {
      const Part part = first_subtree(gap, pacer_.limit(), done_.job().count);
      if (part.count == done_.job().count) return runner_->run(part);
      const double start = now();
      done_.add(part, runner_->run(part));
      pacer_.observe(part.count, now() - start);
    }
    return done_.total();
  }

 private:
  Forest done_;
  std::unique_ptr<Runner> runner_;
  Pacer pacer_;
};

}  // namespace clfold::detail
