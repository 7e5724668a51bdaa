// Moves large host arrays to and from a device that has memory of its own.
//
// A driver copies pageable memory on one thread, through page-locked memory of its own. Several
// threads with their own can fill the bus.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <system_error>
#include <thread>

#include "clfold/runtime/commands.hpp"
#include "clfold/runtime/pooled.hpp"

CLFOLD_BEGIN_WARM

/// For one call at a time.
class PinnedStage {
 public:
  static constexpr std::size_t chunk = 1U << 20U;
  static constexpr std::size_t capacity = 32 * chunk;

  PinnedStage() = default;
  PinnedStage(const PinnedStage&) = delete;
  PinnedStage& operator=(const PinnedStage&) = delete;
  ~PinnedStage() {
    if (host_ == nullptr || is_forked_child) return;
    // Nothing can be done about a failure here.
    clEnqueueUnmapMemObject(copy_queue_.get(), memory_.get(), host_, 0, nullptr, nullptr);
    clFinish(copy_queue_.get());
  }

  /// Up to `capacity` bytes. Each chunk leaves as soon as it has been copied.
  void write(const Device& device, cl_mem to, std::size_t offset, std::size_t bytes,
             const char* from, bool beside) {
    if (host_ == nullptr) open(device);
    cl_command_queue queue = beside ? copy_queue_.get() : device.queue();
    const auto chunks = static_cast<std::size_t>(divide_up(bytes, chunk));
    std::array<Handle<cl_event>, capacity / chunk> events;
    std::atomic<std::size_t> next = 0;
    std::atomic<cl_int> failure = CL_SUCCESS;
    const auto work = [&] {
      for (std::size_t i = next++; i < chunks; i = next++) {
        const std::size_t size = std::min(chunk, bytes - i * chunk);
        std::memcpy(host_ + i * chunk, from + i * chunk, size);
        cl_event event = nullptr;
        const cl_int status = clEnqueueWriteBuffer(queue, to, CL_FALSE, offset + i * chunk, size,
                                                   host_ + i * chunk, 0, nullptr, &event);
        events[i] = Handle(event);
        if (status != CL_SUCCESS) failure = status;
        clFlush(queue);  // A failure shows in the event.
      }
    };
    static const std::size_t cores = std::thread::hardware_concurrency();
    std::array<std::thread, 5> helpers;
    try {
      for (std::size_t i = 0; i < helpers.size() && i + 1 < std::min(cores / 2, chunks / 2); ++i)
        helpers[i] = std::thread(work);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
    }
    work();
    for (std::thread& helper : helpers) {
      if (helper.joinable()) helper.join();
    }
    finish(queue);
    check(failure, "clEnqueueWriteBuffer");
    for (std::size_t i = 0; i < chunks; ++i) confirm(events[i], "writing a buffer");
  }

  /// Up to `capacity` bytes. Reading them in chunks, each on a thread, is slower.
  void read(const Device& device, cl_mem from, std::size_t offset, std::size_t bytes, char* to) {
    if (host_ == nullptr) open(device);
    detail::read(device.queue(), from, offset, bytes, host_);
    move_bytes(device, to, host_, bytes);
  }

 private:
  void open(const Device& device) {
    copy_queue_ = create_queue(device.context(), device.id(), 0);
    memory_ = create_memory(device, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, capacity, nullptr);
    cl_int status = CL_SUCCESS;
    host_ = static_cast<char*>(clEnqueueMapBuffer(copy_queue_.get(), memory_.get(), CL_TRUE,
                                                  CL_MAP_WRITE, 0, capacity, 0, nullptr, nullptr,
                                                  &status));
    check(status, "clEnqueueMapBuffer");
  }

  Handle<cl_command_queue> copy_queue_;
  Handle<cl_mem> memory_;  // Stays mapped, and no command is given it.
  char* host_ = nullptr;
};

inline bool gains_from_stage(const DeviceInfo& info, std::size_t bytes) {
  return !info.shares_host_memory && bytes >= 3 * PinnedStage::chunk &&
         info.max_buffer_size >= PinnedStage::capacity;
}

/// Calls `move(stage, done, count)` for each part of `bytes` that fills a stage.
template <class Move>
void through_stage(const Device& device, std::size_t bytes, const Move& move) {
  require_own_process();
  const Pooled<PinnedStage> stage(DeviceAccess::state(device).memo, "stage");
  for (std::size_t done = 0; done < bytes; done += PinnedStage::capacity)
    move(*stage, done, std::min(PinnedStage::capacity, bytes - done));
}

/// As `read`.
inline void read_staged(const Device& device, const Memory& memory, std::size_t offset,
                        std::size_t bytes, void* out) {
  if (!gains_from_stage(device.info(), bytes)) {
    read(device, memory, offset, bytes, out);
    return;
  }
  through_stage(device, bytes, [&](PinnedStage& stage, std::size_t done, std::size_t count) {
    stage.read(device, handle_of(device, memory), offset + done, count,
               static_cast<char*>(out) + done);
  });
}

/// As `write`, and after the commands of the device's queue unless it is to go `beside` them.
inline void write_staged(const Device& device, const Memory& memory, std::size_t offset,
                         std::size_t bytes, const void* data, bool beside = false) {
  if (!gains_from_stage(device.info(), bytes)) {
    write(device, memory, offset, bytes, data);
    return;
  }
  through_stage(device, bytes, [&](PinnedStage& stage, std::size_t done, std::size_t count) {
    stage.write(device, handle_of(device, memory), offset + done, count,
                static_cast<const char*>(data) + done, beside);
  });
}

CLFOLD_END
