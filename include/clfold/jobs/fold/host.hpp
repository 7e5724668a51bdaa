// A reduction in the canonical order, on the host.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <vector>

#include "clfold/jobs/fold/host_merge.hpp"
#include "clfold/jobs/fold/job.hpp"
#include "clfold/jobs/host_map.hpp"
#include "clfold/jobs/same_numbers.hpp"

namespace clfold::detail {

class HostFold final : public HostMap {
 public:
  HostFold(const FoldJob& job, const HostContext& host)
      : HostMap(job, host), plain_(job.states.plain), merge_(job.states) {}

 private:
  static constexpr std::uint64_t most_at_once = 4096;  // Their states stay in the cache.

  // NOLINTNEXTLINE(misc-no-recursion): each level halves the part.
  Partial compute(Part part) override {
    if (part.count <= most_at_once) return fold(part);
    const std::uint64_t half = std::bit_floor(part.count - 1);
    Partial left = compute({part.first, half});
    const Partial right = compute({part.first + half, part.count - half});
    merge_.add(left.data(), 0, right.data(), 0, std::min(part.count - half, row_size));
    merge_.finish();
    return left;
  }

  Partial fold(Part part) {
    // Eight rows at a time spare a cheap map the copies.
    const bool in_eights = plain_ != nullptr && rows_ == 8 && part.count % (8 * row_size) == 0 &&
                           size_of(job_.type) >= 4;
    const std::uint64_t span = in_eights ? 8 * row_size : row_size;
    states_.resize(divide_up(part.count, span) * row_bytes_);
    for_each_block(part, [&](Part elements) {
      const std::uint64_t at = elements.first - part.first;
      if (!in_eights) {
        store_states(states_.data(), at, 0, divide_up(elements.count, row_size) * row_size);
        return;
      }
      char* to = &states_[at / span * row_bytes_];
      for (std::size_t i = 0; i < job_.map.outputs.size(); to += row_size * field_size(i++))
        plain_->eight_rows(map_.output(i), to);
    });
    merge_.join_rows(states_.data(), part.count, span);
    return states_.substr(0, row_bytes_);
  }

  const PlainMerge* plain_;
  MergeBatch merge_;
  Partial states_;
};

CLFOLD_FUNCTION bool FoldJob::agrees(const Partial& saved, const Partial& fresh) const {
  const bool lacks_fields = saved.size() != fresh.size();
  std::size_t theirs = 0;
  for (std::size_t ours = 0, field = 0; ours < fresh.size();
       field = (field + 1) % map.outputs.size()) {
    const Type own = map[map.outputs[field]].type;
    const std::size_t bytes = row_size * size_of(own);
    bool is_saved = true;
    for (const std::size_t added : added_fields) is_saved &= !lacks_fields || added != field;
    if (is_saved) {
      if (saved.size() - theirs < bytes) return false;
      if (!same_numbers(own, &saved[theirs], &fresh[ours], row_size)) return false;
      theirs += bytes;
    }
    ours += bytes;
  }
  return theirs == saved.size();
}

CLFOLD_FUNCTION Owned<Runner> FoldJob::prepare_on_host(const HostContext& host) const {
  return Owned<Runner>(new HostFold(*this, host));
}

}  // namespace clfold::detail
