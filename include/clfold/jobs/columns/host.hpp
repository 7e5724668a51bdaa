// Folds the columns of a matrix on the host.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "clfold/jobs/columns/records.hpp"
#include "clfold/jobs/host_map.hpp"
#include "clfold/jobs/lines/job.hpp"

namespace clfold::detail {

class HostColumns final : public HostMap {
 public:
  HostColumns(const LinesJob& job, const HostContext& host)
      : HostMap(job, host), lines_job_(job), matrix_(*job.partition), merge_(job.states) {}

  [[nodiscard]] std::uint64_t capacity() const override {
    return is_flat(matrix_) ? most_kept() : HostMap::capacity();
  }

 private:
  Partial compute(Part part) override {
    Partial partial;
    if (!is_flat(matrix_)) {
      const Partial states = fold(part, {0, matrix_.lines});
      const LineRun run{.part = part, .length = job_.count, .bytes = matrix_.lines * row_bytes_};
      std::memcpy(run.append_to(partial), states.data(), states.size());
      return partial;
    }
    const std::size_t bytes = lines_job_.record.bytes;
    char* records = LineRun{.part = part, .bytes = part.count * bytes}.append_to(partial);
    const std::uint64_t strip = rows_ * row_size;
    for (std::uint64_t at = 0; at < part.count; at += strip) {
      const Part columns{part.first + at, std::min(strip, part.count - at)};
      Partial states = fold({0, matrix_.longest}, columns);
      finish_columns(lines_job_, merge_, states, columns.count, records + at * bytes);
    }
    return partial;
  }

  /// Gives the states as `finish_columns` takes them.
  // NOLINTNEXTLINE(misc-no-recursion): each level halves the rows.
  Partial fold(Part rows, Part columns) {
    if (rows.count > row_size) {
      const std::uint64_t half = std::bit_floor(rows.count - 1);
      Partial left = fold({rows.first, half}, columns);
      const Partial right = fold({rows.first + half, rows.count - half}, columns);
      merge_.add_run(left.data(), 0, right.data(), 0,
                     std::min(rows.count - half, row_size) * columns.count);
      merge_.finish();
      return left;
    }
    Partial states(divide_up(rows.count * columns.count, row_size) * row_bytes_, '\0');
    // Whole rows of the matrix follow each other.
    const std::uint64_t together = columns.count == matrix_.lines ? rows.count : 1;
    for (std::uint64_t row = 0; row < rows.count; row += together) {
      const Part run{(rows.first + row) * matrix_.lines + columns.first, together * columns.count};
      for_each_block(run, [&](Part block) {
        store_states(states.data(), row * columns.count + block.first - run.first, 0, block.count);
      });
    }
    return states;
  }

  const LinesJob& lines_job_;
  const Partition& matrix_;
  MergeBatch merge_;
};

CLFOLD_FUNCTION Owned<Runner> ColumnsJob::prepare_on_host(const HostContext& host) const {
  return Owned<Runner>(new HostColumns(*this, host));
}

}  // namespace clfold::detail
