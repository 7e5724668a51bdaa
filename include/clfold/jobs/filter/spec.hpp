// What a filter's launchers need to know of their job.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "clfold/codegen/layout.hpp"
#include "clfold/jobs/job.hpp"

namespace clfold::detail {

struct KeptOnDevice;

class FilterSpec : public Job {
 public:
  using Job::Job;

  [[nodiscard]] std::size_t fields() const { return map.outputs.size() - 1; }
  [[nodiscard]] std::size_t size_of_field(std::size_t i) const {
    return size_of(map[map.outputs[i + 1]].type);
  }
  [[nodiscard]] std::size_t record_bytes() const { return output_bytes(map) - 4; }

  std::uint64_t most = count;  // Only the first so many are kept.
  KeptOnDevice* on_device = nullptr;
};

/// The field of each of a partial's records that starts at byte `at`.
template <class T>
std::vector<T> field_of(const Partial& records, std::size_t record_bytes, std::size_t at) {
  std::vector<T> values(records.size() / record_bytes);
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::memcpy(&values[i], &records[i * record_bytes + at], sizeof(T));
  }
  return values;
}

}  // namespace clfold::detail
