// What a fold's launchers need to know of their job.
#pragma once

#include <cstdint>

#include "clfold/jobs/fold/merging_job.hpp"
#include "clfold/runtime/raw_buffer.hpp"

namespace clfold::detail {

class FoldSpec : public MergingJob {
 public:
  using MergingJob::MergingJob;

  [[nodiscard]] std::string kind() const override {
    return into.memory != nullptr ? "fold into" : "fold";
  }
  [[nodiscard]] bool writes_on_host() const override { return is_on_host(into.memory); }

  /// If this is set, a launch of the whole job may leave its result there, and return no partial.
  struct {
    const Memory* memory = nullptr;
    std::uint64_t first_byte = 0;
  } into;
};

}  // namespace clfold::detail
