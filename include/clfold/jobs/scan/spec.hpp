// What a scan's launchers need to know of their job.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clfold/jobs/destination.hpp"
#include "clfold/jobs/lines/spec.hpp"

namespace clfold::detail {

class ScanSpec : public MergingJob {
 public:
  using MergingJob::MergingJob;

  std::vector<Destination> outputs;      // One for each field of the state.
  std::vector<std::size_t> signed_sums;  // The fields whose prefixes must not wrap.
  bool in_place = false;
  std::string opening;  // The `Record` that an exclusive scan starts from, or no bytes.
  /// How often a tile looks for another's total before it gives up. Tests lower it.
  static inline std::uint32_t spin_limit = 1U << 20U;

  const Partition* lines = nullptr;
  /// If this is not 0, the job scans the lines of up to so many elements. Otherwise it scans its
  /// count of elements from `origin` on, as one.
  std::uint32_t longest = 0;
  std::uint64_t origin = 0;
};

}  // namespace clfold::detail
