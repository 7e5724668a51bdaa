// The quickest way to bring a small result back from a GPU.
#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "clfold/runtime/commands.hpp"

CLFOLD_BEGIN_WARM

/// Page-locked host memory. On NVIDIA a kernel writes to it, which saves a copy from the device;
/// elsewhere a read without an event fills it. For one thread at a time.
class PinnedResult {
 public:
  PinnedResult() = default;
  PinnedResult(const PinnedResult&) = delete;
  PinnedResult& operator=(const PinnedResult&) = delete;
  ~PinnedResult() {
    if (!queue_ || is_forked_child) return;
    // Nothing can be done about a failure here.
    if (mapped_ != nullptr) unmap(mapped_memory_.get(), mapped_);
    clFinish(queue_.get());
  }

  /// A buffer for one launch to write `bytes` to, or null where the driver has no such thing.
  const Memory* for_kernel(const Device& device, std::size_t bytes) {
    if (!is_worthwhile(device, bytes)) return nullptr;
    if (!asked_for_direct_) create_direct(device);
    return direct_.get();
  }

  /// Fills `out` from the start of `memory`.
  void read(const Device& device, const Memory& memory, std::string& out) {
    if (!is_worthwhile(device, out.size()) || !read_pinned(device, memory, out))
      detail::read(device, memory, 0, out.size(), out.data());
  }

 private:
  static constexpr std::size_t capacity = 1U << 16U;
  // With no event to ask, a mark that is still there shows that the result may not have arrived.
  static constexpr std::string_view mark = "\x9d\x3b\xe1\x57\xc2\x86\x4f\xa8";

  /// Returns false if the result may not have arrived.
  bool read_pinned(const Device& device, const Memory& from, std::string& out) {
    cl_mem memory = handle_of(device, from);
    if (!queue_) queue_ = Handle<cl_command_queue>::share(device.queue());
    if (&from == direct_.get()) {
      // A kernel may not write to a buffer while it is mapped, so it is mapped for this moment.
      void* result = map(memory, CL_MAP_READ, out.size());
      std::memcpy(out.data(), result, out.size());
      const cl_int status = unmap(memory, result);
      if (status != CL_SUCCESS) direct_ = {};
      check(status, "clEnqueueUnmapMemObject");
      return true;
    }
    if (mapped_ == nullptr) {
      mapped_memory_ =
          create_memory(device, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, capacity, nullptr);
      mapped_ = map(mapped_memory_.get(), CL_MAP_READ | CL_MAP_WRITE, capacity);
    }
    std::memcpy(mapped_, mark.data(), mark.size());
    check(clEnqueueReadBuffer(queue_.get(), memory, CL_FALSE, 0, out.size(), mapped_, 0, nullptr,
                              nullptr),
          "clEnqueueReadBuffer");
    finish(queue_.get());
    std::memcpy(out.data(), mapped_, out.size());
    return !out.starts_with(mark);
  }

  static bool is_worthwhile(const Device& device, std::size_t bytes) {
    return !device.info().shares_host_memory && bytes <= capacity && bytes >= mark.size();
  }

  void* map(cl_mem memory, cl_map_flags flags, std::size_t bytes) const {
    cl_int status = CL_SUCCESS;
    void* mapped = clEnqueueMapBuffer(queue_.get(), memory, CL_TRUE, flags, 0, bytes, 0, nullptr,
                                      nullptr, &status);
    check(status, "clEnqueueMapBuffer");
    return mapped;
  }

  cl_int unmap(cl_mem memory, void* mapped) const {
    return clEnqueueUnmapMemObject(queue_.get(), memory, mapped, 0, nullptr, nullptr);
  }

  void create_direct(const Device& device) {
    // Of the extension cl_nv_create_buffer.
    using Create =
        cl_mem(CL_API_CALL*)(cl_context, cl_mem_flags, cl_bitfield, std::size_t, void*, cl_int*);
    constexpr cl_bitfield on_host_and_pinned = 3;
    const auto create_nv = reinterpret_cast<Create>(clGetExtensionFunctionAddressForPlatform(
        device_query<cl_platform_id>(device.id(), CL_DEVICE_PLATFORM), "clCreateBufferNV"));
    asked_for_direct_ = true;
    if (create_nv == nullptr) return;
    cl_int status = CL_SUCCESS;
    Handle made(create_nv(device.context(), CL_MEM_READ_WRITE, on_host_and_pinned, capacity,
                          nullptr, &status));
    if (made) direct_ = std::make_unique<Memory>(std::move(made));
  }

  Handle<cl_command_queue> queue_;
  OwnedMemory direct_;  // What kernels write to.
  bool asked_for_direct_ = false;
  Handle<cl_mem> mapped_memory_;  // Stays mapped, and no command is given it.
  void* mapped_ = nullptr;
};

CLFOLD_END
