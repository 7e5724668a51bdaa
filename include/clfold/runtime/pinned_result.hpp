// The quickest way to bring a small result back from a GPU.
#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "clfold/runtime/commands.hpp"

namespace clfold::detail {

/// Page-locked host memory that stays mapped. On NVIDIA a kernel writes to it, which saves the 9
/// microseconds of a read; elsewhere a read without an event fills it. For one thread at a time.
class PinnedResult {
 public:
  PinnedResult() = default;
  PinnedResult(const PinnedResult&) = delete;
  PinnedResult& operator=(const PinnedResult&) = delete;
  ~PinnedResult() {
    if (mapped_ == nullptr) return;
    // Nothing can be done about a failure here.
    clEnqueueUnmapMemObject(queue_.get(), memory_.get(), mapped_, 0, nullptr, nullptr);
    clFinish(queue_.get());
  }

  /// A buffer for one launch to write `bytes` to, or null where the driver has no such thing.
  cl_mem for_kernel(const Device& device, std::size_t bytes) {
    return prepare(device, bytes) && takes_writes_ ? memory_.get() : nullptr;
  }

  /// Fills `out` from the start of `memory`. Returns false where `read` must do it instead.
  CLFOLD_NOINLINE bool read(const Device& device, cl_mem memory, std::string& out) {
    if (memory != memory_.get()) {
      if (!prepare(device, out.size())) return false;
      check(clEnqueueReadBuffer(queue_.get(), memory, CL_FALSE, 0, out.size(), mapped_, 0, nullptr,
                                nullptr),
            "clEnqueueReadBuffer");
    }
    finish(queue_.get());
    std::memcpy(out.data(), mapped_, out.size());
    return !out.starts_with(mark);
  }

 private:
  static constexpr std::size_t capacity = 1U << 16U;
  // With no event to ask, a mark that is still there shows that the result may not have arrived.
  static constexpr std::string_view mark = "\x9d\x3b\xe1\x57\xc2\x86\x4f\xa8";

  bool prepare(const Device& device, std::size_t bytes) {
    if (device.info().shares_host_memory || bytes > capacity || bytes < mark.size()) return false;
    if (mapped_ == nullptr) map(device);
    std::memcpy(mapped_, mark.data(), mark.size());
    return true;
  }

  CLFOLD_COLD void map(const Device& device) {
    // Of the extension cl_nv_create_buffer.
    using Create =
        cl_mem(CL_API_CALL*)(cl_context, cl_mem_flags, cl_bitfield, std::size_t, void*, cl_int*);
    constexpr cl_bitfield on_host_and_pinned = 3;
    const auto create_nv = reinterpret_cast<Create>(clGetExtensionFunctionAddressForPlatform(
        device_query<cl_platform_id>(device.id(), CL_DEVICE_PLATFORM), "clCreateBufferNV"));
    cl_int status = CL_SUCCESS;
    memory_ =
        Handle(create_nv == nullptr ? nullptr
                                    : create_nv(device.context(), CL_MEM_READ_WRITE,
                                                on_host_and_pinned, capacity, nullptr, &status));
    takes_writes_ = static_cast<bool>(memory_);
    if (!takes_writes_) {
      memory_ = create_memory(device, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, capacity, nullptr);
    }
    queue_ = Handle<cl_command_queue>::share(device.queue());
    mapped_ = clEnqueueMapBuffer(queue_.get(), memory_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                 0, capacity, 0, nullptr, nullptr, &status);
    check(status, "clEnqueueMapBuffer");
  }

  Handle<cl_command_queue> queue_;
  Handle<cl_mem> memory_;
  void* mapped_ = nullptr;
  bool takes_writes_ = false;
};

}  // namespace clfold::detail
