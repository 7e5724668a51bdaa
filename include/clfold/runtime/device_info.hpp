// What a device is and what it can do.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "clfold/runtime/cl.hpp"

namespace clfold {

/// A device's names and limits, as its driver reports them. Sizes are in bytes.
struct DeviceInfo {
  std::string name;
  std::string vendor;
  std::string platform;
  std::string version;
  std::string driver_version;
  std::string extensions;  ///< Separated by spaces.
  cl_device_type type = 0;
  unsigned compute_units = 0;
  unsigned float_width = 0;  ///< Floats in a native vector.
  std::size_t max_group_size = 0;
  std::array<std::size_t, 3> max_group_extent{};  ///< Work-items along each dimension of a group.
  std::size_t max_argument_bytes = 0;             ///< Of a kernel.
  unsigned max_sub_devices = 0;
  std::uint64_t local_memory = 0;
  std::uint64_t constant_memory = 0;
  std::uint64_t global_memory = 0;
  std::uint64_t max_buffer_size = 0;
  std::size_t buffer_alignment = 0;  ///< Of a slice that is passed to a `Kernel`.
  bool has_images = false;
  bool shares_host_memory = false;
  cl_device_fp_config float_config = 0;
  cl_device_fp_config double_config = 0;  ///< 0 without fp64.
};

}  // namespace clfold
