// The job that writes a map's values to buffers.
#pragma once

#include <memory>

#include "clfold/inputs/mapping.hpp"
#include "clfold/jobs/destination.hpp"
#include "clfold/jobs/job.hpp"

namespace clfold::detail {

/// The map's outputs go to `destinations` in order, `parts` of them to each. Its partials are
/// empty.
class TransformJob final : public Job {
 public:
  /// The destinations belong to `owner`. Other devices send their values through the host.
  TransformJob(Type element, int lanes, std::uint64_t elements, const Launch& settings,
               Device owner)
      : Job(element, lanes, elements, settings), home(std::move(owner)) {
    writes_buffers = true;
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION std::unique_ptr<Runner> prepare(
      const Device& device) const override;

  void combine(Partial& /*left*/, const Partial& /*right*/,
               std::uint64_t /*count*/) const override {}

  Device home;
  List<Destination> destinations;
  std::size_t parts = 1;  // 2 for complex elements.
  bool in_place = false;  // A destination is also a source.
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/transform/kernel.hpp"
#endif
