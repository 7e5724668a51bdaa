// The quickest way to bring a small result back from a GPU.
#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "clfold/runtime/pinned_memory.hpp"

CLFOLD_BEGIN_WARM

/// Page-locked host memory. On NVIDIA a kernel writes to it; elsewhere a read without an event
/// fills it. For one thread at a time.
class PinnedResult {
 public:
  PinnedResult() = default;
  PinnedResult(const PinnedResult&) = delete;
  PinnedResult& operator=(const PinnedResult&) = delete;
  ~PinnedResult() {
    if (mapped_ == nullptr || is_forked_child) return;
    // Nothing can be done about a failure here.
    clEnqueueUnmapMemObject(queue_.get(), mapped_memory_.get(), mapped_, 0, nullptr, nullptr);
    clFinish(queue_.get());
  }

  /// Waits for the device's queue, and fills `out` from the start of `memory`.
  void read(const Device& device, const Memory& memory, std::string& out) {
    if (&memory == written.memory()) {
      finish(device.queue());
      std::memcpy(out.data(), written.bytes(), out.size());
    } else if (!is_worthwhile(device, out.size()) || !read_mapped(device, memory, out)) {
      detail::read(device, memory, 0, out.size(), out.data());
    }
  }

  PinnedMemory written;  // By kernels.

 private:
  static constexpr std::size_t capacity = PinnedMemory::most_bytes;
  // With no event to ask, a mark that is still there shows that the result may not have arrived.
  static constexpr std::string_view mark = "\x9d\x3b\xe1\x57\xc2\x86\x4f\xa8";

  static bool is_worthwhile(const Device& device, std::size_t bytes) {
    return !device.info().shares_host_memory && bytes <= capacity && bytes >= mark.size();
  }

  /// Returns false if the result may not have arrived.
  bool read_mapped(const Device& device, const Memory& from, std::string& out) {
    if (mapped_ == nullptr) map(device);
    std::memcpy(mapped_, mark.data(), mark.size());
    check(clEnqueueReadBuffer(queue_.get(), handle_of(device, from), CL_FALSE, 0, out.size(),
                              mapped_, 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
    finish(queue_.get());
    std::memcpy(out.data(), mapped_, out.size());
    return !out.starts_with(mark);
  }

  void map(const Device& device) {
    queue_ = Handle<cl_command_queue>::share(device.queue());
    mapped_memory_ =
        create_memory(device, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, capacity, nullptr);
    cl_int status = CL_SUCCESS;
    void* mapped =
        clEnqueueMapBuffer(queue_.get(), mapped_memory_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                           0, capacity, 0, nullptr, nullptr, &status);
    check(status, "clEnqueueMapBuffer");
    mapped_ = mapped;
  }

  Handle<cl_command_queue> queue_;
  Handle<cl_mem> mapped_memory_;  // Stays mapped, and no command is given it.
  void* mapped_ = nullptr;
};

CLFOLD_END
