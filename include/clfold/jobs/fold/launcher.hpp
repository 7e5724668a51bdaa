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
  if (!reads_rows) return;
  // These rows must not take more of a GPU's registers than those of the elements.
  const unsigned fitting = output_bytes(program.map()) * layout.width > 16 ? 4 : 8;
  write_subtree(program, partial_leaf,
                layout.out_of_line       ? 1
                : merge.size > light_map ? 2
                                         : fitting);
}

/// Defines `store_finished`, which writes the real number that `finish` makes of a state's lane 0.
inline void write_store_finished(ProgramWriter& program, const Graph& finish) {
  std::string inputs;
  for (std::size_t i = 0; i < program.fields(); ++i) {
    inputs += fill("  const $type x$field = *(const $type*)&state.f$field;\n",
                   {{"type", name_of(program.field(i))}, {"field", i}});
  }
  program.add(R"(CLFOLD_INLINE void store_finished(__global uchar* out, const State state) {
  $fields
  TYPE1 result;
  $body
  *(__global TYPE1*)out = isnan(result) ? $nan : result;
}

)",
              {{"fields", inputs},
               {"body", program.body(finish, 1, {"  result = $value;\n", 1})},
               {"nan", program.field(0) == Type::f32 ? "as_float(0x7FC00000u)"
                                                     : "as_double(0x7FF8000000000000ul)"}});
}

/// Defines `store_result`, which does what the host would do with one row of states in `space`.
inline void write_store_result(ProgramWriter& program, const Graph& finish, const char* space) {
  write_join_lanes(program);
  finish.outputs.empty() ? write_store_records(program) : write_store_finished(program, finish);
  program.add(
      R"(CLFOLD_INLINE void store_result($pointer row, const uint filled, __global uchar* out) {
  const uint tiles = (filled + WIDTH - 1) / WIDTH;
  for (uint tile = 0; tile < tiles; ++tile) row[tile] = join_lanes(row[tile], filled - tile * WIDTH, 32);
  for (uint step = 1; step < tiles; step *= 2) {
    for (uint tile = 0; tile + step < tiles; tile += 2 * step) row[tile] = merge(row[tile], row[tile + step]);
  }
  $store;
}

)",
      {{"pointer", cat({space, "State*"})},
       {"store", finish.outputs.empty() ? "store_records(out, 0, row[0], 1)"
                                        : "store_finished(out, row[0])"}});
}

class FoldLauncher : public LauncherOf<FoldSpec> {
 protected:
  struct States {
    const Memory* memory;
    std::uint64_t count;  // For each result.
  };

  FoldLauncher(const FoldSpec& job, const Device& device, const Layout& layout)
      : LauncherOf(job, device, layout) {
    starts_with_all_ = true;
    constexpr std::size_t layer_bytes = 1U << 20U;  // For one row of each result in a launch.
    if (job.launch.work_items == 0)
      most_results_ = std::max<std::size_t>(layer_bytes / row_bytes_, 1);
    if (job.results() > 1 || job.into.memory != nullptr) return;
    constexpr double launch_cost = 64;  // In the host's operations on a row.
    host_rows_ = static_cast<std::uint64_t>(std::min<double>(
        launch_cost / std::max(job.merge.size, 1.0) + 1, job.states.plain != nullptr ? 32 : 2));
  }

  /// For the last states of each result.
  States room_for(std::uint64_t count) {
    const std::size_t bytes = results_ * pitch(count);
    const bool is_fetched = count <= host_rows_ * row_size && job().into.memory == nullptr;
    return {is_fetched ? result(0, bytes) : scratch(0, bytes), count};
  }

  /// Joins what the last pass has left.
  Partial join_on_host(States left) {
    if (is_enqueued() && job().into.memory == nullptr) {
      // The call keeps its job.
      fetch_later(left.memory, pitch(left.count), [&job = job(), left](Partial& rows) {
        job.states.join_rows(rows.data(), left.count, row_size);
        rows.resize(job.row_bytes());
      });
      return {};
    }
    Partial states = fetch(left.memory, results_ * pitch(left.count));
    if (results_ == 1) {
      job().states.join_rows(states.data(), left.count, row_size);
      states.resize(row_bytes_);
      return states;
    }
    Partial rows;
    for (std::size_t at = 0; at < states.size(); at += pitch(left.count)) {
      job().states.join_rows(&states[at], left.count, row_size);
      rows.append(&states[at], row_bytes_);
    }
    return rows;
  }

  /// The bytes of one result's rows.
  [[nodiscard]] std::uint64_t pitch(std::uint64_t states) const {
    return divide_up(states, row_size) * row_bytes_;
  }

  std::uint64_t host_rows_ = 1;  // The host merges this many sooner than another launch would.

 private:
  std::size_t row_bytes_ = job().row_bytes();
};

CLFOLD_END
