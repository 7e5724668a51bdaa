// Device memory that is kept between calls: on a GPU an allocation takes longer than a small sum.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <vector>

#include "clfold/runtime/fault_flag.hpp"
#include "clfold/runtime/pinned_result.hpp"

CLFOLD_BEGIN_WARM

class Scratch {
 public:
  /// The first slots are a job's own. Copies of the host's arrays take the others.
  static constexpr std::size_t job_slots = 8;

  struct Slot {
    /// Grows to at least `wanted` bytes, and then has unspecified content.
    const Memory* reserve(const Device& device, std::size_t wanted) {
      if (bytes >= wanted) return memory.get();
      // Growing in steps saves allocations, but must not make a large one fail.
      const std::size_t step =
          std::min<std::size_t>(std::bit_ceil(wanted), device.info().max_buffer_size);
      const std::size_t roomy = wanted > (64U << 20U) ? wanted : std::max(step, wanted);
      *this = {};
      *this = {allocate(device, roomy), roomy};
      return memory.get();
    }

    OwnedMemory memory;
    std::size_t bytes = 0;
    std::uint32_t uses = 0;  // Since it was zeroed, for the slots that count them.
  };

  /// The buffer in `slot`, grown to at least `bytes`. Its content is unspecified.
  const Memory* reserve(const Device& device, std::size_t slot, std::size_t bytes) {
    if (slots_.size() <= slot) slots_.resize(slot + 1);
    return slots_[slot].reserve(device, bytes);
  }

  /// Says that a command may have failed. Any thread may call it.
  void spoil() { is_spoiled_ = true; }

  /// Precedes a call's launches.
  void recover() {
    if (!is_spoiled_ || !is_spoiled_.exchange(false)) return;
    zeros.uses = marked.uses = 0;
    faults.is_clear = false;
  }

  PinnedResult pinned;
  FaultFlag faults;
  // The content of these two lasts from call to call; see `Launcher`.
  Slot zeros;
  Slot marked;

 private:
  std::vector<Slot> slots_;
  std::atomic<bool> is_spoiled_ = false;
};

CLFOLD_END
