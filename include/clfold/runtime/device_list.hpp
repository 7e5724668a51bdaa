// Lists the machine's devices, and matches them to a selector.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/runtime/device_state.hpp"
#include "clfold/runtime/discovery.hpp"

CLFOLD_BEGIN_COLD

inline void add_devices(cl_platform_id platform, Discovery& found) {
  std::string name = "a platform";
  const auto skip = [&](const DeviceError& error) {
    append(found.skipped, {name, ": ", error.what(), "\n"});
  };
  try {
    name = query_text("clGetPlatformInfo", clGetPlatformInfo, platform,
                      cl_platform_info{CL_PLATFORM_NAME});
    cl_uint count = 0;
    const cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
    if (status == CL_DEVICE_NOT_FOUND || (status == CL_SUCCESS && count == 0)) return;
    check(status, "clGetDeviceIDs");
    std::vector<cl_device_id> ids(count);
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr),
          "clGetDeviceIDs");
    for (cl_device_id id : ids) {
      try {
        found.devices.push_back(DeviceAccess::make(make_device_state(id)));
      } catch (const DeviceError& error) {
        skip(error);
      }
    }
  } catch (const DeviceError& error) {
    skip(error);
  }
}

/// Never destroyed, like the other devices.
inline const Device& host_device() {
  static const auto* const host =
      new Device(DeviceAccess::make(make_host_state(Team::shared().size())));
  return *host;
}

inline void add_platforms(Discovery& found) {
  const DefaultArithmetic arithmetic;  // The driver's threads inherit it.
  cl_uint count = 0;
  const cl_int status = clGetPlatformIDs(0, nullptr, &count);
  if (status != platform_not_found) check(status, "clGetPlatformIDs");
  if (count == 0) {
    append(found.skipped, {"no OpenCL platform is installed. ", install_advice, "\n"});
    return;
  }
  watch_for_fork();
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
  for (cl_platform_id platform : platforms) add_devices(platform, found);
  if (!found.devices.empty()) return;
  // PoCL has no device if it cannot make its folder.
  const std::string fault = pocl_folder_fault(1);
  append(found.skipped, {"no OpenCL platform has a device that can be used. ",
                         fault.empty() ? install_advice : fault, "\n"});
}

CLFOLD_FUNCTION Discovery discover() {
  require_own_process();
  Discovery found;
  add_platforms(found);
  if (found.devices.empty()) found.devices.push_back(host_device());
  return found;
}

/// Never destroyed: some drivers shut down before static destructors run.
CLFOLD_FUNCTION const Discovery& discovered() {
  require_own_process();
  static const auto* const all = new Discovery(discover());
  return *all;
}

/// Ranks devices that are alike in keeping the promise: those with fp64 first, then GPUs, then by
/// compute units. A simulator claims to be every kind of device, and comes last.
inline std::uint64_t capability(const Device& device) {
  if (device.is_cpu() && device.is_gpu()) return 0;
  const std::uint64_t rank = (DeviceAccess::state(device).has_int64 ? 4U : 0U) +
                             (device.has_fp64() ? 2U : 0U) + (device.is_cpu() ? 0U : 1U);
  return rank << 32U | device.info().compute_units;
}

inline bool matches(const Device& device, std::size_t index, std::string_view word) {
  if (word == "all" || word == "both") return true;
  if (word == "cpu") return device.is_cpu();
  if (word == "gpu") return device.is_gpu();
  if (word == "fp64") return device.has_fp64();
  if (word.find_first_not_of("0123456789") == std::string_view::npos) {
    // No machine has 100 devices, so a longer number is part of a name, as in "4090".
    if (word.size() < 3) return word == cat({index});
  }
  return contains(lower_case(cat({device.name(), "\n", device.info().platform})), word);
}

[[noreturn]] CLFOLD_FUNCTION void fail_no_match(std::string_view selector, const char* origin) {
  std::string list;
  std::size_t index = 0;
  for (const Device& device : all_devices()) {
    append(list, {"\n  ", index++, ": ", device.name(), " (", device.is_cpu() ? "cpu" : "",
                  device.is_gpu() ? "gpu" : "", device.has_fp64() ? ", fp64" : "", ")"});
  }
  const std::string_view skipped = discovered().skipped;
  if (!skipped.empty()) append(list, {"\nSkipped:\n", skipped.substr(0, skipped.size() - 1)});
  fail<InvalidArgument>(
      {"no device matches \"", selector, "\"", origin, ". The devices are:", list});
}

CLFOLD_FUNCTION std::vector<Device> select_devices(std::string_view selector, const char* origin) {
  const std::string words = lower_case(selector);
  std::vector<Device> chosen;
  const auto is_new = [&](const Device& device) {
    return std::find(chosen.begin(), chosen.end(), device) == chosen.end();
  };
  for (std::size_t start = 0; start <= words.size();) {
    const std::size_t end = std::min(words.find(',', start), words.size());
    const std::string_view word = std::string_view(words).substr(start, end - start);
    bool any = false;
    // The host by itself needs no driver to be loaded.
    for (std::size_t index = 0; word != "host" && index < all_devices().size(); ++index) {
      const Device& device = all_devices()[index];
      if (!matches(device, index, word)) continue;
      any = true;
      if (!is_new(device)) continue;
      chosen.push_back(device);
      if (word == "all" || word == "both") DeviceAccess::set_unnamed(chosen.back());
    }
    if (!any && !is_one_of(word, "host cpu fp64")) fail_no_match(word, origin);
    if (!any && is_new(host_device())) chosen.push_back(host_device());
    start = end + 1;
  }
  return chosen;
}

/// The best that keeps the promise, or else the best. Devices are tested from the top down, and not
/// at all where the outcome could not change the choice.
CLFOLD_FUNCTION const Device& most_capable(const std::vector<Device>& candidates) {
  std::string passed_over(candidates.size(), '\0');
  const Device* best = nullptr;
  for (;;) {
    const Device* next = nullptr;
    std::size_t rivals = 0;
    for (const Device& candidate : candidates) {
      if (passed_over[static_cast<std::size_t>(&candidate - candidates.data())] != '\0') continue;
      if (candidate.has_fp64() && capability(candidate) != 0) ++rivals;
      if (next == nullptr || capability(candidate) > capability(*next)) next = &candidate;
    }
    if (best == nullptr) best = next;
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn): callers give one at least.
    if (rivals == 0 || (rivals == 1 && next == best)) return *best;
    if (next->keeps_promise<float>() && next->keeps_promise<double>()) return *next;
    passed_over[static_cast<std::size_t>(next - candidates.data())] = 1;
  }
}

/// A device in the host's memory is not tested here, since that takes a build. Its calls stay on
/// the host until it has passed; see jobs/program_order.hpp.
inline bool suits_as_default(const Device& device) {
  const DeviceState& state = DeviceAccess::state(device);
  if (state.uses_host_memory && place_setting() == PlaceSetting::automatic)
    return device.has_fp64() && !relaxes_arithmetic(build_environment(state.info));
  return device.keeps_promise<float>() && device.keeps_promise<double>();
}

inline const Device& choose_default(const std::vector<Device>& candidates) {
  const Device& best = most_capable(candidates);
  return suits_as_default(best) || !host_keeps_order() ? best : host_device();
}

CLFOLD_FUNCTION const Device& default_device() {
  require_own_process();
  static const Device& chosen = choose_default(all_devices());
  return chosen;
}

CLFOLD_END
