// Takes a scan's totals from piece to piece.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "clfold/jobs/fold/host_merge.hpp"
#include "clfold/jobs/scan/spec.hpp"

namespace clfold::detail {

/// Precedes each piece.
inline void prepare_carry(const ScanSpec& job, Part piece) {
  if (piece.first != 0) return;
  job.carry = {{}, job.opening};
  job.carry.opening.resize(Record(job.map, 1).bytes);
}

/// Appends `count` elements, whose `total` is in lane 0 of that row.
inline void push_block(std::vector<ScanCarry::Block>& blocks, std::uint64_t count, Partial total,
                       const MergeBatch& merge) {
  const DefaultArithmetic arithmetic;
  for (; !blocks.empty() && blocks.back().count == count; count *= 2, blocks.pop_back()) {
    merge.add_to_right(blocks.back().total.data(), total.data(), 0, 1);
    merge.finish();
  }
  Partial prefix = total;
  if (!blocks.empty()) merge.add_to_right(blocks.back().prefix.data(), prefix.data(), 0, 1);
  merge.finish();
  blocks.push_back({count, std::move(total), std::move(prefix)});
}

}  // namespace clfold::detail
