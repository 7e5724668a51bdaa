// Gives launches their fault flag, and looks at it when they have run.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "clfold/core/order.hpp"
#include "clfold/jobs/fault_copy.hpp"
#include "clfold/runtime/enqueued_call.hpp"
#include "clfold/runtime/kernel_call.hpp"

CLFOLD_BEGIN_WARM

/// The elements among which the words that a launch of `part` has left put a fault.
inline Part suspects(Part part, FaultWords fault) {
  // The tile may start anywhere in its row, and the launch anywhere in the source's.
  const std::uint64_t first = (part.first / row_size + fault.row()) * row_size;
  return {first, std::min(3 * row_size, part.end() - first)};
}

/// For the launches of one piece. A job may launch a kernel again without binding it anew.
class FaultWatch {
 public:
  FaultWatch(const Device& device, Scratch& scratch) : device_(device), scratch_(scratch) {}

  /// Precedes each piece.
  void forget() { memory_ = alarm_ = nullptr; }

  /// Adds the arguments for `report_fault`.
  void bind(KernelCall& call, Dialect dialect, std::vector<Handle<cl_event>>& unconfirmed) {
    FaultFlag& flag = scratch_.faults;
    if (memory_ == nullptr) {
      memory_ = flag.memory(device_);
      EnqueuedCall* later = EnqueuedCall::at_hand();
      if (dialect == Dialect::ptx)
        alarm_ = later != nullptr ? own_alarm(*later) : flag.arm(device_);
      const bool is_read = later == nullptr || alarm_ == nullptr;
      if (!flag.is_clear && is_read)
        start_zeroing(device_, *memory_, FaultWords::bytes, unconfirmed);
    }
    flag.is_clear = false;
    call.add(memory_);
    if (dialect == Dialect::ptx) call.add(flag.alarm(device_, alarm_));
  }

  /// Whether `collect` reads from the device, and so waits for the launches.
  [[nodiscard]] bool needs_read() const { return memory_ != nullptr && alarm_ == nullptr; }

  [[nodiscard]] FaultWords collect() const {
    if (memory_ == nullptr) return {};
    scratch_.faults.is_clear = false;  // Until the launches have been confirmed.
    return scratch_.faults.collect(device_, scratch_.pinned, alarm_ != nullptr);
  }

  /// The launches are known to have run, and to have found nothing.
  void note_clear() const { scratch_.faults.is_clear |= memory_ != nullptr; }

  /// In place of `collect`, for a call that is enqueued. The job will be gone by then.
  void look_later(const Computation& job, Part part, MapCopy::Thrower thrower) const {
    if (memory_ == nullptr) return;
    const auto look = [copy = std::make_shared<MapCopy>(job), device = device_, part,
                       thrower](const std::string& bytes) {
      const FaultWords fault(bytes.data());
      if (fault.is_raised()) copy->explain(thrower, device, suspects(part, fault), fault.layer());
    };
    EnqueuedCall::at_hand()->fetch(alarm_ != nullptr ? *alarm_ : *memory_, FaultWords::bytes, look);
  }

 private:
  static const Memory* own_alarm(EnqueuedCall& call) {
    const PinnedMemory* pinned = call.pinned(FaultWords::bytes);
    if (pinned == nullptr) return nullptr;
    std::memset(pinned->bytes(), 0, FaultWords::bytes);
    return pinned->memory();
  }

  const Device& device_;
  Scratch& scratch_;
  const Memory* memory_ = nullptr;  // Null until a launch has it.
  const Memory* alarm_ = nullptr;   // Null unless it is pinned.
};

CLFOLD_END
