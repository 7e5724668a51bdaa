// The job that writes the prefixes of a source, or of each of its lines.
#pragma once

#include <cstdint>
#include <memory>

#include "clfold/jobs/scan/spec.hpp"

namespace clfold::detail {

/// Runs on one device, whose pieces come in order. A partial has no bytes, unless a signed sum has
/// overflowed.
class ScanJob : public ScanSpec {
 public:
  ScanJob(Type element, std::uint64_t elements, const Launch& settings)
      : ScanSpec(element, elements, settings) {
    writes_buffers = needs_order = true;
    own_cost = 12;
    elements_in_turn = row_size;
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;
  [[nodiscard]] Signature signature() const override { return {.name = "scan"}; }
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/scan/host.hpp"
#include "clfold/jobs/scan/kernel.hpp"
#endif
