// What a device is and what it can do.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "clfold/core/scalar.hpp"
#include "clfold/runtime/api.hpp"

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

namespace detail {

template <class T>
T device_query(cl_device_id id, cl_device_info key) {
  return query<T>("clGetDeviceInfo", clGetDeviceInfo, id, key);
}

inline std::string device_text(cl_device_id id, cl_device_info key) {
  return query_text("clGetDeviceInfo", clGetDeviceInfo, id, key);
}

CLFOLD_COLD inline void read_device_info(cl_device_id id, DeviceInfo& info) {
  info.name = device_text(id, CL_DEVICE_NAME);
  info.vendor = device_text(id, CL_DEVICE_VENDOR);
  info.platform = query_text("clGetPlatformInfo", clGetPlatformInfo,
                             device_query<cl_platform_id>(id, CL_DEVICE_PLATFORM),
                             cl_platform_info{CL_PLATFORM_NAME});
  info.version = device_text(id, CL_DEVICE_VERSION);
  info.driver_version = device_text(id, CL_DRIVER_VERSION);
  info.extensions = device_text(id, CL_DEVICE_EXTENSIONS);
  info.type = device_query<cl_device_type>(id, CL_DEVICE_TYPE);
  info.compute_units = larger(device_query<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
  info.float_width = device_query<cl_uint>(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
  info.max_group_size = device_query<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  // Devices have at least three dimensions, and may have more.
  const auto extent = device_query<std::array<std::size_t, 16>>(id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  info.max_group_extent = {extent[0], extent[1], extent[2]};
  info.max_sub_devices = device_query<cl_uint>(id, CL_DEVICE_PARTITION_MAX_SUB_DEVICES);
  info.constant_memory = device_query<cl_ulong>(id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
  info.buffer_alignment = larger(device_query<cl_uint>(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1);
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

/// Why the device's arithmetic in `type` may differ from IEEE 754, or null where it does not.
inline const char* promise_obstacle(const DeviceInfo& info, Type type) {
  if (!is_real(type)) return nullptr;
  if (type == Type::f64) return info.double_config == 0 ? "it has no fp64 support" : nullptr;
  if ((info.float_config & CL_FP_DENORM) == 0) return "it flushes float denormals to zero";
  if ((info.float_config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) == 0) {
    return "its float division and square root are not correctly rounded";
  }
  return nullptr;
}

}  // namespace detail
}  // namespace clfold
