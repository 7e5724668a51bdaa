// What the library does differently for a particular driver, besides build_settings.hpp.
#pragma once

#include <string>

#include "clfold/runtime/device.hpp"
#include "clfold/trace/graph.hpp"

namespace clfold::detail {

inline bool is_oclgrind(const Device& device) { return is_oclgrind(device.info()); }
inline bool is_nvidia(const Device& device) { return device.info().platform == "NVIDIA CUDA"; }
inline bool is_pocl(const Device& device) {
  return device.info().platform == "Portable Computing Language";
}

/// What the build log calls the source, on the drivers that may ignore `#line`.
inline const char* name_in_build_log(const Device& device) {
  return is_oclgrind(device) ? "input.cl" : "<kernel>";
}

/// PoCL on a CPU takes Clang's extensions, and NVIDIA's compiler takes inline PTX.
inline Dialect dialect_of(const Device& device) {
  if (device.is_cpu() && is_pocl(device)) return Dialect::cpu;
  return DeviceAccess::state(device).has_ptx ? Dialect::ptx : Dialect::generic;
}

/// The options that every program gets on this device, each after a space.
inline std::string device_options(const Device& device) { return device_options(device.info()); }

}  // namespace clfold::detail
