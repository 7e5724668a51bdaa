// Names a job by what it computes, the same in every process and with every compiler.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "clfold/ir/digest.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/runtime/commands.hpp"

namespace clfold::detail {

/// Copies elements of an array, with any gaps between them, to `out`. A buffer is read through one
/// of `devices`.
inline void copy_elements(const Array& array, Part part, char* out,
                          const std::vector<Device>& devices) {
  if (part.count == 0) return;
  const std::size_t offset = (array.offset + part.first * array.stride) * size_of(array.type);
  const std::size_t bytes = array.bytes(part.count);
  if (array.host != nullptr) {
    std::char_traits<char>::copy(out, static_cast<const char*>(array.host) + offset, bytes);
    return;
  }
  for (const Device& device : devices) {
    if (!share_context(device, *array.home)) continue;
    read(device, *array.memory, offset, bytes, out);
    return;
  }
  fail<InvalidArgument>({"a buffer of this call belongs to none of the reducer's devices"});
}

inline std::uint64_t array_digest(const Array& array, const std::vector<Device>& devices) {
  std::uint64_t digest = 0;
  std::string block;
  constexpr std::uint64_t step = 1U << 16U;
  for (std::uint64_t first = 0; array.seam == nullptr && first < array.size; first += step) {
    const Part part{first, std::min(step, array.size - first)};
    block.resize(part.count * size_of(array.type));
    copy_elements(array, part, block.data(), devices);
    digest = checksum(cat({digest, " ", checksum(block)}));
  }
  return digest;
}

/// Only the members that are loaded count, since the padding of a struct may hold anything.
inline std::uint64_t records_digest(const Graph& map, std::size_t index,
                                    const std::vector<Device>& devices) {
  const Array& array = map.arrays[index];
  const std::uint64_t record = array.stride * size_of(array.type);
  const std::uint64_t step = std::max<std::uint64_t>((1U << 20U) / record, 1);
  std::uint64_t digest = 0;
  std::string block;
  for (std::uint64_t first = 0; first < array.size; first += step) {
    const Part part{first, std::min(step, array.size - first)};
    block.resize(array.bytes(part.count));
    copy_elements(array, part, block.data(), devices);
    std::string members;
    for (const Node& node : map.nodes) {
      for (std::size_t i = 0; node.code == Code::load && node.data == index && i < part.count; ++i)
        members.append(&block[i * record + map[node.a].data], size_of(node.type));
    }
    digest = checksum(cat({digest, " ", checksum(members)}));
  }
  return digest;
}

struct JobIdentity {
  std::string type;
  std::uint64_t count = 0;
  std::uint64_t operation = 0;
  std::uint64_t map = 0;  // With the source, and the values of all parameters and tables.
};

template <class Digest = GraphDigest>
JobIdentity identify(const Job& job, const std::vector<Device>& devices) {
  const Signature signature = job.signature();
  std::uint64_t merge = job.has_merge() ? Digest(job.merge, {}).value() : 0;
  if (signature.table != nullptr) merge += array_digest(*signature.table, devices);
  ArrayDigests arrays;
  for (const Array& array : job.map.arrays) {
    arrays.push_back(array.has_records ? records_digest(job.map, arrays.size(), devices)
                                       : array_digest(array, devices));
  }
  return {name_of(job.type), job.count,
          checksum(cat(
              {signature.name, " ", merge, " ", signature.setting, " ", signature.partial_bytes})),
          Digest(job.map, arrays).value()};
}

}  // namespace clfold::detail
