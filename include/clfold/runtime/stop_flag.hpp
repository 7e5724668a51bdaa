// A word that the host can set while a kernel watches it.
#pragma once

#include <atomic>

#include "clfold/runtime/commands.hpp"

CLFOLD_BEGIN_WARM

/// OpenCL 1.2 does not promise that a running kernel sees a write. One that misses it runs to its
/// end, and the result of a launch whose flag was raised is never used.
class StopFlag {
 public:
  /// The lowered flag, for the next launch.
  cl_mem lowered(const Device& device) {
    if (!memory_) {
      // A CPU device has no core to spare for a second queue's command.
      if (!device.is_cpu()) queue_ = create_queue(device.context(), device.id(), 0);
      memory_ = queue_ ? upload(device, &word_, sizeof word_)
                       : create_memory(device, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, sizeof word_,
                                       &word_);
    }
    if (word_ != 0) {
      const cl_uint zero = 0;
      if (queue_) write(queue_.get(), memory_.get(), 0, sizeof zero, &zero);
      word_ = 0;
    }
    return memory_.get();
  }

  /// Does not wait. If the driver fails here, the launch only takes longer.
  void raise() noexcept {
    if (word_.exchange(1) != 0 || !queue_) return;
    static constexpr cl_uint one = 1;
    clEnqueueWriteBuffer(queue_.get(), memory_.get(), CL_FALSE, 0, sizeof one, &one, 0, nullptr,
                         nullptr);
    clFlush(queue_.get());
  }

 private:
  alignas(128) std::atomic<cl_uint> word_ = 0;  // Drivers copy what is less aligned.
  Handle<cl_command_queue> queue_;
  Handle<cl_mem> memory_;
};

CLFOLD_END
