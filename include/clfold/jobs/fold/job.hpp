// The job of a reduction in the canonical order.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "clfold/jobs/fold/spec.hpp"

namespace clfold::detail {

/// A partial is one row of states for each result.
class FoldJob : public FoldSpec, public Savable {
 public:
  FoldJob(Type element, std::uint64_t elements, const Launch& settings)
      : FoldSpec(element, elements, settings) {
    joinable = &states;
    savable = this;
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;

  [[nodiscard]] Signature signature() const override {
    return {.name = "fold", .partial_bytes = row_bytes() * results()};
  }
  [[nodiscard]] bool is_sound(const Partial& partial) const override {
    return partial.size() == row_bytes() * results();
  }
  [[nodiscard]] CLFOLD_FUNCTION bool agrees(const Partial& saved,
                                            const Partial& fresh) const override;

  std::vector<std::size_t> added_fields;  // Of the state, which checkpoints before format 3 lack.
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/fold/host.hpp"
#include "clfold/jobs/fold/kernel.hpp"
#endif
