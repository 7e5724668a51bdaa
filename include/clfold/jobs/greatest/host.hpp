// Keeps each slot's greatest rank, on the host.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/jobs/greatest/job.hpp"
#include "clfold/jobs/host_map.hpp"

namespace clfold::detail {

class HostGreatest final : public HostMap {
 public:
  HostGreatest(const GreatestJob& job, const HostContext& host)
      : HostMap(job, host), bytes_(job.signature().partial_bytes) {}

 private:
  Partial compute(Part part) override {
    Partial words(bytes_, '\0');
    for_each_block(part, [&](Part elements) {
      const auto* slots = reinterpret_cast<const std::uint32_t*>(map_.output(0));
      for (std::size_t k = 0; k < elements.count; ++k) {
        std::uint64_t rank = 0;
        map_.get_lanes(1, field_size(1), k, reinterpret_cast<char*>(&rank), 1);
        const std::size_t word = std::size_t{2} * slots[k];
        set_count(words, word, std::max(rank, count_at<std::uint64_t>(words, word)));
        set_count(words, word + 1, 1);
      }
    });
    return words;
  }

  std::size_t bytes_;
};

CLFOLD_FUNCTION Owned<Runner> GreatestJob::prepare_on_host(const HostContext& host) const {
  return Owned<Runner>(new HostGreatest(*this, host));
}

}  // namespace clfold::detail
