// Device memory that is kept between calls: on a GPU an allocation takes longer than a small sum.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "clfold/runtime/fault_flag.hpp"
#include "clfold/runtime/pinned_result.hpp"

CLFOLD_BEGIN_WARM

class Scratch {
 public:
  static constexpr std::size_t slots = 56;

  /// The buffer in `slot`, grown to at least `bytes`. Its content is unspecified.
  const Memory* reserve(const Device& device, std::size_t slot, std::size_t bytes) {
    if (bytes_[slot] < bytes) {
      // Growing in steps saves allocations, but must not make a large one fail.
      const std::size_t roomy =
          bytes > (64U << 20U)
              ? bytes
              : std::max(std::min<std::size_t>(std::bit_ceil(bytes), device.info().max_buffer_size),
                         bytes);
      bytes_[slot] = 0;
      memory_[slot] = {};
      memory_[slot] = allocate(device, roomy);
      bytes_[slot] = roomy;
    }
    return memory_[slot].get();
  }

  PinnedResult pinned;
  FaultFlag faults;

 private:
  std::array<OwnedMemory, slots> memory_;
  std::array<std::size_t, slots> bytes_{};
};

CLFOLD_END
