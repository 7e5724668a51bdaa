// The job that stores the ranks of some columns, one column after another.
#pragma once

#include <cstdint>

#include "clfold/jobs/order/spec.hpp"
#include "clfold/runtime/raw_buffer.hpp"

namespace clfold::detail {

/// A piece has the rows that start in it. It runs on the device that has `out`, and its partials
/// are empty.
class TransposeJob final : public OrderJob {
 public:
  TransposeJob(Type element, const Launch& settings, const Partition& rows, Part some,
               const Memory* to)
      : OrderJob(element, settings, rows, {0, rows.lines}), columns(some), out(to) {
    writes_buffers = true;
    own_cost = 50;
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;

  [[nodiscard]] Signature signature() const override { return {.name = "transpose"}; }
  [[nodiscard]] bool writes_on_host() const override { return is_on_host(out); }

  /// Whether the wanted elements of one row are followed by those of the next.
  [[nodiscard]] bool has_all_columns() const { return columns.count == partition.longest; }

  Part columns;
  const Memory* out;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/order/transpose/host.hpp"
#include "clfold/jobs/order/transpose/kernel.hpp"
#endif
