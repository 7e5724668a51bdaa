// Finds some places of each line's sorted order, on the host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "clfold/core/quickselect.hpp"
#include "clfold/jobs/host_map.hpp"
#include "clfold/jobs/order/places/job.hpp"

namespace clfold::detail {

template <class Rank>
class HostPlaces final : public HostMap {
 public:
  HostPlaces(const PlacesJob& job, const HostContext& host)
      : HostMap(job, host, &job.partition), places_job_(job) {}

 private:
  Partial compute(Part part) override {
    const Part lines = places_job_.lines_in(part);
    Partial records;
    std::uint64_t line = lines.first;
    ranks_.clear();
    for_each_block(places_job_.elements_of(lines), [&](Part block) {
      const auto* from = reinterpret_cast<const Rank*>(map_.output(0));
      for (const Rank* end = from + block.count; from != end;) {
        const std::uint64_t missing = places_job_.partition.length(line) - ranks_.size();
        const std::uint64_t count = std::min(missing, static_cast<std::uint64_t>(end - from));
        ranks_.insert(ranks_.end(), from, from + count);
        from += count;
        if (count != missing) return;
        finish_line(records);
        ++line;
      }
    });
    return records;
  }

  void finish_line(Partial& records) {
    if (length_ != ranks_.size()) places_job_.places(length_ = ranks_.size(), places_);
    partition_at<Rank>(ranks_, places_);
    const auto add = [&](Rank rank) {
      records.append(reinterpret_cast<const char*>(&rank), sizeof rank);
    };
    for (const std::uint64_t place : places_) add(ranks_[place]);
    add(*std::max_element(ranks_.data() + places_.back(), ranks_.data() + length_));
    ranks_.clear();
  }

  const PlacesJob& places_job_;
  std::vector<Rank> ranks_;  // Of the line at hand.
  std::vector<std::uint64_t> places_;
  std::uint64_t length_ = 0;  // That they are for.
};

CLFOLD_FUNCTION Owned<Runner> PlacesJob::prepare_on_host(const HostContext& host) const {
  if (rank() == Type::u32) return Owned<Runner>(new HostPlaces<std::uint32_t>(*this, host));
  return Owned<Runner>(new HostPlaces<std::uint64_t>(*this, host));
}

}  // namespace clfold::detail
