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
  PooledMemory(const Device& device, std::size_t bytes)
      : PooledMemory(DeviceAccess::state(device).pool, bytes) {
    limit_ = std::min(device.info().global_memory / 8, std::uint64_t{8} << 30U);
    if (!memory_) memory_ = allocate(device, bytes);
  }
  /// Holds memory that is not the pool's.
  explicit PooledMemory(Handle<cl_mem> memory) : memory_(std::move(memory)) {}
  PooledMemory(const PooledMemory&) = delete;
  PooledMemory& operator=(const PooledMemory&) = delete;
  ~PooledMemory() {
    if (pool_ && !is_forked_child)
      pool_->give_back(std::move(memory_), bytes_, is_exposed_ ? 0 : limit_);
  }

  [[nodiscard]] cl_mem get() const { return memory_.get(); }
  [[nodiscard]] cl_mem expose() const {
    is_exposed_ = true;
    return get();
  }

 private:
  PooledMemory(std::shared_ptr<MemoryPool> pool, std::size_t bytes)
      : pool_(std::move(pool)), bytes_(bytes) {
    require_own_process();
    memory_ = pool_->take(bytes);
  }

  std::shared_ptr<MemoryPool> pool_;
  std::size_t bytes_ = 0;
  std::uint64_t limit_ = 0;
  Handle<cl_mem> memory_;
  mutable std::atomic<bool> is_exposed_ = false;
};

CLFOLD_END
