// The job that sums the products of all pairs of a map's outputs, in twice their precision.
#pragma once

#include <cstdint>
#include <vector>

#include "clfold/core/double_double.hpp"
#include "clfold/jobs/gram/spec.hpp"

namespace clfold::detail {

/// The map's outputs are the fields of `GramShape`, which also has the order of the additions.
class GramJob final : public GramSpec, public Joinable, public Savable {
 public:
  GramJob(Type element, std::uint64_t elements, const Launch& settings)
      : GramSpec(element, elements, settings) {
    joinable = this;
    savable = this;
  }

  /// Must follow the trace.
  void note_cost() { own_cost = 2 * static_cast<double>(shape().sums()); }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;

  CLFOLD_FUNCTION void join(Partial& left, const Partial& right,
                            std::uint64_t right_count) const override;
  [[nodiscard]] CLFOLD_FUNCTION bool is_sound(const Partial& partial) const override;
  [[nodiscard]] CLFOLD_FUNCTION bool agrees(const Partial& saved,
                                            const Partial& fresh) const override;

  /// Those of the whole source, at the places that the shape gives.
  [[nodiscard]] CLFOLD_FUNCTION std::vector<DoubleDouble> sums(const Partial& total) const;

  [[nodiscard]] Signature signature() const override {
    return {.name = "gram", .partial_bytes = shape().bytes()};
  }
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/gram/host.hpp"
#include "clfold/jobs/gram/kernel.hpp"
#endif
