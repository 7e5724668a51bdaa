// Checked OpenCL commands on raw handles, for the layers that may not call OpenCL themselves.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "clfold/runtime/device.hpp"
#include "clfold/runtime/device_state.hpp"

CLFOLD_BEGIN_WARM

inline Handle<cl_mem> create_memory(const Device& device, cl_mem_flags flags, std::size_t bytes,
                                    const void* host) {
  if (bytes > device.info().max_buffer_size) {
    fail<InvalidArgument>({"a buffer of ", bytes, " bytes exceeds the limit of ",
                           device.info().max_buffer_size, " on \"", device.name(), "\""});
  }
  // A driver may learn that memory is short only at its first use, which is too late to free any.
  MemoryPool& pool = *DeviceAccess::state(device).pool;
  const bool is_new = (flags & CL_MEM_USE_HOST_PTR) == 0;
  if (is_new && pool.footprint() + bytes > device.info().global_memory / 4) pool.free(bytes);
  for (;;) {
    cl_int status = CL_SUCCESS;
    // OpenCL does not write through the pointer of a copied or read-only buffer.
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
    Handle memory(clCreateBuffer(device.context(), flags, bytes, const_cast<void*>(host), &status));
    if (status == CL_SUCCESS) return memory;
    if (pool.free(~std::uint64_t{0})) continue;
    fail_call(status, cat({"allocating ", bytes, " bytes on \"", device.name(), "\""}).c_str());
  }
}

inline cl_mem_flags allocation_flags(const Device& device) {
  const cl_mem_flags where = quirks_of(device).allocates_late ? CL_MEM_ALLOC_HOST_PTR : 0;
  return CL_MEM_READ_WRITE | where;
}

inline Handle<cl_mem> allocate(const Device& device, std::size_t bytes) {
  return create_memory(device, allocation_flags(device), bytes, nullptr);
}

/// A copy of host data for kernels to read.
inline Handle<cl_mem> upload(const Device& device, const void* host, std::size_t bytes) {
  return create_memory(device, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, host);
}

inline void flush(cl_command_queue queue) { check(clFlush(queue), "clFlush"); }

inline void finish(cl_command_queue queue) {
  require_own_process();
  check(clFinish(queue), "clFinish");
}

/// Waits out whatever is still queued if the scope is left by an exception, so that no command
/// outlives the host memory it uses.
class DrainOnFailure {
 public:
  explicit DrainOnFailure(cl_command_queue queue) : queue_(queue) {}
  DrainOnFailure(const DrainOnFailure&) = delete;
  DrainOnFailure& operator=(const DrainOnFailure&) = delete;
  ~DrainOnFailure() {
    // The failure under way is the one to report.
    if (std::uncaught_exceptions() > exceptions_ && !is_forked_child) clFinish(queue_);
  }

 private:
  cl_command_queue queue_;
  int exceptions_ = std::uncaught_exceptions();
};

inline void write(cl_command_queue queue, cl_mem memory, std::size_t offset, std::size_t bytes,
                  const void* data) {
  require_complete(enqueue_command("clEnqueueWriteBuffer", clEnqueueWriteBuffer, queue, memory,
                                   cl_bool{CL_TRUE}, offset, bytes, data),
                   "writing a buffer");
}

/// Copies between buffers, and waits.
inline void copy(cl_command_queue queue, cl_mem from, cl_mem to, std::size_t to_offset,
                 std::size_t bytes) {
  const Handle event = enqueue_command("clEnqueueCopyBuffer", clEnqueueCopyBuffer, queue, from, to,
                                       std::size_t{0}, to_offset, bytes);
  finish(queue);
  confirm(event, "copying a buffer");
}

inline void enqueue_zero(cl_command_queue queue, cl_mem memory, std::size_t offset,
                         std::size_t bytes, cl_event* event = nullptr) {
  const std::array<std::uint64_t, 1> zeros{};
  const std::size_t pattern = (offset | bytes) % sizeof zeros == 0 ? sizeof zeros : 1;
  check(clEnqueueFillBuffer(queue, memory, zeros.data(), pattern, offset, bytes, 0, nullptr, event),
        "clEnqueueFillBuffer");
}

/// Zeroes the first `bytes`, and waits.
inline void zero_buffer(cl_command_queue queue, cl_mem memory, std::size_t bytes) {
  cl_event event = nullptr;
  enqueue_zero(queue, memory, 0, bytes, &event);
  const Handle owner(event);
  finish(queue);
  confirm(owner, "zeroing a buffer");
}

CLFOLD_END
