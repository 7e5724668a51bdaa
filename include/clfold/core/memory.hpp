// Refuses results that the host's memory could never hold.
#pragma once

#include <cstdint>

#include "clfold/core/compiled.hpp"

namespace clfold::detail {

/// Throws an `InvalidArgument` unless `count` things of `bytes` each fit the host's physical
/// memory. `what` is their name in the plural.
CLFOLD_FUNCTION void require_memory(std::uint64_t count, std::uint64_t bytes, const char* what);

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/core/memory_inl.hpp"
#endif
