// The linker's --wrap sends the program's own OpenCL calls here. Unlike OPENCL_LAYERS, that works
// with every loader; unlike LD_PRELOAD, it leaves the calls inside drivers alone.
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "faults/layer.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <boost/preprocessor/repetition/enum.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>
#include <tuple>

#include "faults/layer_state.hpp"
#include "faults/loose.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" decltype(clEnqueueMarkerWithWaitList) __real_clEnqueueMarkerWithWaitList;
extern "C" decltype(clGetKernelWorkGroupInfo) __real_clGetKernelWorkGroupInfo;
extern "C" decltype(clGetKernelInfo) __real_clGetKernelInfo;
extern "C" int __real_fsync(int file);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace test::layer {
namespace {

template <class T>
void replace(void* answer, const std::optional<T>& value) {
  if (value) std::memcpy(answer, &*value, sizeof(T));
}

// Each `observe` sees the arguments of a call that has succeeded, with the mutex held.
struct AnyCall {};
template <auto Function>
struct Call : AnyCall {};

void observe(AnyCall /*call*/, auto... /*arguments*/) {}

void observe(Call<clGetDeviceInfo> /*call*/, cl_device_id /*id*/, cl_device_info key,
             std::size_t size, void* answer, std::size_t* /*needed*/) {
  const Disguise& as = state().disguise;
  if (answer == nullptr) return;
  if (key == CL_DEVICE_MAX_WORK_GROUP_SIZE) replace(answer, as.group_limit);
  if (key == CL_DEVICE_LOCAL_MEM_SIZE) replace(answer, as.local_memory);
  if (key == CL_DEVICE_MAX_MEM_ALLOC_SIZE) replace(answer, as.largest_buffer);
  if (key == CL_DEVICE_HOST_UNIFIED_MEMORY) replace<cl_bool>(answer, as.shares_host_memory);
  if (key == CL_DEVICE_EXTENSIONS && as.twins && state().devices_described++ % 2 == 0) {
    constexpr std::string_view fp64 = "cl_khr_fp64";
    char* const text = static_cast<char*>(answer);
    const std::size_t at = std::string_view(text, size).find(fp64);
    if (at != std::string_view::npos) std::fill_n(text + at, fp64.size(), ' ');
  }
}

void observe(Call<clGetDeviceIDs> /*call*/, cl_platform_id /*platform*/, cl_device_type /*type*/,
             cl_uint room, cl_device_id* ids, cl_uint* count) {
  if (!state().disguise.twins) return;
  if (count != nullptr) *count *= 2;
  for (cl_uint i = room; i-- > 0;) ids[i] = ids[i / 2];
}

void raise(std::size_t& peak, std::size_t value) { peak = std::max(peak, value); }

void observe(Call<clCreateBuffer> /*call*/, cl_context /*context*/, cl_mem_flags /*flags*/,
             std::size_t bytes, void* /*host*/, cl_int* /*status*/) {
  raise(state().record.largest_buffer, bytes);
}

void observe(Call<clSetKernelArg> /*call*/, cl_kernel kernel, cl_uint index, std::size_t bytes,
             const void* value) {
  if (value == nullptr) raise(state().record.largest_local_argument, bytes);
  const void* buffer = nullptr;
  if (value != nullptr && bytes == sizeof buffer)
    std::memcpy(static_cast<void*>(&buffer), value, bytes);
  state().arguments[kernel][index] = {buffer, value != nullptr ? bytes : sizeof buffer};
}

bool is_undefined(cl_kernel kernel) {
  std::map<const void*, Memory> given;
  for (const auto& [index, argument] : state().arguments[kernel]) {
    const void* buffer = argument.buffer;
    if (state().buffers.contains(buffer)) given[buffer] = state().buffers[buffer];
  }
  for (const auto& [buffer, a] : given) {
    for (const auto& [other, b] : given) {
      if (a.mappings != 0 || (buffer != other && a.host < b.end && b.host < a.end)) return true;
    }
  }
  return false;
}

void observe(Call<clEnqueueNDRangeKernel> /*call*/, cl_command_queue /*queue*/, cl_kernel kernel,
             cl_uint /*dimensions*/, const std::size_t* /*offset*/, const std::size_t* /*items*/,
             const std::size_t* group, auto... /*events*/) {
  Record& record = state().record;
  ++record.launches;
  if (group != nullptr) raise(record.largest_group, *group);
  if (is_undefined(kernel)) ++record.undefined_launches;
  std::array<char, 256> name{};
  __real_clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  if (group != nullptr && *group == 1) record.kernels_of_one.insert(name.data());
  std::size_t bytes = 0;
  for (const auto& [index, argument] : state().arguments[kernel]) {
    const std::size_t alignment = argument.bytes % 8 == 0 ? 8 : 4;
    bytes = (bytes + alignment - 1) / alignment * alignment + argument.bytes;
  }
  raise(record.most_argument_bytes, bytes);
  cl_ulong local = 0;
  __real_clGetKernelWorkGroupInfo(kernel, nullptr, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local, &local,
                                  nullptr);
  record.largest_local_total = std::max<std::uint64_t>(record.largest_local_total, local);
}

void observe(Call<clGetKernelWorkGroupInfo> /*call*/, cl_kernel /*kernel*/, cl_device_id /*id*/,
             cl_kernel_work_group_info key, std::size_t /*size*/, void* answer,
             std::size_t* /*needed*/) {
  if (key == CL_KERNEL_WORK_GROUP_SIZE) replace(answer, state().disguise.kernel_group_limit);
}

void observe(Call<clEnqueueMapBuffer> /*call*/, cl_command_queue /*queue*/, cl_mem buffer,
             auto... /*arguments*/) {
  ++state().record.mappings;
  ++state().buffers[buffer].mappings;
}

void observe(Call<clEnqueueUnmapMemObject> /*call*/, cl_command_queue /*queue*/, cl_mem buffer,
             auto... /*arguments*/) {
  --state().buffers[buffer].mappings;
}

void observe(Call<clGetEventInfo> /*call*/, cl_event event, cl_event_info key, std::size_t /*size*/,
             void* answer, std::size_t* /*needed*/) {
  if (key == CL_EVENT_COMMAND_EXECUTION_STATUS && state().lost_events.contains(event)) {
    replace<cl_int>(answer, CL_OUT_OF_RESOURCES);
  }
}

void observe(Call<clEnqueueReadBuffer> /*call*/, auto... /*arguments*/) { ++state().record.reads; }

void observe(Call<clCreateProgramWithSource> /*call*/, cl_context /*context*/, cl_uint /*count*/,
             const char** texts, const std::size_t* /*sizes*/, cl_int* /*status*/) {
  state().record.sources.emplace_back(*texts);
}

// Each `relay` passes a call on to the driver, or something else in its place.
auto relay(AnyCall /*call*/, auto real, auto... arguments) { return real(arguments...); }

Disguise current_disguise() {
  const std::lock_guard lock(state().mutex);
  return state().disguise;
}

cl_platform_id broken_platform() { return reinterpret_cast<cl_platform_id>(&state()); }

cl_int relay(Call<clGetPlatformIDs> /*call*/, auto real, cl_uint room, cl_platform_id* platforms,
             cl_uint* count) {
  if (!current_disguise().broken_platform) return real(room, platforms, count);
  if (platforms != nullptr) {
    *platforms = broken_platform();
    return real(room - 1, platforms + 1, count);
  }
  const cl_int status = real(room, platforms, count);
  ++*count;
  return status;
}

cl_int relay(Call<clGetPlatformInfo> /*call*/, auto real, cl_platform_id platform, auto... rest) {
  return platform == broken_platform() ? CL_OUT_OF_HOST_MEMORY : real(platform, rest...);
}

cl_int relay(Call<clGetDeviceInfo> /*call*/, auto real, cl_device_id id, cl_device_info key,
             std::size_t size, void* answer, std::size_t* needed) {
  const Disguise as = current_disguise();
  if (!as.answers.contains(key)) return real(id, key, size, answer, needed);
  const std::string& bytes = as.answers.at(key);
  if (needed != nullptr) *needed = bytes.size();
  if (answer != nullptr) bytes.copy(static_cast<char*>(answer), size);
  return CL_SUCCESS;
}

cl_int relay(Call<clCreateSubDevices> /*call*/, auto real, cl_device_id id,
             const cl_device_partition_property* request, auto... rest) {
  const Disguise as = current_disguise();
  const auto ways = as.answers.find(CL_DEVICE_PARTITION_PROPERTIES);
  if (ways != as.answers.end() && ways->second != answer(*request)) return CL_INVALID_VALUE;
  return real(id, request, rest...);
}

cl_mem relay(Call<clCreateBuffer> /*call*/, auto real, cl_context context, cl_mem_flags flags,
             std::size_t bytes, void* host, cl_int* status) {
  cl_mem buffer = real(context, flags, bytes, host, status);
  const auto first = reinterpret_cast<std::uintptr_t>(host);
  const std::lock_guard lock(state().mutex);
  if ((flags & CL_MEM_USE_HOST_PTR) != 0) state().buffers[buffer] = {first, first + bytes};
  return buffer;
}

cl_program relay(Call<clCreateProgramWithSource> /*call*/, auto real, cl_context context,
                 cl_uint /*count*/, const char** texts, const std::size_t* /*sizes*/,
                 cl_int* status) {
  const Disguise as = current_disguise();
  std::string source = as.loose ? loosened(*texts) : *texts;
  const std::size_t opening = source.find("#define CLFOLD_INLINE");
  if (opening != std::string::npos)
    source.insert(opening, as.prelude + (as.loose ? loose_helpers : ""));
  const char* text = source.c_str();
  return real(context, 1, &text, nullptr, status);
}

cl_int relay(Call<clBuildProgram> /*call*/, auto real, cl_program program, cl_uint count,
             const cl_device_id* ids, const char* options, auto... rest) {
  return real(program, count, ids, (options + current_disguise().build_options).c_str(), rest...);
}

cl_int run_or_lose(auto real, cl_command_queue queue, auto... rest) {
  std::unique_lock lock(state().mutex);
  const bool is_lost = state().record.commands++ == state().fault.lost_command;
  lock.unlock();
  if (!is_lost) return real(queue, rest...);
  cl_event* const event = std::get<sizeof...(rest) - 1>(std::tuple{rest...});
  const cl_int status = __real_clEnqueueMarkerWithWaitList(queue, 0, nullptr, event);
  lock.lock();
  if (event != nullptr) state().lost_events.insert(*event);
  return status;
}

cl_int relay(Call<clEnqueueNDRangeKernel> /*call*/, auto real, cl_command_queue queue,
             auto... rest) {
  return run_or_lose(real, queue, rest...);
}

cl_int relay(Call<clEnqueueFillBuffer> /*call*/, auto real, cl_command_queue queue, auto... rest) {
  return run_or_lose(real, queue, rest...);
}

template <auto Function, class Result, class... Arguments>
Result intercept(std::string_view name, Result (*real)(Arguments...), Arguments... arguments) {
  const std::tuple all{arguments...};
  const auto first = std::get<0>(all);
  const auto last = std::get<sizeof...(Arguments) - 1>(all);
  if constexpr (sizeof...(Arguments) == 1) {
    // Releases never fail: the caller could do nothing but leak.
    if (name.starts_with("clRelease")) return count_release(first), real(first);
  }
  if (is_to_fail(name)) {
    if constexpr (std::is_pointer_v<Result>) {
      *last = CL_OUT_OF_RESOURCES;
      return nullptr;
    } else {
      // When a real wait fails, its commands have stopped too.
      if (name == "clWaitForEvents" || name == "clFinish") real(arguments...);
      return CL_OUT_OF_RESOURCES;
    }
  }
  const Result result = relay(Call<Function>{}, real, arguments...);
  const std::lock_guard lock(state().mutex);
  if constexpr (std::is_pointer_v<Result>) {
    if (result == nullptr) return result;
    if (name.starts_with("clCreate")) ++state().held[result];
  } else {
    if (result != CL_SUCCESS) return result;
    if constexpr (std::is_same_v<decltype(last), cl_event* const>) {
      if (last != nullptr) ++state().held[*last];
    } else if constexpr (sizeof...(Arguments) == 1) {
      if (name.starts_with("clRetain")) ++state().held[first];
    }
  }
  observe(Call<Function>{}, arguments...);
  return result;
}

template <class Function>
struct Signature;
template <class R, class... Arguments>
struct Signature<R(Arguments...)> {
  using Result = R;
  template <std::size_t Index>
  using Parameter = std::tuple_element_t<Index, std::tuple<Arguments...>>;
};

}  // namespace

void disguise(const Disguise& disguise) {
  const std::lock_guard lock(state().mutex);
  state().disguise = disguise;
}

Record restart(Fault fault) {
  const std::lock_guard lock(state().mutex);
  state().fault = fault;
  return std::exchange(state().record, {});
}

std::int64_t references() {
  const std::lock_guard lock(state().mutex);
  std::int64_t total = 0;
  for (const auto& [handle, count] : state().held) total += count;
  return total;
}

std::int64_t stray_releases() {
  const std::lock_guard lock(state().mutex);
  return state().stray_releases;
}

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names.
#define PARAMETER(z, index, name) Signature<decltype(name)>::Parameter<index> argument##index
#define WRAP(name, arity)                                                                \
  extern "C" decltype(name) __real_##name;                                               \
  extern "C" Signature<decltype(name)>::Result __wrap_##name(                            \
      BOOST_PP_ENUM(arity, PARAMETER, name)) {                                           \
    return intercept<name>(#name, __real_##name, BOOST_PP_ENUM_PARAMS(arity, argument)); \
  }

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void* __wrap_clGetExtensionFunctionAddressForPlatform(cl_platform_id /*platform*/,
                                                                 const char* /*name*/) {
  const auto create = [](cl_context context, cl_mem_flags flags, cl_bitfield /*where*/,
                         std::size_t bytes, void* host, cl_int* status) {
    return clCreateBuffer(context, flags | CL_MEM_ALLOC_HOST_PTR, bytes, host, status);
  };
  const std::lock_guard lock(state().mutex);
  return state().disguise.pinned_writes ? reinterpret_cast<void*>(+create) : nullptr;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int __wrap_fsync(int file) {
  const int error = current_disguise().folder_sync_error;
  struct stat status{};
  if (error == 0 || fstat(file, &status) != 0 || !S_ISDIR(status.st_mode))
    return __real_fsync(file);
  errno = error;
  return -1;
}

WRAP(clBuildProgram, 6)
WRAP(clCreateBuffer, 5)
WRAP(clCreateCommandQueue, 4)
WRAP(clCreateContext, 6)
WRAP(clCreateImage, 6)
WRAP(clCreateKernel, 3)
WRAP(clCreateProgramWithBinary, 7)
WRAP(clCreateProgramWithSource, 5)
WRAP(clCreateSubBuffer, 5)
WRAP(clCreateSubDevices, 5)
WRAP(clEnqueueCopyBuffer, 9)
WRAP(clEnqueueFillBuffer, 9)
WRAP(clEnqueueMapBuffer, 10)
WRAP(clEnqueueMarkerWithWaitList, 4)
WRAP(clEnqueueNDRangeKernel, 9)
WRAP(clEnqueueReadBuffer, 9)
WRAP(clEnqueueReadImage, 11)
WRAP(clEnqueueUnmapMemObject, 6)
WRAP(clEnqueueWriteBuffer, 9)
WRAP(clEnqueueWriteImage, 11)
WRAP(clFinish, 1)
WRAP(clFlush, 1)
WRAP(clGetCommandQueueInfo, 5)
WRAP(clGetDeviceIDs, 5)
WRAP(clGetDeviceInfo, 5)
WRAP(clGetEventInfo, 5)
WRAP(clGetEventProfilingInfo, 5)
WRAP(clGetKernelArgInfo, 6)
WRAP(clGetKernelInfo, 5)
WRAP(clGetKernelWorkGroupInfo, 6)
WRAP(clGetMemObjectInfo, 5)
WRAP(clGetPlatformIDs, 3)
WRAP(clGetPlatformInfo, 5)
WRAP(clGetProgramBuildInfo, 6)
WRAP(clGetProgramInfo, 5)
WRAP(clReleaseCommandQueue, 1)
WRAP(clReleaseContext, 1)
WRAP(clReleaseDevice, 1)
WRAP(clReleaseEvent, 1)
WRAP(clReleaseKernel, 1)
WRAP(clReleaseMemObject, 1)
WRAP(clReleaseProgram, 1)
WRAP(clRetainCommandQueue, 1)
WRAP(clRetainContext, 1)
WRAP(clRetainDevice, 1)
WRAP(clRetainEvent, 1)
WRAP(clRetainKernel, 1)
WRAP(clRetainMemObject, 1)
WRAP(clRetainProgram, 1)
WRAP(clSetKernelArg, 4)
WRAP(clSetMemObjectDestructorCallback, 3)
WRAP(clWaitForEvents, 2)
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

}  // namespace test::layer
