// The large temporary buffers of one call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <utility>

#include "clfold/runtime/pooled.hpp"
#include "clfold/runtime/pooled_memory.hpp"
#include "clfold/runtime/scratch.hpp"

CLFOLD_BEGIN_WARM

/// On a GPU, allocating takes longer than a pass over the memory. So a device keeps a few buffers
/// between calls, each of at most 1/64 of its own memory, or 16 MB of the host's. The rest
/// come from its pool.
class Workspace {
 public:
  explicit Workspace(Device device)
      : device_(std::move(device)), kept_(DeviceAccess::state(device_).memo, "workspace") {}

  /// Lives as long as the workspace. Its content is unspecified.
  cl_mem take(std::uint64_t bytes) {
    const DeviceInfo& info = device_.info();
    const std::uint64_t most = info.shares_host_memory ? 16U << 20U : info.global_memory / 64;
    if (bytes <= most && taken_ < most_kept)
      return kept_->reserve(device_, taken_++, std::max<std::uint64_t>(bytes, 1));
    return own_.emplace_back(device_, bytes).get();
  }

 private:
  static constexpr std::size_t most_kept = 7;  // Together under an eighth of its memory.

  Device device_;
  Pooled<Scratch> kept_;
  std::size_t taken_ = 0;
  std::list<PooledMemory> own_;
};

CLFOLD_END
