// Keeps the memory of buffers that are gone for later ones of the same size. New memory costs a GPU
// more than a pass over it, and a CPU a fault for each page.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "clfold/runtime/memory.hpp"

CLFOLD_BEGIN_WARM

class MemoryPool {
 public:
  /// Memory of just this size, or none.
  OwnedMemory take(std::uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    in_use_ += bytes;
    for (std::size_t i = idle_.size(); i-- > 0;) {
      if (idle_[i].bytes == bytes) return remove(i);
    }
    return {};
  }

  /// Follows `take`, when that memory or what stood in for it is no longer used. The oldest makes
  /// room, so that the pool stays within `limit`.
  void give_back(OwnedMemory memory, std::uint64_t bytes, std::uint64_t limit) {
    const std::lock_guard lock(mutex_);
    in_use_ -= bytes;
    if (!memory || bytes > limit) return;
    while (idle_bytes_ + bytes > limit || idle_.size() == most_idle) remove(0);
    idle_.push_back({std::move(memory), bytes});
    idle_bytes_ += bytes;
  }

  /// Frees at least `bytes`, or all. Returns whether there was anything.
  bool free(std::uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    const std::uint64_t before = idle_bytes_;
    while (!idle_.empty() && before - idle_bytes_ < bytes) remove(0);
    return before != 0;
  }

  /// The bytes of all buffers, in use or kept.
  [[nodiscard]] std::uint64_t footprint() {
    const std::lock_guard lock(mutex_);
    return in_use_ + idle_bytes_;
  }

 private:
  static constexpr std::size_t most_idle = 16;  // Keeps the search in `take` short.

  struct Idle {
    OwnedMemory memory;
    std::uint64_t bytes = 0;
  };

  OwnedMemory remove(std::size_t at) {
    Idle removed = std::move(idle_[at]);
    idle_.erase(idle_.begin() + static_cast<std::ptrdiff_t>(at));
    idle_bytes_ -= removed.bytes;
    return std::move(removed.memory);
  }

  std::mutex mutex_;
  std::vector<Idle> idle_;  // From the oldest on.
  std::uint64_t idle_bytes_ = 0;
  std::uint64_t in_use_ = 0;
};

CLFOLD_END
