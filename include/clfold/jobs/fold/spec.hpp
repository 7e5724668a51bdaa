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
    std::string name = into.memory != nullptr ? "fold into" : "fold";
    if (!into.finish.outputs.empty()) into.finish.append_key(name);
    return name;
  }
  [[nodiscard]] bool writes_on_host() const override { return is_on_host(into.memory); }

  /// If this is set, a launch of the whole job may leave its result there, and return no partial.
  struct {
    const Memory* memory = nullptr;
    std::uint64_t first_byte = 0;
    Graph finish;  // From the last state to the one result. Empty if the state is the result.
  } into;
};

}  // namespace clfold::detail
