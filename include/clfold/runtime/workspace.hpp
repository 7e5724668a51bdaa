// The large temporary buffers of one call.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/runtime/raw_buffer.hpp"

CLFOLD_BEGIN_WARM

/// They come from the device's pool, since allocating can take longer than a pass over the memory.
class Workspace {
 public:
  explicit Workspace(Device device) : device_(std::move(device)) {}

  /// Its content is unspecified.
  RawBuffer buffer(std::uint64_t bytes) {
    // With few sizes, a later call is likely to find its own in the pool.
    const std::uint64_t step = std::max<std::uint64_t>(std::bit_floor(bytes) / 8, 1);
    const std::uint64_t roomy = divide_up(std::max<std::uint64_t>(bytes, 1), step) * step;
    RawBuffer made(device_, std::max(std::min(roomy, device_.info().max_buffer_size), bytes), 1);
    made.size = bytes;
    return own_.emplace_back(std::move(made));
  }

  /// The same, for as long as the workspace lives.
  const Memory* take(std::uint64_t bytes) { return buffer(bytes).get(); }

  /// The buffer that it has given for this memory, or null.
  [[nodiscard]] const RawBuffer* find(const Memory* memory) const {
    for (const RawBuffer& buffer : own_) {
      if (buffer.get() == memory) return &buffer;
    }
    return nullptr;
  }

 private:
  Device device_;
  std::vector<RawBuffer> own_;
};

CLFOLD_END
