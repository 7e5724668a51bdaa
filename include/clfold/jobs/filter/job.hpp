// The job that keeps some of a source's elements, in their order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>

#include "clfold/inputs/mapping.hpp"
#include "clfold/jobs/destination.hpp"
#include "clfold/jobs/filter/spec.hpp"

namespace clfold::detail {

/// The map's first output says whether to keep the element, and the others are its fields. A
/// partial has the fields of one kept element after another, without padding.
class FilterJob final : public FilterSpec, public Joinable {
 public:
  FilterJob(Type element, std::uint64_t elements, const Launch& settings)
      : FilterSpec(element, elements, settings) {
    joinable = this;
    own_cost = 10;
    elements_in_turn = 4;
  }

  [[nodiscard]] CLFOLD_FUNCTION std::string kind() const override;
  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;

  CLFOLD_FUNCTION void settle(const Device& device, Partial& records) const override;
  [[nodiscard]] CLFOLD_FUNCTION bool writes_on_host() const override;

  /// Records the outputs.
  template <class Fields>
  static void keep(const Mask& mask, const Fields& fields) {
    output(select(mask, constant(-1), constant(0)));
    output(fields);
  }

  void join(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    const std::uint64_t room = most - left.size() / record_bytes();
    left.append(right, 0,
                std::min<std::uint64_t>(room, right.size() / record_bytes()) * record_bytes());
  }

  [[nodiscard]] Signature signature() const override { return {.name = "filter", .setting = most}; }

  /// For a plain run. The partials are then empty.
  void keep_on_device(KeptOnDevice& kept) {
    on_device = &kept;
    writes_buffers = true;
  }
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/filter/host.hpp"
#include "clfold/jobs/filter/kernel.hpp"
#endif
