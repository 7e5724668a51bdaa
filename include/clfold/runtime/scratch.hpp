// Device memory that is kept between calls: on a GPU an allocation takes longer than a small sum.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "clfold/runtime/fault_flag.hpp"
#include "clfold/runtime/pinned_result.hpp"

CLFOLD_BEGIN_WARM

class Scratch {
 public:
  /// The first slots are a job's own. Copies of the host's arrays take the others.
  static constexpr std::size_t job_slots = 8;

  /// The buffer in `slot`, grown to at least `bytes`. Its content is unspecified.
  const Memory* reserve(const Device& device, std::size_t slot, std::size_t bytes) {
    if (slots_.size() <= slot) slots_.resize(slot + 1);
    Slot& own = slots_[slot];
    if (own.bytes < bytes) {
      // Growing in steps saves allocations, but must not make a large one fail.
      const std::size_t roomy =
          bytes > (64U << 20U)
              ? bytes
              : std::max(std::min<std::size_t>(std::bit_ceil(bytes), device.info().max_buffer_size),
                         bytes);
      own = {};
      own = {allocate(device, roomy), roomy};
    }
    return own.memory.get();
  }

  PinnedResult pinned;
  FaultFlag faults;

 private:
  struct Slot {
    OwnedMemory memory;
    std::size_t bytes = 0;
  };

  std::vector<Slot> slots_;
};

CLFOLD_END
