// Allocates, reads and writes a device's memory, for the layers that may not call OpenCL
// themselves.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "clfold/core/team.hpp"
#include "clfold/runtime/device.hpp"
#include "clfold/runtime/device_state.hpp"
#include "clfold/runtime/enqueuing.hpp"

CLFOLD_BEGIN_WARM

/// The result of `attempt()`, which is tried again with the pool empty if it has none.
template <class Attempt>
auto with_room(const Device& device, std::size_t bytes, bool is_new, const Attempt& attempt) {
  if (bytes > device.info().max_buffer_size) {
    fail<InvalidArgument>({"a buffer of ", bytes, " bytes exceeds the limit of ",
                           device.info().max_buffer_size, " on \"", device.name(), "\""});
  }
  // A driver may learn that memory is short only at its first use, which is too late to free any.
  MemoryPool& pool = *DeviceAccess::state(device).pool;
  if (is_new && pool.footprint() + bytes > device.info().global_memory / 4) pool.free(bytes);
  for (;;) {
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    if (auto memory = attempt(status)) return memory;
    if (pool.free(~std::uint64_t{0}) || DeviceAccess::state(device).tables.free()) continue;
    fail_call(status, cat({"allocating ", bytes, " bytes on \"", device.name(), "\""}).c_str());
  }
}

inline Handle<cl_mem> create_memory(const Device& device, cl_mem_flags flags, std::size_t bytes,
                                    const void* host) {
  return with_room(device, bytes, (flags & CL_MEM_USE_HOST_PTR) == 0, [&](cl_int& status) {
    // OpenCL does not write through the pointer of a copied or read-only buffer.
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
    return Handle(clCreateBuffer(device.context(), flags, bytes, const_cast<void*>(host), &status));
  });
}

inline cl_mem_flags allocation_flags(const Device& device) {
  const cl_mem_flags where = quirks_of(device).allocates_late ? CL_MEM_ALLOC_HOST_PTR : 0;
  return CL_MEM_READ_WRITE | where;
}

inline OwnedMemory allocate(const Device& device, std::size_t bytes) {
  if (DeviceAccess::state(device).uses_host_memory)
    return with_room(device, bytes, true,
                     [&](cl_int& /*status*/) { return Memory::on_host(bytes); });
  return std::make_unique<Memory>(create_memory(device, allocation_flags(device), bytes, nullptr));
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

/// Whether the host may work on this memory itself.
inline bool is_in_reach(const DeviceState& state, const Memory& memory) {
  return memory.bytes() != nullptr && state.uses_host_memory;
}

/// Its bytes, once the commands in the device's queue have done with them. Null if they are out of
/// reach.
inline char* reach(const DeviceState& state, const Memory& memory) {
  if (!is_in_reach(state, memory)) return nullptr;
  Enqueuing::refuse();
  if (memory.known_handle() != nullptr) finish(state.queue.get());
  return memory.bytes();
}

inline char* reach(const Device& device, const Memory& memory) {
  require_own_process();
  return reach(DeviceAccess::state(device), memory);
}

inline cl_mem handle_of(const Device& device, const Memory& memory) {
  return memory.handle(device.context());
}

/// `enqueue(submission)` gives the driver a command of the current call. Returns its event, which
/// is also added to `unconfirmed` if the caller must look at it after its wait.
template <class Enqueue>
cl_event submit(const DeviceState& state, std::vector<Handle<cl_event>>& unconfirmed,
                const Enqueue& enqueue) {
  if (Enqueuing::current != nullptr) return Enqueuing::current->add(enqueue);
  cl_event event = nullptr;
  enqueue(Submission{state.queue.get(), 0, nullptr,
                     state.quirks.waits_tell_failure ? nullptr : &event, true});
  if (event != nullptr) unconfirmed.emplace_back(event);
  return event;
}

/// Waits out whatever is still queued if the scope is left by an exception, so that no command
/// outlives the host memory it uses. The queue may be null.
class DrainOnFailure {
 public:
  explicit DrainOnFailure(cl_command_queue queue) : queue_(queue) {}
  DrainOnFailure(const DrainOnFailure&) = delete;
  DrainOnFailure& operator=(const DrainOnFailure&) = delete;
  ~DrainOnFailure() {
    // The failure under way is the one to report.
    if (queue_ != nullptr && std::uncaught_exceptions() > exceptions_ && !is_forked_child)
      clFinish(queue_);
  }

 private:
  cl_command_queue queue_;
  int exceptions_ = queue_ != nullptr ? std::uncaught_exceptions() : 0;
};

/// Copies `bytes` on the host, or sets them to 0 if `from` is null.
inline void move_bytes(const Device& device, void* to, const void* from, std::size_t bytes) {
  constexpr std::size_t piece_bytes = 64U << 10U;
  constexpr double bytes_a_second = 2e10;
  const TeamPlan plan =
      Team::shared().plan(static_cast<double>(bytes) / bytes_a_second, device.info().compute_units);
  const std::size_t each = plan.members == 1 ? std::max<std::size_t>(bytes, 1) : piece_bytes;
  Team::shared().run(divide_up(bytes, each), plan, [&](std::size_t piece, unsigned /*member*/) {
    const std::size_t at = piece * each;
    const std::size_t size = std::min(each, bytes - at);
    if (from == nullptr) {
      std::memset(static_cast<char*>(to) + at, 0, size);
    } else {
      std::memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, size);
    }
  });
}

inline void write(cl_command_queue queue, cl_mem memory, std::size_t offset, std::size_t bytes,
                  const void* data) {
  require_complete(enqueue_command("clEnqueueWriteBuffer", clEnqueueWriteBuffer, queue, memory,
                                   cl_bool{CL_TRUE}, offset, bytes, data),
                   "writing a buffer");
}

// These three follow the commands in the device's queue, and wait.

inline void read(const Device& device, const Memory& memory, std::size_t offset, std::size_t bytes,
                 void* out) {
  if (const char* from = reach(device, memory)) {
    move_bytes(device, out, from + offset, bytes);
    return;
  }
  read(device.queue(), handle_of(device, memory), offset, bytes, out);
}

inline void write(const Device& device, const Memory& memory, std::size_t offset, std::size_t bytes,
                  const void* data) {
  if (char* to = reach(device, memory)) {
    move_bytes(device, to + offset, data, bytes);
    return;
  }
  write(device.queue(), handle_of(device, memory), offset, bytes, data);
}

inline void copy(const Device& device, const Memory& from, const Memory& to, std::size_t to_offset,
                 std::size_t bytes) {
  if (const char* data = reach(device, from)) {
    write(device, to, to_offset, bytes, data);
    return;
  }
  const Handle event = enqueue_command("clEnqueueCopyBuffer", clEnqueueCopyBuffer, device.queue(),
                                       handle_of(device, from), handle_of(device, to),
                                       std::size_t{0}, to_offset, bytes);
  finish(device.queue());
  confirm(event, "copying a buffer");
}

inline void enqueue_zero(const Submission& at, cl_mem memory, std::size_t bytes) {
  const std::array<std::uint64_t, 1> zeros{};
  const std::size_t pattern = bytes % sizeof zeros == 0 ? sizeof zeros : 1;
  check(clEnqueueFillBuffer(at.queue, memory, zeros.data(), pattern, 0, bytes, at.count,
                            at.wait_list, at.event),
        "clEnqueueFillBuffer");
}

/// Zeroes the first `bytes` before the call's next command. Returns false if that is done already.
inline bool start_zeroing(const Device& device, const Memory& memory, std::size_t bytes,
                          std::vector<Handle<cl_event>>& unconfirmed) {
  if (char* to = Enqueuing::current == nullptr ? reach(device, memory) : nullptr) {
    move_bytes(device, to, nullptr, bytes);
    return false;
  }
  cl_mem handle = handle_of(device, memory);
  submit(DeviceAccess::state(device), unconfirmed,
         [&](const Submission& at) { enqueue_zero(at, handle, bytes); });
  return true;
}

/// The same, and waits.
inline void zero_buffer(const Device& device, const Memory& memory, std::size_t bytes) {
  Enqueuing::refuse();
  std::vector<Handle<cl_event>> events;
  if (start_zeroing(device, memory, bytes, events)) finish(device.queue());
  for (const Handle<cl_event>& event : events) confirm(event, "zeroing a buffer");
}

CLFOLD_END
