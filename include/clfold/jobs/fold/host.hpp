// A reduction in the canonical order, on the host.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "clfold/jobs/fold/job.hpp"
#include "clfold/jobs/host_map.hpp"
#include "clfold/jobs/same_numbers.hpp"

namespace clfold::detail {

class HostFold final : public HostMap {
 public:
  explicit HostFold(const FoldJob& job)
      : HostMap(job), merge_(job.states), row_bytes_(job.row_bytes()) {}

 private:
  Partial compute(Part part) override {
    // Eight rows at a time spare a cheap map the copies.
    const bool in_eights = merge_.plain != nullptr && rows_ == 8 &&
                           part.count % (8 * row_size) == 0 && size_of(job_.type) >= 4;
    const std::uint64_t span = in_eights ? 8 * row_size : row_size;
    states_.resize(divide_up(part.count, span) * row_bytes_);
    char* to = states_.data();
    for_each_block(part, [&](Part elements) {
      for (std::size_t first = 0; first < elements.count; first += span) {
        for (std::size_t i = 0; i < job_.map.outputs.size(); ++i) {
          const std::size_t size = size_of(job_.map[job_.map.outputs[i]].type);
          if (in_eights) {
            merge_.plain->eight_rows(map_.output(i), to);
          } else {
            map_.get_lanes(i, size, first, to, row_size);
          }
          to += row_size * size;
        }
      }
    });
    merge_.join_rows(states_.data(), part.count, span);
    return states_.substr(0, row_bytes_);
  }

  const HostMerge& merge_;
  std::size_t row_bytes_;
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

CLFOLD_FUNCTION Owned<Runner> FoldJob::prepare_on_host() const {
  return Owned<Runner>(new HostFold(*this));
}

}  // namespace clfold::detail
