// What both shapes of a fold share: the rows of states that a kernel leaves, and their end.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/codegen/tile_finish.hpp"
#include "clfold/codegen/tile_fold.hpp"
#include "clfold/codegen/tile_store.hpp"
#include "clfold/jobs/fold/grid.hpp"
#include "clfold/jobs/fold/spec.hpp"
#include "clfold/jobs/launcher.hpp"

CLFOLD_BEGIN_WARM

/// The rows of states that an earlier kernel has left.
inline constexpr Leaf partial_leaf{"partial", "const ulong end, __global uchar* restrict in",
                                   "end, in"};

/// Defines `element_subtree` and `store_row`, and with `reads_rows` also `partial_subtree`.
inline void write_fold(ProgramWriter& program, const Graph& merge, bool reads_rows) {
  const Layout& layout = program.layout();
  write_merge(program, merge);
  write_row_access(program, reads_rows);
  write_subtree(program, {}, layout.unroll, program.has_aligned_loads());
  if (reads_rows)
    write_subtree(program, partial_leaf, layout.out_of_line ? 1 : merge.size > light_map ? 2 : 8);
}

/// Defines `fold_finish`, whose one work-item does what the host would do with `end` states.
inline void write_fold_finish(ProgramWriter& program) {
  write_join_lanes(program);
  write_store_records(program);
  program.add(R"(__kernel void fold_finish(const ulong end, __global uchar* restrict in,
    __global uchar* restrict out, const ulong out_offset) {
  State row[32 / WIDTH];
  const uint filled = min(end, 32ul), tiles = (filled + WIDTH - 1) / WIDTH;
  for (uint tile = 0; tile < tiles; tile += PARTS) {
    partial_subtree(row + tile, 0, end / 32 + 1, tile * WIDTH, true, end, in);
  }
  for (uint tile = 0; tile < tiles; ++tile) row[tile] = join_lanes(row[tile], filled - tile * WIDTH, 32);
  for (uint step = 1; step < tiles; step *= 2) {
    for (uint tile = 0; tile + step < tiles; tile += 2 * step) row[tile] = merge(row[tile], row[tile + step]);
  }
  store_records(out + out_offset, 0, row[0], 1);
}
)");
}

class FoldLauncher : public LauncherOf<FoldSpec> {
 protected:
  struct States {
    const Memory* memory;
    std::uint64_t count;  // For each result.
  };

  FoldLauncher(const FoldSpec& job, const Device& device, const Layout& layout)
      : LauncherOf(job, device, layout) {
    constexpr std::size_t layer_bytes = 1U << 20U;  // For one row of each result in a launch.
    if (job.launch.work_items == 0)
      most_results_ = std::max<std::size_t>(layer_bytes / row_bytes_, 1);
    if (job.results() > 1 || job.into.memory != nullptr) return;
    constexpr double launch_cost = 64;  // In the host's operations on a row.
    host_rows_ = static_cast<std::uint64_t>(std::min<double>(
        launch_cost / std::max(job.merge.size, 1.0) + 1, job.states.plain != nullptr ? 32 : 2));
  }

  /// Adds the arguments `out`, `pitch` and `rows` for a pass over `count` elements.
  States add_output(KernelCall& call, const Grid& grid, std::uint64_t count, std::size_t slot) {
    const std::uint64_t rows = divide_up(count, grid.span);
    const std::uint64_t bytes = rows * row_bytes_;
    const Memory* out = rows <= host_rows_ && job().into.memory == nullptr
                            ? result(slot, results_ * bytes)
                            : scratch(slot, results_ * bytes);
    call.add(out).add(bytes).add(grid.rows);
    return {out, (rows - 1) * row_size + std::min(count - (rows - 1) * grid.span, row_size)};
  }

  /// Joins what the last pass over `part` has left.
  Partial finish_with(States left, Part part) {
    const auto& into = job().into;
    if (into.memory != nullptr && part.count == job().count &&
        left.count / row_size < layout_.most_rows()) {
      KernelCall& call = kernel(2, "fold_finish").begin().add(left.count).add(left.memory);
      call.add(into.memory).add(into.first_byte).launch(1, 1);
      return fetch(left.memory, 0);
    }
    Partial states = fetch(left.memory, results_ * pitch(left));
    if (results_ == 1) {
      job().states.join_rows(states.data(), left.count, row_size);
      states.resize(row_bytes_);
      return states;
    }
    Partial rows;
    for (std::size_t at = 0; at < states.size(); at += pitch(left)) {
      job().states.join_rows(&states[at], left.count, row_size);
      rows.append(&states[at], row_bytes_);
    }
    return rows;
  }

  /// The bytes of one result's rows.
  [[nodiscard]] std::uint64_t pitch(States states) const {
    return divide_up(states.count, row_size) * row_bytes_;
  }

  std::uint64_t host_rows_ = 1;  // The host merges this many sooner than another launch would.

 private:
  std::size_t row_bytes_ = job().row_bytes();
};

CLFOLD_END
