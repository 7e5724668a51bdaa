// The memory behind a buffer.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "clfold/runtime/commands.hpp"

CLFOLD_BEGIN_WARM

/// Memory that comes from the device's pool and goes back there. The library's calls have finished
/// with it by then, but once others have had its handle, they may not have.
class PooledMemory {
 public:
  PooledMemory(Device device, std::size_t bytes) : PooledMemory(std::move(device), OwnedMemory()) {
    require_own_process();
    memory_ = pool().take(bytes);
    bytes_ = bytes;
    if (!memory_) memory_ = allocate(device_, bytes);
  }
  /// Holds memory that is not the pool's.
  PooledMemory(Device device, OwnedMemory memory)
      : device_(std::move(device)), memory_(std::move(memory)) {}
  PooledMemory(const PooledMemory&) = delete;
  PooledMemory& operator=(const PooledMemory&) = delete;
  ~PooledMemory() {
    if (bytes_ == 0 || is_forked_child) return;
    if (memory_) memory_->marks().clear({0, bytes_});
    const std::uint64_t limit = std::min(device_.info().global_memory / 8, std::uint64_t{8} << 30U);
    pool().give_back(std::move(memory_), bytes_, is_exposed_ ? 0 : limit);
  }

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] const Memory* get() const { return memory_.get(); }
  [[nodiscard]] cl_mem expose() const {
    is_exposed_ = true;
    return handle_of(device_, *memory_);
  }

 private:
  [[nodiscard]] MemoryPool& pool() const { return *DeviceAccess::state(device_).pool; }

  Device device_;
  OwnedMemory memory_;
  std::size_t bytes_ = 0;  // That it has taken from the pool.
  mutable std::atomic<bool> is_exposed_ = false;
};

CLFOLD_END
