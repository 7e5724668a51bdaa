// The job that writes the prefixes of a source, or of each of its lines.
#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/jobs/destination.hpp"
#include "clfold/jobs/lines/lines_job.hpp"

namespace clfold::detail {

/// Runs on one device, whose pieces come in order. A partial has no bytes, unless a signed sum has
/// overflowed.
class ScanJob : public MergingJob {
 public:
  ScanJob(Type element, std::uint64_t elements, const Launch& settings)
      : MergingJob(element, elements, settings) {
    writes_buffers = needs_order = true;
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION std::unique_ptr<Runner> prepare(
      const Device& device) const override;
  [[nodiscard]] Signature signature() const override { return {.name = "scan"}; }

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
