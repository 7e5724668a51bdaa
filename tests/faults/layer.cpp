// The linker's --wrap sends the program's own OpenCL calls here. Unlike OPENCL_LAYERS, that works
// with every loader; unlike LD_PRELOAD, it leaves the calls inside drivers alone.
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "faults/layer.hpp"

#include <algorithm>
#include <boost/preprocessor/repetition/enum.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>
#include <tuple>

namespace test::layer {
namespace {

struct State {
  std::mutex mutex;
  Disguise disguise;
  Fault fault;
  Record record;
  std::map<const void*, std::int64_t> held;
  std::int64_t stray_releases = 0;
  std::uint64_t devices_described = 0;
};

/// Never destroyed, since handles are released until the process ends.
State& state() {
  static auto* const the_state = new State;
  return *the_state;
}

bool is_to_fail(std::string_view name) {
  const std::lock_guard lock(state().mutex);
  const std::uint64_t call = state().record.calls++;
  const Fault& fault = state().fault;
  if (call < fault.first || call - fault.first >= fault.count) return false;
  if (call == fault.first) state().record.first_failed = name;
  return true;
}

void count_release(const void* handle) {
  const std::lock_guard lock(state().mutex);
  const auto found = state().held.find(handle);
  if (found == state().held.end()) {
    ++state().stray_releases;
  } else if (--found->second == 0) {
    state().held.erase(found);
  }
}

template <class T>
void replace(void* answer, const std::optional<T>& value) {
  if (value) std::memcpy(answer, &*value, sizeof(T));
}

// Each `observe` sees the arguments of a call that has succeeded, with the mutex held.
template <auto Function>
struct Call {};

template <auto Function>
void observe(Call<Function> /*call*/, auto... /*arguments*/) {}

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

void observe(Call<clSetKernelArg> /*call*/, cl_kernel /*kernel*/, cl_uint /*index*/,
             std::size_t bytes, const void* value) {
  if (value == nullptr) raise(state().record.largest_local_argument, bytes);
}

void observe(Call<clEnqueueNDRangeKernel> /*call*/, cl_command_queue /*queue*/,
             cl_kernel /*kernel*/, cl_uint /*dimensions*/, const std::size_t* /*offset*/,
             const std::size_t* /*items*/, const std::size_t* group, auto... /*events*/) {
  ++state().record.launches;
  if (group != nullptr) raise(state().record.largest_group, *group);
}

void observe(Call<clEnqueueMapBuffer> /*call*/, auto... /*arguments*/) {
  ++state().record.mappings;
}

void observe(Call<clEnqueueReadBuffer> /*call*/, auto... /*arguments*/) { ++state().record.reads; }

void observe(Call<clCreateProgramWithSource> /*call*/, cl_context /*context*/, cl_uint /*count*/,
             const char** texts, const std::size_t* /*sizes*/, cl_int* /*status*/) {
  state().record.sources.emplace_back(*texts);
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
  const Result result = real(arguments...);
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
WRAP(clWaitForEvents, 2)
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

}  // namespace test::layer
