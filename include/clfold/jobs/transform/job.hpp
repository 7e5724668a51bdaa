// The job that writes a map's values to buffers.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "clfold/inputs/mapping.hpp"
#include "clfold/jobs/destination.hpp"
#include "clfold/jobs/job.hpp"

namespace clfold::detail {

/// The map's outputs go to `destinations` in order. Its partials are empty.
class TransformJob final : public Job {
 public:
  /// The destinations belong to `owner`. Other devices send their values through the host.
  TransformJob(Type element, std::uint64_t elements, const Launch& settings, Device owner)
      : Job(element, elements, settings), home(std::move(owner)) {
    writes_buffers = true;
    own_cost = 2 * size_of(element);
  }

  [[nodiscard]] CLFOLD_FUNCTION ProgramText text(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare(const Device& device) const override;
  [[nodiscard]] CLFOLD_FUNCTION Owned<Runner> prepare_on_host(
      const HostContext& host) const override;

  [[nodiscard]] Signature signature() const override { return {.name = "transform"}; }

  [[nodiscard]] std::string kind() const override {
    if (has_only_effects) return "effects";
    std::string name = in_place && map.outputs.size() > 1 ? "in place" : "transform";
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (parts[i] == 2) append(name, {" pair ", i, ","});
    }
    return name;
  }
  [[nodiscard]] bool writes_on_host() const override { return are_on_host(destinations); }

  /// The outputs that make an element of a destination.
  [[nodiscard]] std::size_t parts_in(std::size_t destination) const {
    return parts.empty() ? 1 : parts[destination];
  }

  Device home;
  std::vector<Destination> destinations;
  std::vector<std::size_t> parts;  // For each destination, 2 if it is complex. Empty if none is.
  bool has_only_effects = false;   // It has no destinations: it finds faults, or writes rows.
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/jobs/transform/host.hpp"
#include "clfold/jobs/transform/kernel.hpp"
#endif
