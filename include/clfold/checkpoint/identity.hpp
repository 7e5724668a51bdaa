// Names a job by what it computes, the same in every process and with every compiler.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clfold/ir/digest.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/runtime/commands.hpp"

namespace clfold::detail {

/// Copies elements of an array to `out`. A buffer is read through one of `devices`.
inline void copy_elements(const Array& array, Part part, char* out,
                          const std::vector<Device>& devices) {
  if (part.count == 0) return;
  const std::size_t offset = (array.offset + part.first) * size_of(array.type);
  const std::size_t bytes = part.count * size_of(array.type);
  if (array.host != nullptr) {
    std::char_traits<char>::copy(out, static_cast<const char*>(array.host) + offset, bytes);
    return;
  }
  for (const Device& device : devices) {
    if (device.context() != array.context) continue;
    read(device.queue(), static_cast<cl_mem>(array.memory), offset, bytes, out);
    return;
  }
  fail<InvalidArgument>({"a buffer of this call belongs to none of the reducer's devices"});
}

inline std::uint64_t array_digest(const Array& array, const std::vector<Device>& devices) {
  std::uint64_t digest = 0;
  std::string block;
  constexpr std::uint64_t step = 1U << 16U;
  for (std::uint64_t first = 0; array.seam == nullptr && first < array.size; first += step) {
    const Part part{first, smaller(step, array.size - first)};
    block.resize(part.count * size_of(array.type));
    copy_elements(array, part, block.data(), devices);
    digest = checksum(cat({digest, " ", checksum(block)}));
  }
  return digest;
}

struct JobIdentity {
  std::string type;
  std::uint64_t count = 0;
  std::uint64_t operation = 0;
  std::uint64_t map = 0;  // With the source, and the values of all parameters and tables.
};

template <class Digest = GraphDigest<>>
JobIdentity identify(const Job& job, const std::vector<Device>& devices) {
  const Method method = job.method();
  const std::uint64_t merge = method.merge != nullptr ? Digest(*method.merge, {}).value() : 0;
  ArrayDigests arrays;
  for (const Array& array : job.map.arrays) arrays.push_back(array_digest(array, devices));
  return {name_of(job.type), job.count,
          checksum(cat({method.name, " ", merge, " ", method.setting, " ", method.partial_bytes})),
          Digest(job.map, arrays).value()};
}

}  // namespace clfold::detail
