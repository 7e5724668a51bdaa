// What a scan's launchers need to know of their job.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clfold/jobs/destination.hpp"
#include "clfold/jobs/lines/spec.hpp"

namespace clfold::detail {

/// What a scan's piece needs of those before it.
struct ScanCarry {
  /// An aligned power of two of elements. Its states are in lane 0 of their rows.
  struct Block {
    std::uint64_t count;
    Partial total;
    Partial prefix;  // The blocks up to this one, joined from the left.
  };

  std::vector<Block> blocks;  // The largest first.
  std::string opening;        // The `Record` that an exclusive scan has at the piece's start.
};

class ScanSpec : public MergingJob {
 public:
  using MergingJob::MergingJob;

  [[nodiscard]] std::string kind() const override {
    std::string name = in_place ? "scan in place " : "scan ";
    if (lines != nullptr) name += lines->has_offsets() ? name_of(lines->offsets.type) : "rows";
    for (const std::size_t field : signed_sums) append(name, {" ", field, ","});
    return name;
  }
  [[nodiscard]] bool writes_on_host() const override { return are_on_host(outputs); }

  std::vector<Destination> outputs;      // One for each field of the state.
  std::vector<std::size_t> signed_sums;  // The fields whose prefixes must not wrap.
  std::string opening;  // The `Record` that an exclusive scan starts from, or no bytes.
  /// How often a tile looks for another's total before it gives up. Tests lower it.
  static inline std::uint32_t spin_limit = 1U << 20U;

  const Partition* lines = nullptr;
  /// If this is not 0, the job scans the lines of up to so many elements. Otherwise it scans its
  /// count of elements from `origin` on, as one.
  std::uint32_t longest = 0;
  std::uint64_t origin = 0;

  /// Pieces come in order, and the host may hand them over to a device.
  mutable ScanCarry carry;
};

}  // namespace clfold::detail
