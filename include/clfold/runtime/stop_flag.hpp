// A word that the host can set while a kernel watches it.
#pragma once

#include <atomic>

#include "clfold/runtime/commands.hpp"

CLFOLD_BEGIN_WARM

/// OpenCL 1.2 does not promise that a running kernel sees a write. One that misses it runs to its
/// end, and the result of a launch whose flag was raised is never used.
class StopFlag {
 public:
  void lower() {
    const cl_uint zero = 0;
    if (word_ != 0 && queue_) write(queue_.get(), memory_->known_handle(), 0, sizeof zero, &zero);
    word_ = zero;
  }

  /// For launches. It must be lowered, and no other thread may use it meanwhile.
  const Memory* memory(const Device& device) {
    // A CPU device has no core to spare for a second queue's command.
    if (!memory_ && device.is_cpu()) memory_ = std::make_unique<Memory>(&word_, sizeof word_);
    if (!memory_) {
      Handle<cl_command_queue> queue = create_queue(device.context(), device.id(), 0);
      memory_ = std::make_unique<Memory>(upload(device, &word_, sizeof word_));
      queue_ = std::move(queue);
    }
    return memory_.get();
  }

  /// Does not wait. If the driver fails here, the launch only takes longer.
  void raise() noexcept {
    if (word_.exchange(1) != 0 || !queue_) return;
    static constexpr cl_uint one = 1;
    clEnqueueWriteBuffer(queue_.get(), memory_->known_handle(), CL_FALSE, 0, sizeof one, &one, 0,
                         nullptr, nullptr);
    clFlush(queue_.get());
  }

 private:
  alignas(128) std::atomic<cl_uint> word_ = 0;  // Drivers copy what is less aligned.
  Handle<cl_command_queue> queue_;
  OwnedMemory memory_;
};

CLFOLD_END
