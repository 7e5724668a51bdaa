// Keeps some of a source's elements, on the host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "clfold/inputs/records.hpp"
#include "clfold/jobs/filter/job.hpp"
#include "clfold/jobs/filter/kept.hpp"
#include "clfold/jobs/host_map.hpp"

namespace clfold::detail {

class HostFilter final : public HostMap {
 public:
  HostFilter(const FilterJob& job, const HostContext& host) : HostMap(job, host), filter_(job) {}

  [[nodiscard]] std::uint64_t capacity() const override { return most_kept(); }

 private:
  Partial compute(Part part) override {
    const std::size_t record = filter_.record_bytes();
    Partial records;
    std::vector<std::size_t> lanes(rows_ * row_size);
    for_each_block(part, [&](Part elements) {
      const auto* keeps = reinterpret_cast<const std::uint32_t*>(map_.output(0));
      std::size_t found = 0;
      for (std::size_t k = 0; k < elements.count; found += keeps[k++] & 1U) lanes[found] = k;
      std::size_t at = records.size();
      found = std::min<std::uint64_t>(found, filter_.most - at / record);
      records.resize(at + found * record);
      for (std::size_t i = 1; i <= filter_.fields(); at += field_size(i++)) {
        const std::size_t size = field_size(i);
        for (std::size_t k = 0; k < found; ++k)
          map_.get_lanes(i, size, lanes[k], &records[at + k * record], 1);
      }
    });
    return records;
  }

  const FilterJob& filter_;
};

CLFOLD_FUNCTION Owned<Runner> FilterJob::prepare_on_host(const HostContext& host) const {
  return Owned<Runner>(new HostFilter(*this, host));
}

CLFOLD_FUNCTION bool FilterJob::writes_on_host() const {
  if (on_device == nullptr) return true;
  return DeviceAccess::state(on_device->device).uses_host_memory && are_on_host(on_device->given);
}

CLFOLD_FUNCTION void FilterJob::settle(const Device& device, Partial& records) const {
  if (on_device == nullptr || records.empty()) return;
  const std::uint64_t found = records.size() / record_bytes();
  const std::vector<Destination> places = on_device->add(found, *this);
  for (std::size_t i = 0, at = 0; i < fields(); at += size_of_field(i++)) {
    char* to = reach(device, *places[i].memory) + places[i].offset * size_of_field(i);
    copy_records(&records[at], record_bytes(), size_of_field(i), found, to);
  }
  records.clear();
}

}  // namespace clfold::detail
