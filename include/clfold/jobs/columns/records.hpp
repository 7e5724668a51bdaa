// Turns the lanes of columns into their records, on the host.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/jobs/fold/host_merge.hpp"
#include "clfold/jobs/lines/spec.hpp"

namespace clfold::detail {

/// `states` has the first lane of each of the `columns`, then the second of each, and so on.
inline void finish_columns(const LinesJob& job, const MergeBatch& merge, Partial& states,
                           std::uint64_t columns, char* records) {
  const DefaultArithmetic arithmetic;
  const std::uint64_t lanes = std::min(job.partition->longest, row_size);
  combine_neighbours(lanes, [&](std::size_t left, std::size_t right) {
    if (left == 0) merge.finish();  // A new level begins.
    merge.add_run(states.data(), left * columns, states.data(), right * columns, columns);
  });
  merge.finish();
  for (std::uint64_t column = 0; column < columns; ++column, records += job.record.bytes)
    job.record.from_row(records, &states[column / row_size * merge.row_bytes()], column % row_size);
}

}  // namespace clfold::detail
