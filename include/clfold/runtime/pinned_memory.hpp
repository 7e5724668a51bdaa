// Memory of the host that a GPU's kernels write to, which saves a copy from the device.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>

#include "clfold/runtime/commands.hpp"

CLFOLD_BEGIN_WARM

/// Only NVIDIA has it; see `pinned_in_place` in quirks.hpp. A kernel's stores to it are cheap, but
/// a load or an atomic takes a microsecond.
class PinnedMemory {
 public:
  static constexpr std::size_t most_bytes = 1U << 16U;

  /// At least `bytes` with unspecified content, or null where they cannot be had.
  const Memory* reserve(const Device& device, std::size_t bytes) {
    if (device.info().shares_host_memory || bytes > most_bytes) return nullptr;
    if (size_ < bytes) create(device, std::bit_ceil(std::max(bytes, least_bytes)));
    return memory_.get();
  }

  [[nodiscard]] const Memory* memory() const { return memory_.get(); }
  /// For the host, while no launch has the memory.
  [[nodiscard]] char* bytes() const { return bytes_; }

 private:
  static constexpr std::size_t least_bytes = 512;

  /// For mapping, since any other queue may be busy.
  struct IdleQueue {
    std::mutex mutex;
    Handle<cl_command_queue> queue;
  };

  void create(const Device& device, std::size_t bytes) {
    // Of the extension cl_nv_create_buffer.
    using Create =
        cl_mem(CL_API_CALL*)(cl_context, cl_mem_flags, cl_bitfield, std::size_t, void*, cl_int*);
    constexpr cl_bitfield on_host_and_pinned = 3;
    const auto create_nv = reinterpret_cast<Create>(clGetExtensionFunctionAddressForPlatform(
        device_query<cl_platform_id>(device.id(), CL_DEVICE_PLATFORM), "clCreateBufferNV"));
    *this = {};
    cl_int status = CL_SUCCESS;
    Handle made(create_nv != nullptr ? create_nv(device.context(), CL_MEM_READ_WRITE,
                                                 on_host_and_pinned, bytes, nullptr, &status)
                                     : nullptr);
    if (made) {
      bytes_ = address_of(device, made.get(), bytes);
      memory_ = std::make_unique<Memory>(std::move(made));
    }
    size_ = memory_ ? bytes : most_bytes;
  }

  static char* address_of(const Device& device, cl_mem memory, std::size_t bytes) {
    const auto idle = DeviceAccess::state(device).memo.at<IdleQueue>("idle queue");
    const std::lock_guard lock(idle->mutex);
    if (!idle->queue) idle->queue = create_queue(device.context(), device.id(), 0);
    cl_command_queue queue = idle->queue.get();
    cl_int status = CL_SUCCESS;
    void* mapped = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                                      0, nullptr, nullptr, &status);
    check(status, "clEnqueueMapBuffer");
    check(clEnqueueUnmapMemObject(queue, memory, mapped, 0, nullptr, nullptr),
          "clEnqueueUnmapMemObject");
    finish(queue);
    return static_cast<char*>(mapped);
  }

  OwnedMemory memory_;
  char* bytes_ = nullptr;
  std::size_t size_ = 0;  // That need not be asked for again.
};

CLFOLD_END
