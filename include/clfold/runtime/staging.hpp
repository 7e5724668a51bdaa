// Sends large host arrays to a device that has memory of its own.
#pragma once

#include <cstddef>

#include "clfold/runtime/commands.hpp"

namespace clfold::detail {

/// As `write`, and after the commands of the device's queue unless it is to go `beside` them.
/// Defined in pinned_stage.hpp.
CLFOLD_FUNCTION void write_staged(const Device& device, cl_mem memory, std::size_t offset,
                                  std::size_t bytes, const void* data, bool beside = false);

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/runtime/pinned_stage.hpp"
#endif
