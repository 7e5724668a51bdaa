// Asks a driver what a device is, and whether the library can use it.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "clfold/runtime/api.hpp"
#include "clfold/runtime/device_info.hpp"

CLFOLD_BEGIN_COLD

inline std::string device_text(cl_device_id id, cl_device_info key) {
  return query_text("clGetDeviceInfo", clGetDeviceInfo, id, key);
}

inline void read_device_info(cl_device_id id, DeviceInfo& info) {
  info.name = device_text(id, CL_DEVICE_NAME);
  info.vendor = device_text(id, CL_DEVICE_VENDOR);
  info.platform = query_text("clGetPlatformInfo", clGetPlatformInfo,
                             device_query<cl_platform_id>(id, CL_DEVICE_PLATFORM),
                             cl_platform_info{CL_PLATFORM_NAME});
  info.version = device_text(id, CL_DEVICE_VERSION);
  info.driver_version = device_text(id, CL_DRIVER_VERSION);
  info.extensions = device_text(id, CL_DEVICE_EXTENSIONS);
  info.type = device_query<cl_device_type>(id, CL_DEVICE_TYPE);
  info.compute_units = std::max(device_query<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS), 1U);
  info.float_width = device_query<cl_uint>(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
  info.max_group_size = device_query<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  info.max_argument_bytes = device_query<std::size_t>(id, CL_DEVICE_MAX_PARAMETER_SIZE);
  // Devices have at least three dimensions, and may have more.
  const auto extent = device_query<std::array<std::size_t, 16>>(id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  info.max_group_extent = {extent[0], extent[1], extent[2]};
  info.max_sub_devices = device_query<cl_uint>(id, CL_DEVICE_PARTITION_MAX_SUB_DEVICES);
  info.constant_memory = device_query<cl_ulong>(id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
  info.buffer_alignment =
      std::max(device_query<cl_uint>(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1U);
  info.has_images = device_query<cl_bool>(id, CL_DEVICE_IMAGE_SUPPORT) != CL_FALSE;
  info.local_memory = device_query<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE);
  info.global_memory = device_query<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE);
  info.max_buffer_size = device_query<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info.shares_host_memory = device_query<cl_bool>(id, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE;
  info.float_config = device_query<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG);
  if (contains(info.extensions, "cl_khr_fp64")) {
    info.double_config = device_query<cl_device_fp_config>(id, CL_DEVICE_DOUBLE_FP_CONFIG);
  }
}

/// Whether a version such as "OpenCL 1.1 Mesa" or "OpenCL C 1.0" is before 1.2.
inline bool is_before_1_2(std::string_view version) {
  version.remove_prefix(std::min(version.find_first_of("0123456789"), version.size()));
  return version.starts_with("1.0") || version.starts_with("1.1");
}

/// Why the library cannot use the device at all, or "". Only OpenCL 1.0 is asked of it until its
/// version is known.
inline std::string why_unusable(cl_device_id id) {
  const std::string version = device_text(id, CL_DEVICE_VERSION);
  if (is_before_1_2(version)) return cat({"it has ", version, ", and 1.2 is needed"});
  if (device_query<cl_bool>(id, CL_DEVICE_AVAILABLE) == CL_FALSE) return "it is not available";
  if (device_query<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) {
    return "it has no compiler";
  }
  const std::string language = device_text(id, CL_DEVICE_OPENCL_C_VERSION);
  if (is_before_1_2(language)) return cat({"it has ", language, ", and 1.2 is needed"});
  if (device_query<cl_bool>(id, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) return "it is big-endian";
  return {};
}

CLFOLD_END
