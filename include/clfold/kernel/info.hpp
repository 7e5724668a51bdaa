// What a built kernel reports about itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace clfold {

/// What a kernel needs and allows on its device. Sizes are in bytes.
struct KernelInfo {
  std::string name;
  std::vector<std::string> parameters;  ///< As declared, such as "__global float* out".
  std::size_t max_group_size = 0;
  std::size_t preferred_group_multiple = 0;
  std::uint64_t local_memory = 0;    ///< Of a group, without the `Local` arguments.
  std::uint64_t private_memory = 0;  ///< Of a work-item.
};

}  // namespace clfold
