// The job that counts how often a map yields each slot number.
#pragma once

#include <cstdint>
#include <memory>

#include "clfold/jobs/histogram/spec.hpp"

CLFOLD_BEGIN_WARM

/// The map's one output is a slot of `Binning`. A partial is a 64-bit count for each bin, and then
/// for below, above and NaN.
class HistogramJob final : public HistogramSpec, public Joinable, public Savable {
 public:
  HistogramJob(Type element, std::uint64_t elements, const Launch& settings, std::uint32_t bins)
      : HistogramSpec(element, elements, settings, bins) {
    joinable = this;
    savable = this;
    in_any_order = true;
    own_cost = 20;
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;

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
};

CLFOLD_END

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/histogram/host.hpp"
#include "clfold/jobs/histogram/kernel.hpp"
#endif
