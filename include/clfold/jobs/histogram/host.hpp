// Counts slot numbers on the host.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "clfold/jobs/histogram/job.hpp"
#include "clfold/jobs/host_map.hpp"

namespace clfold::detail {

class HostHistogram final : public HostMap {
 public:
  HostHistogram(const HistogramJob& job, const HostContext& host)
      : HostMap(job, host), histogram_(job) {}

 private:
  Partial compute(Part part) override {
    std::vector<std::uint32_t> counts(histogram_.slots());
    for_each_block(part, [&](Part elements) {
      const auto* slots = reinterpret_cast<const std::uint32_t*>(map_.output(0));
      for (std::size_t k = 0; k < elements.count; ++k) ++counts[slots[k]];
    });
    return histogram_.widen(
        {reinterpret_cast<const char*>(counts.data()), counts.size() * sizeof counts[0]});
  }

  const HistogramJob& histogram_;
};

CLFOLD_FUNCTION Owned<Runner> HistogramJob::prepare_on_host(const HostContext& host) const {
  return Owned<Runner>(new HostHistogram(*this, host));
}

}  // namespace clfold::detail
