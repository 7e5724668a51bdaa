// The steps of one job.
#pragma once

#include <cstdint>
#include <memory>

#include "clfold/jobs/job.hpp"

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

/// Defined in plain_run.hpp.
CLFOLD_FUNCTION std::unique_ptr<Run> plain_run(const Device& device, const Job& job);

}  // namespace clfold::detail
