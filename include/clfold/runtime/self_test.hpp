// Tests a device's arithmetic, by running the known answers on it once.
#pragma once

#include <algorithm>
#include <array>
#include <mutex>
#include <string>
#include <vector>

#include "clfold/runtime/avx512_probe.hpp"
#include "clfold/runtime/build_settings.hpp"
#include "clfold/runtime/device_state.hpp"
#include "clfold/runtime/disk_cache.hpp"
#include "clfold/runtime/known_answers.hpp"
#include "clfold/runtime/ptx_probe.hpp"

CLFOLD_BEGIN_COLD

/// One `Flaw` for float and one for double, as digits. A device that gets PTX or AVX-512 has one
/// more, which is 1 if those forms agree with the plain ones.
using SelfTestResult = std::string;

inline bool gets_ptx(const DeviceState& state) { return state.quirks.dialect == Dialect::ptx; }
inline bool gets_avx512(const DeviceState& state) {
  return state.quirks.dialect == Dialect::cpu && state.info.float_width >= 16;
}
inline bool gets_own_forms(const DeviceState& state) {
  return gets_ptx(state) || gets_avx512(state);
}

inline ProgramText self_test_text(const DeviceState& state) {
  const bool with_double = state.info.double_config != 0;
  return {cat({KnownAnswers::source(rounding_of(state.info), with_double),
               gets_ptx(state) ? ptx_probe_source(with_double) : "",
               gets_avx512(state) ? avx512_probe_source(with_double) : ""}),
          device_options(state.info)};
}

inline SelfTestResult run_known_answers(DeviceState& state, const ProgramText& text) {
  const KnownAnswers in_float(Type::f32);
  const KnownAnswers in_double(Type::f64);
  std::vector<std::uint64_t> data(2 * KnownAnswers::words + 2 * KnownAnswers::cases);
  in_float.write_operands(data.data());
  in_double.write_operands(&data[KnownAnswers::words]);
  const Handle<cl_program> program = compile(state, text);
  run_once(state, program, gets_avx512(state) ? "avx512_forms" : "known_answers",
           KnownAnswers::cases, data);
  SelfTestResult result = cat({static_cast<int>(in_float.first_flaw(data.data())),
                               static_cast<int>(in_double.first_flaw(&data[KnownAnswers::words]))});
  if (!gets_own_forms(state)) return result;
  if (gets_ptx(state)) run_once(state, program, "ptx_forms", KnownAnswers::cases, data);
  const std::uint64_t* verdicts = &data[2 * KnownAnswers::words];
  const auto agreed = std::count(verdicts, verdicts + KnownAnswers::cases, 1U);
  return result + (agreed == KnownAnswers::cases ? '1' : '0');
}

/// From this process's memory, from the disk cache, or else from the device if it `may_run`.
inline SelfTestResult find_test_result(DeviceState& state, bool may_run = true) {
  struct Known {
    std::mutex mutex;
    SelfTestResult test_result;
  };
  static auto* const memo = new Memo;  // Never destroyed, like the devices.
  const ProgramText text = self_test_text(state);
  const CacheEntry entry = program_entry(state.info, text);
  const auto known = memo->at<Known>(entry.key);
  std::unique_lock lock(known->mutex, std::try_to_lock);
  if (!lock && !may_run) return {};
  if (!lock) lock.lock();
  if (known->test_result.empty()) known->test_result = entry.load();
  if (known->test_result.size() != (gets_own_forms(state) ? 3U : 2U) ||
      known->test_result.find_first_not_of("012345678") < 2) {
    if (!may_run) return {};
    known->test_result = run_known_answers(state, text);
    entry.store(known->test_result);
  }
  return known->test_result;
}

/// Whether `self_test_failure` would answer without a build.
inline bool is_tested(DeviceState& state) {
  const std::unique_lock lock(state.test_mutex, std::try_to_lock);
  return lock && (!state.test_result.empty() || !find_test_result(state, false).empty());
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
  if (flaw < flaws.size())
    return keep_reason(state, cat({fill(flaws[flaw], {{"type", name_of(type)}}), under}));
  if (!gets_own_forms(state) || state.test_result[2] == '1') return nullptr;
  return keep_reason(state, cat({"its results in ", gets_ptx(state) ? "PTX" : "AVX-512",
                                 " differ from those in OpenCL C", under}));
}

CLFOLD_END
