// What stands behind a `Device`: its handles, and what has been built and learned on it.
#pragma once

#include <array>
#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "clfold/codegen/program_text.hpp"
#include "clfold/runtime/api.hpp"
#include "clfold/runtime/build_settings.hpp"
#include "clfold/runtime/device_query.hpp"
#include "clfold/runtime/memo.hpp"
#include "clfold/runtime/memory_pool.hpp"

CLFOLD_BEGIN_WARM

/// What all copies of a `Device` share.
struct DeviceState {
  Handle<cl_device_id> id;
  DeviceInfo info;
  Quirks quirks;
  bool has_int64 = true;  // An embedded profile may lack them.
  bool is_adopted = false;
  std::mutex mutex;
  std::atomic<bool> opened = false;  // Listing devices must not pay for a context on each.
  Handle<cl_context> context;
  Handle<cl_command_queue> queue;
  Memo memo;  // Programs and kernels.
  std::atomic<std::uint64_t> programs_built = 0;
  std::atomic<std::uint64_t> programs_loaded = 0;
  std::array<std::atomic<std::uint64_t>, 64> host_losses{};  // See schedule/place.hpp.
  std::shared_ptr<MemoryPool> pool = std::make_shared<MemoryPool>();

  std::mutex test_mutex;  // For the rest, which belongs to self_test.hpp.
  std::string test_result;
  std::string tested_environment;
  std::list<std::string> reasons;  // Pointers to these have been handed out.
};

inline std::shared_ptr<DeviceState> make_device_state(cl_device_id id) {
  watch_for_fork();
  if (const std::string reason = why_unusable(id); !reason.empty()) {
    fail<DeviceError>({"\"", device_text(id, CL_DEVICE_NAME), "\" cannot be used: ", reason});
  }
  auto state = std::make_shared<DeviceState>();
  state->id = Handle<cl_device_id>::share(id);
  read_device_info(id, state->info);
  build_environment(state->info);  // Some drivers read it as they start.
  state->quirks = quirks_of(id, state->info);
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

inline void open(DeviceState& state) {
  require_own_process();
  const std::lock_guard lock(state.mutex);
  cl_device_id id = state.id.get();
  if (!state.context) {
    state.context = create("clCreateContext", clCreateContext, nullptr, 1U, &id, nullptr, nullptr);
  }
  if (!state.queue) state.queue = create_queue(state.context.get(), id, 0);
  state.opened = true;
}

inline Handle<cl_program> compile(DeviceState& state, const ProgramText& text) {
  open(state);
  const char* source = text.source.c_str();
  const std::size_t size = text.source.size();
  auto program = create("clCreateProgramWithSource", clCreateProgramWithSource, state.context.get(),
                        1U, &source, &size);
  cl_device_id id = state.id.get();
  const cl_int status =
      clBuildProgram(program.get(), 1, &id, text.options.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    const std::string log =
        query_text("clGetProgramBuildInfo", clGetProgramBuildInfo, program.get(), id,
                   cl_program_build_info{CL_PROGRAM_BUILD_LOG});
    throw BuildError(cat({"the program does not build on \"", state.info.name, "\":\n", log}), log);
  }
  check(status, "clBuildProgram");
  return program;
}

CLFOLD_END
