// The records of a map's values, computed on the host.
#pragma once

#include <memory>

#include "clfold/jobs/collect/job.hpp"
#include "clfold/jobs/host_map.hpp"

namespace clfold::detail {

class HostCollect final : public HostMap {
 public:
  HostCollect(const Job& job, const HostContext& host) : HostMap(job, host) {}

  [[nodiscard]] std::uint64_t capacity() const override { return most_kept(); }

 private:
  Partial compute(Part part) override {
    const std::size_t size = size_of(job_.type);
    const std::size_t fields = job_.map.outputs.size();
    Partial records(static_cast<std::size_t>(part.count) * fields * size, '\0');
    char* to = records.data();
    for_each_block(part, [&](Part elements) {
      for (std::size_t k = 0; k < elements.count; ++k) {
        for (std::size_t i = 0; i < fields; ++i, to += size) map_.get_lanes(i, size, k, to, 1);
      }
    });
    return records;
  }
};

CLFOLD_FUNCTION Owned<Runner> CollectJob::prepare_on_host(const HostContext& host) const {
  return Owned<Runner>(new HostCollect(*this, host));
}

}  // namespace clfold::detail
