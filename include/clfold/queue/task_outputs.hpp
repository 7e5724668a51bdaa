// Hands the fault of a task on to the buffers that it writes.
#pragma once

#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/ir/fault.hpp"
#include "clfold/runtime/fault_marks.hpp"
#include "clfold/runtime/raw_buffer.hpp"

CLFOLD_BEGIN_WARM

class TaskOutputs {
 public:
  TaskOutputs() = default;
  explicit TaskOutputs(RawBuffers buffers) : buffers_(std::move(buffers)) {
    std::erase_if(buffers_, [](const RawBuffer& buffer) { return buffer.size == 0; });
  }

  void note_write() const {
    for (const RawBuffer& buffer : buffers_) buffer.marks().note_write();
  }

  /// For a command that may yet meet a fault. `resolve` must follow.
  void set_pending(const std::shared_ptr<PendingWrite>& command, cl_command_queue in_order) const {
    for (const RawBuffer& buffer : buffers_) {
      buffer.marks().set(
          range_of(buffer),
          {.command = command, .identity = command.get(), .in_order_queue = in_order});
    }
  }

  void resolve(const PendingWrite* command, const std::exception_ptr& error) {
    const std::exception_ptr fault = is_fault(error) ? error : nullptr;
    for (const RawBuffer& buffer : std::exchange(buffers_, {}))
      buffer.marks().resolve(range_of(buffer), command, fault);
  }

  /// For any other task. `error` may be null.
  void close(const std::exception_ptr& error) {
    const bool has_fault = is_fault(error);
    for (const RawBuffer& buffer : std::exchange(buffers_, {})) {
      if (has_fault) buffer.marks().set(range_of(buffer), {.fault = error});
    }
  }

 private:
  static ByteRange range_of(const RawBuffer& buffer) {
    return {buffer.offset, buffer.offset + buffer.size};
  }

  static bool is_fault(const std::exception_ptr& error) try {
    if (error) std::rethrow_exception(error);
    return false;
  } catch (const MapFault&) {
    return true;
  } catch (...) {
    return false;
  }

  RawBuffers buffers_;
};

CLFOLD_END
