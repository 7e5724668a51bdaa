// What a fold's launchers need to know of their job.
#pragma once

#include <cstdint>

#include "clfold/jobs/fold/merging_job.hpp"

namespace clfold::detail {

class FoldSpec : public MergingJob {
 public:
  using MergingJob::MergingJob;

  /// If this is set, a launch of the whole job may leave its result there, and return no partial.
  struct {
    cl_mem memory = nullptr;
    std::uint64_t first_byte = 0;
  } into;
};

}  // namespace clfold::detail
