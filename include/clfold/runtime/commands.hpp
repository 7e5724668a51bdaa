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
  // OpenCL does not write through the pointer of a copied or read-only buffer.
  return create("clCreateBuffer", clCreateBuffer, device.context(), flags, bytes,
                const_cast<void*>(host));  // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

inline Handle<cl_mem> allocate(const Device& device, std::size_t bytes) {
  return create_memory(device, CL_MEM_READ_WRITE, bytes, nullptr);
}

/// Host data for kernels to read: in place where memory is shared, a copy elsewhere.
inline Handle<cl_mem> lend(const Device& device, const void* host, std::size_t bytes) {
  const cl_mem_flags how =
      device.info().shares_host_memory ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
  return create_memory(device, CL_MEM_READ_ONLY | how, bytes, host);
}

inline void finish(cl_command_queue queue) { check(clFinish(queue), "clFinish"); }

/// Waits out whatever is still queued if the scope is left by an exception, so that no command
/// outlives the host memory it uses.
class DrainOnFailure {
 public:
  explicit DrainOnFailure(cl_command_queue queue) : queue_(queue) {}
  DrainOnFailure(const DrainOnFailure&) = delete;
  DrainOnFailure& operator=(const DrainOnFailure&) = delete;
  ~DrainOnFailure() {
    // The failure under way is the one to report.
    if (std::uncaught_exceptions() > exceptions_) clFinish(queue_);
  }

 private:
  cl_command_queue queue_;
  int exceptions_ = std::uncaught_exceptions();
};

/// Drivers report success for a blocking command behind a failed one, so ask its event. A blocking
/// write may also return once its data is copied aside, before other queues can see it.
inline void require_complete(const Handle<cl_event>& event, const char* command) {
  cl_event raw = event.get();
  check(clWaitForEvents(1, &raw), command);
  check(smaller(query<cl_int>("clGetEventInfo", clGetEventInfo, event.get(),
                              cl_event_info{CL_EVENT_COMMAND_EXECUTION_STATUS}),
                0),
        command);
}

inline void read(cl_command_queue queue, cl_mem memory, std::size_t offset, std::size_t bytes,
                 void* out) {
  cl_event event = nullptr;
  const cl_int status =
      clEnqueueReadBuffer(queue, memory, CL_TRUE, offset, bytes, out, 0, nullptr, &event);
  const Handle<cl_event> owner(event);
  check(status, "clEnqueueReadBuffer");
  require_complete(owner, "reading a buffer");
}

inline void write(cl_command_queue queue, cl_mem memory, std::size_t offset, std::size_t bytes,
                  const void* data) {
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
      : kernel_(create("clCreateKernel", clCreateKernel, program->get(), name)),
        group_limit_(smaller(
            query<std::size_t>("clGetKernelWorkGroupInfo", clGetKernelWorkGroupInfo, kernel_.get(),
                               device.id(), cl_kernel_work_group_info{CL_KERNEL_WORK_GROUP_SIZE}),
            device.info().max_group_size)) {}

  explicit operator bool() const { return static_cast<bool>(kernel_); }
  [[nodiscard]] std::size_t group_limit() const { return group_limit_; }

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
  Launcher& add_local(std::size_t bytes) { return add_bytes(nullptr, bytes); }

  /// Enqueues `groups` groups of `group_size` work-items.
  void launch(cl_command_queue queue, std::size_t groups, std::size_t group_size) {
    const std::size_t items = groups * group_size;
    check(clEnqueueNDRangeKernel(queue, kernel_.get(), 1, nullptr, &items, &group_size, 0, nullptr,
                                 nullptr),
          "clEnqueueNDRangeKernel");
  }

 private:
  Handle<cl_kernel> kernel_;
  std::size_t group_limit_ = 1;
  cl_uint next_ = 0;
};

}  // namespace clfold::detail
