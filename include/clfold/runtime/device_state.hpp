// What stands behind a `Device`: its handles, and what has been built and learned on it.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "clfold/codegen/program_text.hpp"
#include "clfold/core/host.hpp"
#include "clfold/core/memory.hpp"
#include "clfold/core/team.hpp"
#include "clfold/runtime/api.hpp"
#include "clfold/runtime/build_room.hpp"
#include "clfold/runtime/build_settings.hpp"
#include "clfold/runtime/device_query.hpp"
#include "clfold/runtime/memo.hpp"
#include "clfold/runtime/memory_pool.hpp"
#include "clfold/runtime/table_copies.hpp"

CLFOLD_BEGIN_WARM

/// What all copies of a `Device` share.
struct DeviceState {
  Handle<cl_device_id> id;  // Null for the host.
  DeviceInfo info;
  Quirks quirks;
  bool has_int64 = true;  // An embedded profile may lack them.
  bool is_adopted = false;
  /// Its buffers are bytes of the host, so the team and the interpreter can work on them.
  std::atomic<bool> uses_host_memory = false;
  std::atomic<bool> calls_directly = false;  // Until that fails once.
  std::atomic<bool> is_stuck = false;        // An exception has left the driver's locks taken.
  std::mutex mutex;
  std::atomic<bool> opened = false;  // Listing devices must not pay for a context on each.
  Handle<cl_context> context;
  Handle<cl_command_queue> queue;
  Memo memo;  // Programs and kernels.
  std::atomic<std::uint64_t> programs_built = 0;
  std::atomic<std::uint64_t> programs_loaded = 0;
  std::shared_ptr<MemoryPool> pool = std::make_shared<MemoryPool>();
  TableCopies tables;

  std::mutex test_mutex;  // For the rest, which belongs to self_test.hpp.
  std::string test_result;
  std::string tested_environment;
  std::list<std::string> reasons;  // Pointers to these have been handed out.
};

inline constexpr const char* install_advice =
    "Install your GPU vendor's driver, or PoCL for the CPU (Debian and Ubuntu: sudo apt install "
    "pocl-opencl-icd). In a container, /etc/OpenCL/vendors must also have the driver's .icd file.";

/// What `CLFOLD_PLACE` says.
enum class PlaceSetting : std::uint8_t { automatic, device, driver };

inline PlaceSetting place_setting() {
  static const PlaceSetting setting = [] {
    const std::string_view name = environment("CLFOLD_PLACE");
    if (name.empty() || name == "automatic") return PlaceSetting::automatic;
    if (name == "device") return PlaceSetting::device;
    if (name == "driver") return PlaceSetting::driver;
    fail<InvalidArgument>({"CLFOLD_PLACE must be automatic, device or driver, not \"", name, "\""});
  }();
  return setting;
}

/// The interpreter, on so many threads.
inline std::shared_ptr<DeviceState> make_host_state(unsigned threads) {
  constexpr cl_device_fp_config exact = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST |
                                        CL_FP_FMA | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  auto state = std::make_shared<DeviceState>();
  DeviceInfo& info = state->info;
  info.name = "host";
  info.vendor = info.platform = "clfold";
  info.type = CL_DEVICE_TYPE_CPU;
  info.compute_units = info.max_sub_devices = threads;
  info.global_memory = info.max_buffer_size = host_memory();
  info.shares_host_memory = true;
  info.float_config = info.double_config = exact;
  state->uses_host_memory = true;
  return state;
}

/// The users of an adopted context may do to its memory what the library cannot see.
inline std::shared_ptr<DeviceState> make_device_state(cl_device_id id, bool is_adopted = false) {
  watch_for_fork();
  if (const std::string reason = why_unusable(id); !reason.empty()) {
    fail<DeviceError>({"\"", device_text(id, CL_DEVICE_NAME), "\" cannot be used: ", reason});
  }
  auto state = std::make_shared<DeviceState>();
  state->id = Handle<cl_device_id>::share(id);
  read_device_info(id, state->info);
  build_environment(state->info);  // Some drivers read it as they start.
  state->quirks = quirks_of(id, state->info);
  state->is_adopted = is_adopted;
#ifndef _WIN32  // Windows has no direct calls, and Wine cannot tell when a buffer is released.
  state->calls_directly = state->uses_host_memory =
      state->quirks.is_in_process && !is_adopted && place_setting() != PlaceSetting::driver;
#endif
  state->has_int64 = device_text(id, CL_DEVICE_PROFILE) != "EMBEDDED_PROFILE" ||
                     contains(state->info.extensions, "cles_khr_int64");
  return state;
}

inline Handle<cl_command_queue> create_queue(cl_context context, cl_device_id id,
                                             cl_command_queue_properties properties) {
  CLFOLD_ALLOW_DEPRECATED
  return create("clCreateCommandQueue", clCreateCommandQueue, context, id, properties);
  CLFOLD_END_ALLOW_DEPRECATED
}

inline constexpr const char* driver_objects = "a Kernel, an Image or an OpenCL handle";

inline void require_driver(const DeviceState& state, const char* what) {
  if (state.id) return;
  fail<DeviceError>({what, " needs an OpenCL driver, and the device \"host\" has none. ",
                     "Choose another of devices(), if there is one. ", install_advice});
}

/// Whether the driver works on the host's bytes where they are, as a write to a word shows.
inline bool works_in_place(const DeviceState& state) {
  alignas(128) cl_uint word = 0;
  const cl_uint one = 1;
  const Memory memory(&word, sizeof word);
  require_complete(enqueue_command("clEnqueueFillBuffer", clEnqueueFillBuffer, state.queue.get(),
                                   memory.handle(state.context.get()), &one, sizeof one,
                                   std::size_t{0}, sizeof word),
                   "filling a buffer");
  return word == one;
}

inline void open(DeviceState& state) {
  require_own_process();
  require_driver(state, driver_objects);
  const std::lock_guard lock(state.mutex);
  const DefaultArithmetic arithmetic;  // The driver's threads inherit it.
  cl_device_id id = state.id.get();
  if (!state.context) {
    state.context = create("clCreateContext", clCreateContext, nullptr, 1U, &id, nullptr, nullptr);
  }
  if (!state.queue) state.queue = create_queue(state.context.get(), id, 0);
  if (!state.opened && state.uses_host_memory && !works_in_place(state))
    state.calls_directly = state.uses_host_memory = false;
  state.opened = true;
}

inline Handle<cl_program> compile(DeviceState& state, const ProgramText& text) {
  open(state);
  if (state.is_stuck) fail<DeviceError>({"the driver's compiler has run out of memory earlier"});
  if (state.quirks.dies_without_room) require_room_to_build(text.source.size());
  const DefaultArithmetic arithmetic;  // The compiler folds constants on this thread.
  const char* source = text.source.c_str();
  const std::size_t size = text.source.size();
  auto program = create("clCreateProgramWithSource", clCreateProgramWithSource, state.context.get(),
                        1U, &source, &size);
  cl_device_id id = state.id.get();
  cl_int status = CL_SUCCESS;
  try {
    status = clBuildProgram(program.get(), 1, &id, text.options.c_str(), nullptr, nullptr);
  } catch (const std::bad_alloc&) {
    // It has come through C code that still holds its locks, so a release would wait for ever.
    state.is_stuck = true;
    program.abandon();
    fail<DeviceError>({"the driver's compiler has run out of memory"});
  }
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    const std::string log =
        query_text("clGetProgramBuildInfo", clGetProgramBuildInfo, program.get(), id,
                   cl_program_build_info{CL_PROGRAM_BUILD_LOG});
    throw BuildError(cat({"the program does not build on \"", state.info.name, "\":\n", log}), log);
  }
  check(status, "clBuildProgram");
  return program;
}

/// Runs a kernel whose one argument is `data`. It gets a queue of its own, since an adopted one may
/// be waiting for the caller.
inline void run_once(DeviceState& state, const Handle<cl_program>& program, const char* name,
                     std::size_t items, std::vector<std::uint64_t>& data) {
  cl_context context = state.context.get();
  const auto kernel = create("clCreateKernel", clCreateKernel, program.get(), name);
  const Handle<cl_command_queue> queue = create_queue(context, state.id.get(), 0);
  const std::size_t bytes = data.size() * sizeof data[0];
  const auto memory = create("clCreateBuffer", clCreateBuffer, context,
                             cl_mem_flags{CL_MEM_COPY_HOST_PTR}, bytes, data.data());
  cl_mem argument = memory.get();
  check(clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), static_cast<void*>(&argument)),
        "clSetKernelArg");
  require_complete(enqueue_command("clEnqueueNDRangeKernel", clEnqueueNDRangeKernel, queue.get(),
                                   kernel.get(), 1U, nullptr, &items, nullptr),
                   "running a kernel");
  read(queue.get(), memory.get(), 0, bytes, data.data());
}

CLFOLD_END
