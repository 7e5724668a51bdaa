// How long the work-items of a sort or a filter wait for another group.
#pragma once

#include <cstddef>
#include <cstdint>

#include "clfold/jobs/scan/spec.hpp"
#include "clfold/runtime/device.hpp"

namespace clfold::detail {

/// As long as a scan's. On a CPU, those of a `group` wait one after another.
inline std::uint32_t spins_for(const Device& device, std::size_t group) {
  return static_cast<std::uint32_t>(ScanSpec::spin_limit / (device.is_cpu() ? group : 1));
}

}  // namespace clfold::detail
