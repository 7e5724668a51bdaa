// Divides a device's compute units in a way that its driver offers.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "clfold/runtime/api.hpp"
#include "clfold/runtime/device_info.hpp"

CLFOLD_BEGIN_COLD

inline void require_parts(const DeviceInfo& info, std::size_t parts, std::size_t most) {
  if (parts != 0 && parts <= most) return;
  fail<InvalidArgument>({"cannot split \"", info.name, "\" into ", parts, " parts; its limit is ",
                         std::max<std::size_t>(most, 1)});
}

/// `parts` sub-devices. Their references are kept for good, so they outlive all that was made on
/// them, as whole devices do.
inline std::vector<cl_device_id> partition(cl_device_id id, const DeviceInfo& info,
                                           std::size_t parts) {
  using Property = cl_device_partition_property;
  const auto ways = device_query<std::array<Property, 16>>(id, CL_DEVICE_PARTITION_PROPERTIES);
  const bool by_counts = std::count(ways.begin(), ways.end(), CL_DEVICE_PARTITION_BY_COUNTS) != 0;
  const bool equally = std::count(ways.begin(), ways.end(), CL_DEVICE_PARTITION_EQUALLY) != 0;
  const std::size_t units = info.compute_units;
  const std::size_t most =
      by_counts || equally ? std::min(info.max_sub_devices, info.compute_units) : 1;
  require_parts(info, parts, most);
  std::vector<Property> request(parts + 3);  // Zeros end the counts and the list.
  request[0] = by_counts ? CL_DEVICE_PARTITION_BY_COUNTS : CL_DEVICE_PARTITION_EQUALLY;
  for (std::size_t part = 0; part < (by_counts ? parts : 1); ++part) {
    request[part + 1] = static_cast<Property>((units + part) / parts);
  }
  // Equal parts come as many as fit.
  std::vector<cl_device_id> ids(by_counts ? parts : units / (units / parts));
  check(
      clCreateSubDevices(id, request.data(), static_cast<cl_uint>(ids.size()), ids.data(), nullptr),
      "clCreateSubDevices");
  for (; ids.size() > parts; ids.pop_back()) {
    if (ids.back() != nullptr) release(ids.back());
  }
  return ids;
}

CLFOLD_END
