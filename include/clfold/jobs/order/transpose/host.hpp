// Stores the ranks of some columns one after another, on the host.
#pragma once

#include <cstdint>

#include "clfold/jobs/host_map.hpp"
#include "clfold/jobs/order/transpose/job.hpp"

namespace clfold::detail {

template <class Rank>
class HostTranspose final : public HostMap {
 public:
  HostTranspose(const TransposeJob& job, const HostContext& host)
      : HostMap(job, host, &job.partition), transpose_(job) {}

 private:
  Partial compute(Part part) override {
    const Part rows = transpose_.lines_in(part);
    const Part columns = transpose_.columns;
    const std::uint64_t height = transpose_.partition.lines;
    auto* out = reinterpret_cast<Rank*>(reach(host_.device, *transpose_.out));
    std::uint64_t row = rows.first;
    std::uint64_t column = 0;
    const auto store = [&](Part block) {
      const auto* ranks = reinterpret_cast<const Rank*>(map_.output(0));
      for (std::uint64_t i = 0; i < block.count; ++i) {
        out[column * height + row] = ranks[i];
        if (++column != columns.count) continue;
        column = 0;
        ++row;
      }
    };
    if (transpose_.has_all_columns()) for_each_block(transpose_.elements_of(rows), store);
    while (row < rows.end())
      for_each_block({transpose_.partition.start(row) + columns.first, columns.count}, store);
    return {};
  }

  const TransposeJob& transpose_;
};

CLFOLD_FUNCTION Owned<Runner> TransposeJob::prepare_on_host(const HostContext& host) const {
  if (rank() == Type::u32) return Owned<Runner>(new HostTranspose<std::uint32_t>(*this, host));
  return Owned<Runner>(new HostTranspose<std::uint64_t>(*this, host));
}

}  // namespace clfold::detail
