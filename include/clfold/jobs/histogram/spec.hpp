// What a histogram's launchers need to know of their job: its slots, and their counts.
#pragma once

#include <cstdint>

#include "clfold/jobs/job.hpp"

namespace clfold::detail {

class HistogramSpec : public Job {
 public:
  HistogramSpec(Type element, std::uint64_t elements, const Launch& settings, std::uint32_t bins)
      : Job(element, elements, settings), slots_(bins + 4) {}

  [[nodiscard]] std::uint32_t slots() const { return slots_; }

  /// The partial for a 32-bit count of each slot.
  [[nodiscard]] Partial widen(const Partial& narrow) const {
    const std::size_t bins = slots_ - 4;
    const auto count = [&](std::size_t slot) { return count_at<std::uint32_t>(narrow, slot); };
    Partial counts(sizeof(std::uint64_t) * (slots_ - 1), '\0');
    for (std::size_t bin = 0; bin < bins; ++bin) set_count(counts, bin, count(bin + 1));
    set_count(counts, bins - 1, count(bins) + count(bins + 1));
    set_count(counts, bins, count(0));
    set_count(counts, bins + 1, count(bins + 3));
    set_count(counts, bins + 2, count(bins + 2));
    return counts;
  }

 protected:
  std::uint32_t slots_;
};

}  // namespace clfold::detail
