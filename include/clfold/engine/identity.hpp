// Names a job by what it computes, the same in every process and with every compiler.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clfold/engine/digest.hpp"
#include "clfold/engine/job.hpp"

namespace clfold::detail {

struct JobIdentity {
  std::string type;
  std::uint64_t count = 0;
  std::uint64_t operation = 0;
  std::uint64_t map = 0;  // With the source, and the values of all parameters and tables.
};

template <class Digest = GraphDigest<>>
JobIdentity identify(const Job& job, const std::vector<Device>& devices) {
  const Method method = job.method();
  const std::uint64_t merge = method.merge != nullptr ? Digest(*method.merge, devices).value() : 0;
  return {name_of(job.type), job.count,
          checksum(cat({method.name, " ", merge, " ", method.setting, " ", method.partial_bytes})),
          Digest(job.map, devices).value()};
}

}  // namespace clfold::detail
