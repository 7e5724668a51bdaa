// Finds the machine's devices and chooses among them.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/runtime/device.hpp"

namespace clfold {
namespace detail {

struct Discovery {
  std::vector<Device> devices;  // The host, if OpenCL has none.
  std::string skipped;          // A line for each platform or device that cannot be used.
};

// Defined in device_list.hpp.
CLFOLD_FUNCTION Discovery discover();
CLFOLD_FUNCTION const Discovery& discovered();
[[noreturn]] CLFOLD_FUNCTION void fail_no_match(std::string_view selector, const char* origin);
CLFOLD_FUNCTION std::vector<Device> select_devices(std::string_view selector,
                                                   const char* origin = "");
CLFOLD_FUNCTION const Device& most_capable(const std::vector<Device>& candidates);
CLFOLD_FUNCTION const Device& default_device();

inline const std::vector<Device>& all_devices() { return discovered().devices; }

}  // namespace detail

/// Every device that matches: "all", "cpu", "gpu", "fp64", "host", an index, part of a device's
/// or platform's name, or several of these between commas. No match is an `InvalidArgument`.
inline std::vector<Device> devices(std::string_view selector = "all") {
  return detail::select_devices(selector);
}

/// The platforms and devices that `devices` leaves out and why, a line each, or "".
inline std::string skipped_devices() { return detail::discovered().skipped; }

/// The most capable of `devices(selector)`.
inline Device device(std::string_view selector) { return detail::most_capable(devices(selector)); }

/// The device at this position of `devices()`.
template <std::integral Index>
Device device(Index index) {
  const std::vector<Device>& all = detail::all_devices();
  if (static_cast<std::uint64_t>(index) >= all.size()) {
    detail::fail_no_match(detail::cat({index}), "");
  }
  return all[static_cast<std::size_t>(index)];
}

/// The default device: the one that `CLFOLD_DEVICE` selects, or else the most capable that
/// keeps the promise, or else the host.
inline Device device() {
  const std::string_view selector = detail::environment("CLFOLD_DEVICE");
  if (selector.empty()) return detail::default_device();
  return detail::most_capable(detail::select_devices(selector, " (from CLFOLD_DEVICE)"));
}

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/runtime/device_list.hpp"
#endif
