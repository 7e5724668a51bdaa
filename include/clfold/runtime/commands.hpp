// Checked OpenCL commands on raw handles, for the layers that may not call OpenCL themselves.
#pragma once

#include <cstddef>

#include "clfold/runtime/device.hpp"
#include "clfold/runtime/program.hpp"

namespace clfold::detail {

inline Handle<cl_mem> create_memory(const Device& device, cl_mem_flags flags, std::size_t bytes,
                                    const void* host) {
  if (bytes > device.info().max_buffer_size) {
    fail<InvalidArgument>({"a buffer of ", bytes, " bytes exceeds the limit of ",
                           device.info().max_buffer_size, " on \"", device.name(), "\""});
  }
  cl_int status = CL_SUCCESS;
  // OpenCL does not write through the pointer of a copied or read-only buffer.
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
  Handle memory(clCreateBuffer(device.context(), flags, bytes, const_cast<void*>(host), &status));
  if (status != CL_SUCCESS) {
    fail_call(status, cat({"allocating ", bytes, " bytes on \"", device.name(), "\""}).c_str());
  }
  return memory;
}

/// PoCL otherwise puts off allocating until the first use, and aborts if that fails.
inline cl_mem_flags allocation_flags(const Device& device) {
  const bool on_host = device.is_cpu() && device.info().shares_host_memory;
  return cl_mem_flags{CL_MEM_READ_WRITE} | (on_host ? cl_mem_flags{CL_MEM_ALLOC_HOST_PTR} : 0);
}

inline Handle<cl_mem> allocate(const Device& device, std::size_t bytes) {
  return create_memory(device, allocation_flags(device), bytes, nullptr);
}

/// A copy of host data for kernels to read.
inline Handle<cl_mem> upload(const Device& device, const void* host, std::size_t bytes) {
  return create_memory(device, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, host);
}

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
  require_own_process();
  cl_event event = nullptr;
  const cl_int status =
      clEnqueueWriteBuffer(queue, memory, CL_TRUE, offset, bytes, data, 0, nullptr, &event);
  const Handle<cl_event> owner(event);
  check(status, "clEnqueueWriteBuffer");
  require_complete(owner, "writing a buffer");
}

inline void enqueue_zero(cl_command_queue queue, cl_mem memory, std::size_t offset,
                         std::size_t bytes, cl_event* event = nullptr) {
  const unsigned char zero = 0;
  check(clEnqueueFillBuffer(queue, memory, &zero, 1, offset, bytes, 0, nullptr, event),
        "clEnqueueFillBuffer");
}

/// One kernel object, whose arguments are set in order. For one thread at a time.
class Launcher {
 public:
  Launcher() = default;
  CLFOLD_COLD Launcher(const Device& device, const Program& program, const char* name)
      : kernel_(create("clCreateKernel", clCreateKernel, program->get(), name)) {
    const DeviceInfo& info = device.info();
    group_limit_ = smaller(ask<std::size_t>(device, CL_KERNEL_WORK_GROUP_SIZE),
                           smaller(info.max_group_size, info.max_group_extent[0]));
    const auto own = ask<cl_ulong>(device, CL_KERNEL_LOCAL_MEM_SIZE);
    if (own > info.local_memory) {
      fail<DeviceError>({"the kernel needs ", own, " bytes of local memory, and \"", info.name,
                         "\" has ", info.local_memory});
    }
    // An argument may have to be padded to its alignment.
    local_room_ = info.local_memory - smaller(own + 64, info.local_memory);
  }

  explicit operator bool() const { return static_cast<bool>(kernel_); }
  [[nodiscard]] std::size_t group_limit() const { return group_limit_; }
  /// The local memory that is left for arguments.
  [[nodiscard]] std::uint64_t local_room() const { return local_room_; }

  /// Lowers the group limit until each work-item has this much local memory.
  void leave_room_for(std::size_t item_bytes) {
    group_limit_ =
        static_cast<std::size_t>(smaller(larger(local_room_ / item_bytes, 1), group_limit_));
  }

  /// Starts again at the first argument.
  Launcher& begin() {
    next_ = 0;
    return *this;
  }
  CLFOLD_NOINLINE Launcher& add_bytes(const void* data, std::size_t size) {
    check(clSetKernelArg(kernel_.get(), next_++, size, data), "clSetKernelArg");
    return *this;
  }
  template <class T>
  Launcher& add(const T& value) {
    return add_bytes(static_cast<const void*>(&value),
                     sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be cl_mem.
  }
  Launcher& add_local(std::size_t bytes) {
    if (bytes > local_room_) {
      fail<DeviceError>({"the kernel needs ", bytes,
                         " more bytes of local memory, and the device has ", local_room_, " left"});
    }
    return add_bytes(nullptr, bytes);
  }

  /// Enqueues `groups` groups of `group_size` work-items.
  CLFOLD_NOINLINE void launch(cl_command_queue queue, std::size_t groups, std::size_t group_size) {
    const std::size_t items = groups * group_size;
    cl_event event = nullptr;
    check(clEnqueueNDRangeKernel(queue, kernel_.get(), 1, nullptr, &items, &group_size, 0, nullptr,
                                 &event),
          "clEnqueueNDRangeKernel");
    launches_.push_back(Handle(event));
  }

  /// Throws if a launch has failed. Its output would still hold an earlier call's answer.
  void confirm_launches() {
    for (const Handle<cl_event>& launch : launches_) confirm(launch, "running a kernel");
    forget_launches();
  }
  void forget_launches() {
    while (!launches_.empty()) launches_.pop_back();
  }

 private:
  template <class T>
  [[nodiscard]] T ask(const Device& device, cl_kernel_work_group_info key) const {
    return query<T>("clGetKernelWorkGroupInfo", clGetKernelWorkGroupInfo, kernel_.get(),
                    device.id(), key);
  }

  Handle<cl_kernel> kernel_;
  List<Handle<cl_event>> launches_;
  std::size_t group_limit_ = 1;
  std::uint64_t local_room_ = 0;
  cl_uint next_ = 0;
};

}  // namespace clfold::detail
