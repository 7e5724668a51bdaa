// The job that counts how often a map yields each slot number.
#pragma once

#include <cstring>
#include <memory>

#include "clfold/jobs/job.hpp"

namespace clfold::detail {

template <class Count>
Count count_at(const Partial& counts, std::size_t slot) {
  Count count = 0;
  std::memcpy(&count, &counts[slot * sizeof count], sizeof count);
  return count;
}

inline void set_count(Partial& counts, std::size_t slot, std::uint64_t count) {
  std::memcpy(&counts[slot * sizeof count], &count, sizeof count);
}

/// The map's one output is a slot of `Binning`. A partial is a 64-bit count for each bin, and then
/// for below, above and NaN.
class HistogramJob final : public Job, public Joinable, public Savable, public HostRunnable {
 public:
  HistogramJob(Type element, std::uint64_t elements, const Launch& settings, std::uint32_t bins)
      : Job(element, elements, settings), slots_(bins + 4) {
    joinable = this;
    savable = this;
    on_host = this;
    in_any_order = true;
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION std::unique_ptr<Runner> prepare(
      const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION std::unique_ptr<Runner> prepare_on_host() const override;

  void join(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    for (std::size_t slot = 0; slot < (slots_ - 1) * results(); ++slot) {
      set_count(left, slot,
                count_at<std::uint64_t>(left, slot) + count_at<std::uint64_t>(right, slot));
    }
  }

  [[nodiscard]] Signature signature() const override {
    return {.name = "histogram", .partial_bytes = sizeof(std::uint64_t) * (slots_ - 1) * results()};
  }
  [[nodiscard]] bool is_sound(const Partial& partial) const override {
    return partial.size() == signature().partial_bytes;
  }
  [[nodiscard]] bool agrees(const Partial& saved, const Partial& fresh) const override {
    return saved == fresh;
  }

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

 private:
  std::uint32_t slots_;
};

}  // namespace clfold::detail
