// Tests a device's arithmetic, by running the known answers on it once.
#pragma once

#include <array>
#include <mutex>
#include <string>
#include <vector>

#include "clfold/runtime/build_settings.hpp"
#include "clfold/runtime/device_state.hpp"
#include "clfold/runtime/disk_cache.hpp"
#include "clfold/runtime/known_answers.hpp"

CLFOLD_BEGIN_COLD

/// One `Flaw` for float and one for double, as digits.
using SelfTestResult = std::string;

/// On a queue of its own, since an adopted one may be waiting for the caller.
inline SelfTestResult run_known_answers(DeviceState& state, const ProgramText& text) {
  const Handle<cl_program> program = compile(state, text);
  cl_context context = state.context.get();
  const auto kernel = create("clCreateKernel", clCreateKernel, program.get(), "known_answers");
  const Handle<cl_command_queue> queue = create_queue(context, state.id.get(), 0);
  const KnownAnswers in_float(Type::f32);
  const KnownAnswers in_double(Type::f64);
  std::vector<std::uint64_t> data(2 * KnownAnswers::words);
  in_float.write_operands(data.data());
  in_double.write_operands(&data[KnownAnswers::words]);
  const std::size_t bytes = data.size() * sizeof data[0];
  const auto memory = create("clCreateBuffer", clCreateBuffer, context,
                             cl_mem_flags{CL_MEM_COPY_HOST_PTR}, bytes, data.data());
  cl_mem argument = memory.get();
  check(clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), static_cast<void*>(&argument)),
        "clSetKernelArg");
  require_complete(enqueue_command("clEnqueueNDRangeKernel", clEnqueueNDRangeKernel, queue.get(),
                                   kernel.get(), 1U, nullptr, &KnownAnswers::cases, nullptr),
                   "running a kernel");
  read(queue.get(), memory.get(), 0, bytes, data.data());
  return cat({static_cast<int>(in_float.first_flaw(data.data())),
              static_cast<int>(in_double.first_flaw(&data[KnownAnswers::words]))});
}

/// From this process's memory, from the disk cache, or else from the device.
inline SelfTestResult find_test_result(DeviceState& state) {
  struct Known {
    std::mutex mutex;
    SelfTestResult test_result;
  };
  static auto* const memo = new Memo;  // Never destroyed, like the devices.
  const DeviceInfo& info = state.info;
  const ProgramText text{KnownAnswers::source(rounding_of(info), info.double_config != 0),
                         device_options(info)};
  const CacheEntry entry{cache_folder(), cache_key(info, text), cache_limit()};
  const auto known = memo->at<Known>(entry.key);
  const std::lock_guard lock(known->mutex);
  if (known->test_result.empty() && !entry.folder.empty()) known->test_result = entry.load();
  if (known->test_result.size() != 2 || known->test_result.find_first_not_of("012345678") < 2) {
    known->test_result = run_known_answers(state, text);
    if (!entry.folder.empty() && make_folder(entry.folder)) entry.store(known->test_result);
  }
  return known->test_result;
}

/// `reason`, for as long as the device lives. The caller holds the state's `test_mutex`.
inline const char* keep_reason(DeviceState& state, std::string reason) {
  for (const std::string& kept : state.reasons) {
    if (kept == reason) return kept.c_str();
  }
  return state.reasons.emplace_front(std::move(reason)).c_str();
}

/// What the known answers or the build environment say against the device's arithmetic in the real
/// `type`, or null.
inline const char* self_test_failure(DeviceState& state, Type type) {
  static constexpr std::array<const char*, static_cast<std::size_t>(Flaw::none)> flaws{
      "it reorders or misrounds $type sums and products",
      "it fuses $type products and sums unasked",
      "its $type fma does not round once",
      "its $type division is not correctly rounded",
      "its $type square root is not correctly rounded",
      "its $type conversions are not correctly rounded",
      "it flushes $type denormals to zero",
      "it mishandles $type infinities, NaNs or signed zeros"};
  require_own_process();
  const std::string variables = build_environment(state.info);
  const std::string under = variables.empty() ? "" : cat({" under ", variables});
  const std::lock_guard lock(state.test_mutex);
  if (relaxes_arithmetic(variables)) {
    return keep_reason(state, cat({variables, " lets its compiler change results"}));
  }
  if (state.test_result.empty() || state.tested_environment != variables) {
    try {
      state.test_result = find_test_result(state);
      state.tested_environment = variables;
    } catch (const InvalidArgument&) {
      throw;
    } catch (const Error& error) {
      // The failure may pass, so the next call tries again.
      return keep_reason(state, cat({"its self-test did not run", under, ": ", error.what()}));
    }
  }
  const auto flaw = static_cast<std::size_t>(state.test_result[type == Type::f32 ? 0 : 1] - '0');
  if (flaw == flaws.size()) return nullptr;
  return keep_reason(state, cat({fill(flaws[flaw], {{"type", name_of(type)}}), under}));
}

CLFOLD_END
