// The words in which a kernel says that an element is at fault.
#pragma once

#include <array>
#include <cstdint>

#include "clfold/runtime/commands.hpp"

namespace clfold::detail {

/// It needs clearing only after a fault, or a launch whose end was not seen.
class FaultFlag {
 public:
  /// For the next launch.
  cl_mem memory(const Device& device) {
    if (!memory_) {
      words_ = {};
      memory_ = create_memory(device, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof words_,
                              words_.data());
    }
    is_in_use_ = true;
    return memory_.get();
  }

  /// Drops what launches may have left that an exception or a stop kept from being read.
  void forget() {
    if (std::exchange(is_in_use_, false) || is_raised()) memory_ = {};
    words_ = {};
  }

  /// Follows the launches. The words are there once the queue has finished and the event is
  /// checked.
  [[nodiscard]] Handle<cl_event> enqueue_read(cl_command_queue queue) {
    cl_event event = nullptr;
    check(clEnqueueReadBuffer(queue, memory_.get(), CL_FALSE, 0, sizeof words_, words_.data(), 0,
                              nullptr, &event),
          "clEnqueueReadBuffer");
    return Handle(event);
  }

  void note_read() { is_in_use_ = false; }

  [[nodiscard]] bool exists() const { return static_cast<bool>(memory_); }
  [[nodiscard]] bool is_raised() const { return words_[0] != 0; }

  /// The first row of the launch with a fault, and a layer of the grid that has one.
  [[nodiscard]] std::uint64_t row() const { return ~words_[0]; }
  [[nodiscard]] std::uint64_t layer() const { return words_[1]; }

 private:
  Handle<cl_mem> memory_;
  std::array<cl_uint, 2> words_{};
  bool is_in_use_ = false;
};

}  // namespace clfold::detail
