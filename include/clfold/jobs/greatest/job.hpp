// The job that keeps the greatest rank that a map gives for each slot.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "clfold/jobs/histogram/job.hpp"

namespace clfold::detail {

/// The map's outputs are a slot and an unsigned rank. A partial has two 64-bit words for each slot:
/// the greatest rank, and whether any came.
class GreatestJob : public Job {
 public:
  using Job::Job;

  void combine(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    for (std::size_t word = 0; word < 2 * std::size_t{slots}; ++word) {
      set_count(
          left, word,
          std::max(count_at<std::uint64_t>(left, word), count_at<std::uint64_t>(right, word)));
    }
  }

  [[nodiscard]] Method method() const override {
    return {.name = "greatest", .setting = slots, .in_any_order = true};
  }

  std::uint32_t slots = 0;
};

// Defined in kernel.hpp.
struct KeepingGreatest {
  CLFOLD_FUNCTION static ProgramText text(const GreatestJob& job, const Device& device);
  CLFOLD_FUNCTION static std::unique_ptr<Runner> runner(const GreatestJob& job,
                                                        const Device& device);
};

class GreatestJobOf final : public GreatestJob {
 public:
  using GreatestJob::GreatestJob;

  [[nodiscard]] ProgramText text(const Device& device) const override {
    return KeepingGreatest::text(*this, device);
  }
  [[nodiscard]] std::unique_ptr<Runner> prepare(const Device& device) const override {
    return KeepingGreatest::runner(*this, device);
  }
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/greatest/kernel.hpp"
#endif
