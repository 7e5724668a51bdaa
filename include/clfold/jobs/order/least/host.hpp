// Keeps the least ranks of each row, on the host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "clfold/jobs/host_map.hpp"
#include "clfold/jobs/order/least/job.hpp"

namespace clfold::detail {

template <class Rank>
class HostLeast final : public HostMap {
 public:
  HostLeast(const LeastJob& job, const HostContext& host)
      : HostMap(job, host, &job.partition), least_(job) {}

 private:
  Partial compute(Part part) override {
    const std::uint64_t columns = least_.partition.longest;
    Partial partial(LeastJob::header_bytes, '\0');
    set_count(partial, 0, part.first / columns);
    std::uint64_t column = part.first % columns;
    start_row();
    for_each_block(part, [&](Part block) {
      const auto* ranks = reinterpret_cast<const Rank*>(map_.output(0));
      for (std::uint64_t done = 0; done < block.count;) {
        const std::uint64_t count = std::min(columns - column, block.count - done);
        offer(ranks + done, count, column);
        done += count;
        column += count;
        if (column != columns && block.first + done != part.end()) return;
        least_.keep_least(held_);
        partial.append(reinterpret_cast<const char*>(held_.data()), least_.row_bytes());
        column = 0;
        start_row();
      }
    });
    return partial;
  }

  void start_row() {
    held_.clear();
    has_threshold_ = false;
  }

  void offer(const Rank* ranks, std::uint64_t count, std::uint64_t column) {
    for (std::uint64_t i = 0; i < count; ++i) {
      if (has_threshold_) {
        const auto is_below = [threshold = threshold_](Rank rank) { return rank < threshold; };
        i = static_cast<std::uint64_t>(std::find_if(ranks + i, ranks + count, is_below) - ranks);
        if (i == count) return;
      }
      held_.push_back({ranks[i], column + i});
      if (held_.size() < 2 * least_.k) continue;
      least_.keep_least(held_);
      threshold_ = static_cast<Rank>(held_.back().rank);
      has_threshold_ = true;
    }
  }

  const LeastJob& least_;
  std::vector<Candidate> held_;
  Rank threshold_ = 0;  // That `k` earlier ranks do not exceed.
  bool has_threshold_ = false;
};

CLFOLD_FUNCTION Owned<Runner> LeastJob::prepare_on_host(const HostContext& host) const {
  if (rank() == Type::u32) return Owned<Runner>(new HostLeast<std::uint32_t>(*this, host));
  return Owned<Runner>(new HostLeast<std::uint64_t>(*this, host));
}

}  // namespace clfold::detail
