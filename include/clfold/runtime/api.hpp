// Checked calls, queries and owning handles for the OpenCL C API.
#pragma once

#include <algorithm>
#include <boost/preprocessor/cat.hpp>
#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <string>
#include <utility>

#include "clfold/core/error.hpp"
#include "clfold/core/scalar.hpp"
#include "clfold/core/text.hpp"
#include "clfold/runtime/cl.hpp"
#include "clfold/runtime/fork.hpp"
#include "clfold/runtime/loader.hpp"

CLFOLD_BEGIN_WARM

inline const char* status_name(cl_int status) {
  // clang-format off
#define CLFOLD_STATUSES \
  (DEVICE_NOT_FOUND)(DEVICE_NOT_AVAILABLE)(COMPILER_NOT_AVAILABLE)(MEM_OBJECT_ALLOCATION_FAILURE) \
  (OUT_OF_RESOURCES)(OUT_OF_HOST_MEMORY)(PROFILING_INFO_NOT_AVAILABLE)(MEM_COPY_OVERLAP) \
  (IMAGE_FORMAT_NOT_SUPPORTED)(BUILD_PROGRAM_FAILURE)(MAP_FAILURE)(MISALIGNED_SUB_BUFFER_OFFSET) \
  (EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)(DEVICE_PARTITION_FAILED) \
  (KERNEL_ARG_INFO_NOT_AVAILABLE)(INVALID_VALUE)(INVALID_PLATFORM)(INVALID_DEVICE) \
  (INVALID_CONTEXT)(INVALID_QUEUE_PROPERTIES)(INVALID_COMMAND_QUEUE)(INVALID_HOST_PTR) \
  (INVALID_MEM_OBJECT)(INVALID_IMAGE_SIZE)(INVALID_BINARY)(INVALID_BUILD_OPTIONS) \
  (INVALID_PROGRAM)(INVALID_PROGRAM_EXECUTABLE)(INVALID_KERNEL_NAME)(INVALID_KERNEL) \
  (INVALID_ARG_INDEX)(INVALID_ARG_VALUE)(INVALID_ARG_SIZE)(INVALID_KERNEL_ARGS) \
  (INVALID_WORK_DIMENSION)(INVALID_WORK_GROUP_SIZE)(INVALID_WORK_ITEM_SIZE) \
  (INVALID_GLOBAL_OFFSET)(INVALID_EVENT_WAIT_LIST)(INVALID_EVENT)(INVALID_OPERATION) \
  (INVALID_BUFFER_SIZE)(INVALID_GLOBAL_WORK_SIZE)
  // clang-format on
#define CLFOLD_CASE(r, data, name) \
  case BOOST_PP_CAT(CL_, name):    \
    return "CL_" BOOST_PP_STRINGIZE(name);
  switch (status) {
    BOOST_PP_SEQ_FOR_EACH(CLFOLD_CASE, ~, CLFOLD_STATUSES)
    default:
      return "an error";
  }
#undef CLFOLD_CASE
#undef CLFOLD_STATUSES
}

[[noreturn]] inline void fail_call(cl_int status, const char* call) {
  throw DeviceError(cat({call, " failed with ", status_name(status), " (", status, ")"}), status);
}

inline void check(cl_int status, const char* call) {
  if (status != CL_SUCCESS) fail_call(status, call);
}

/// A fixed-size answer of one of the `clGet...Info` functions.
template <class T, class Get, class... Keys>
T query(const char* call, Get get, Keys... keys) {
  require_own_process();
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some answers are handles, which are pointers.
  check(get(keys..., sizeof(T), static_cast<void*>(&value), nullptr), call);
  return value;
}

/// A text answer of one of the `clGet...Info` functions.
template <class Get, class... Keys>
std::string query_text(const char* call, Get get, Keys... keys) {
  std::size_t size = 0;
  check(get(keys..., 0, nullptr, &size), call);
  std::string text(size, '\0');
  if (size != 0) check(get(keys..., size, text.data(), nullptr), call);
  text.erase(text.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  return text;
}

template <class T>
T device_query(cl_device_id id, cl_device_info key) {
  return query<T>("clGetDeviceInfo", clGetDeviceInfo, id, key);
}

template <class T>
T memory_query(cl_mem memory, cl_mem_info key) {
  return query<T>("clGetMemObjectInfo", clGetMemObjectInfo, memory, key);
}

template <class T>
T kernel_query(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info key) {
  return query<T>("clGetKernelWorkGroupInfo", clGetKernelWorkGroupInfo, kernel, id, key);
}

template <class T>
T queue_query(cl_command_queue queue, cl_command_queue_info key) {
  return query<T>("clGetCommandQueueInfo", clGetCommandQueueInfo, queue, key);
}

inline bool has_property(cl_command_queue queue, cl_command_queue_properties property) {
  return (queue_query<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES) & property) != 0;
}

// Overloads, because the address of a function imported from a DLL is no template argument.
#define CLFOLD_COUNTED(Raw, Name)                                               \
  inline void retain(Raw raw) { check(clRetain##Name(raw), "clRetain" #Name); } \
  inline cl_int release(Raw raw) noexcept { return clRelease##Name(raw); }
CLFOLD_COUNTED(cl_device_id, Device)
CLFOLD_COUNTED(cl_context, Context)
CLFOLD_COUNTED(cl_command_queue, CommandQueue)
CLFOLD_COUNTED(cl_program, Program)
CLFOLD_COUNTED(cl_kernel, Kernel)
CLFOLD_COUNTED(cl_mem, MemObject)
CLFOLD_COUNTED(cl_event, Event)
#undef CLFOLD_COUNTED

/// Owns one reference to an OpenCL object.
template <class Raw>
class Handle {
 public:
  Handle() = default;
  /// Takes over the caller's reference.
  explicit Handle(Raw raw) : raw_(raw) {}
  Handle(const Handle&) = delete;
  Handle(Handle&& other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
  Handle& operator=(const Handle&) = delete;
  Handle& operator=(Handle&& other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  // A failed release has no remedy, and a destructor has nobody to tell.
  ~Handle() {
    if (raw_ != nullptr && !is_forked_child) release(raw_);
  }

  /// Adds a reference; the caller keeps its own.
  static Handle share(Raw raw) {
    require_own_process();
    retain(raw);
    return Handle(raw);
  }

  /// Forgets the reference without releasing it.
  void abandon() { raw_ = nullptr; }

  [[nodiscard]] Raw get() const { return raw_; }
  explicit operator bool() const { return raw_ != nullptr; }

 private:
  Raw raw_ = nullptr;
};

/// Calls one of the `clCreate...` functions, whose last argument receives the status.
template <class Create, class... Arguments>
auto create(const char* call, Create function, Arguments... arguments) {
  require_own_process();
  cl_int status = CL_SUCCESS;
  Handle handle(function(arguments..., &status));
  check(status, call);
  return handle;
}

inline cl_int execution_status(const Handle<cl_event>& event) {
  return query<cl_int>("clGetEventInfo", clGetEventInfo, event.get(),
                       cl_event_info{CL_EVENT_COMMAND_EXECUTION_STATUS});
}

/// Waits for a command, and throws if it failed. Only its event tells: drivers report success for a
/// `clFinish` or a blocking command behind it. A blocking write may also return once its data is
/// copied aside, before other queues can see it.
inline void require_complete(const Handle<cl_event>& event, const char* command) {
  cl_event raw = event.get();
  const cl_int waited = clWaitForEvents(1, &raw);
  check(std::min(execution_status(event), 0), command);
  check(waited, command);
}

/// The same with one quick call, for a command that the queue has already gone past.
inline void confirm(const Handle<cl_event>& event, const char* command) {
  if (execution_status(event) != CL_COMPLETE) require_complete(event, command);
}

/// Calls one of the `clEnqueue...` functions with an empty wait list, and returns its event.
template <class Enqueue, class... Arguments>
Handle<cl_event> enqueue_command(const char* call, Enqueue function, Arguments... arguments) {
  require_own_process();
  cl_event event = nullptr;
  const cl_int status = function(arguments..., 0, nullptr, &event);
  Handle owner(event);
  check(status, call);
  return owner;
}

inline void read(cl_command_queue queue, cl_mem memory, std::size_t offset, std::size_t bytes,
                 void* out) {
  require_complete(enqueue_command("clEnqueueReadBuffer", clEnqueueReadBuffer, queue, memory,
                                   cl_bool{CL_TRUE}, offset, bytes, out),
                   "reading a buffer");
}

CLFOLD_END
