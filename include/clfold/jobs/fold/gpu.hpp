// A fold in the GPU's shape: each group leaves a row of states, and the same kernel joins those
// rows, level by level. Where it can, the last group to finish takes the next level in the same
// launch.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/codegen/tile_last.hpp"
#include "clfold/jobs/fold/launcher.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* gpu_fold_kernel =
    R"(// A launch folds the elements, or else so many `states` that lie at `place` in `levels`. It leaves `all` rows behind
// those, or in `out` if they are at most `last_rows`. Unless `later_rows` is 0, it goes on to that end.
__kernel void fold($inputs,
    const int aligned, __global uchar* levels, const ulong level_pitch, __global uchar* out, const ulong pitch,
    const uint last_rows, __local State* shared, __global uint* tickets, const uint later_rows$into,
    ulong states, const ulong place, uint rows, uint all) {
  $open
  __local uint is_last;
  const uint across = 32 / WIDTH, team = max((uint)get_local_size(0), across), streams = team / across;
  const uint item = get_global_id(0), member = item & (team - 1), lane = member % across * WIDTH;
  uint row = item >> (31 - clz(team));
  ulong first = (ulong)(item / across) * (rows * 32), count = states != 0 ? states : end - begin;
  State state = {0};
  $until(begin + first + rows * 32ul)
  if (states == 0 && first < count) element_subtree(&state, begin + first, rows, lane, aligned, $arguments);
  out += get_global_id(1) * pitch;
  levels += get_global_id(1) * level_pitch + place;
  for (;;) {
    if (states != 0 && first < count) partial_subtree(&state, first, rows, lane, true, count, levels);
    state = join_group(state, shared, team, first, rows, lane, count);
    levels += (states + 31) / 32 * $bytes;
    if (member < across && first < count) store_row(all > last_rows ? levels : out, row, lane, state);
    states = count = (all - 1) * 32ul + min(count - (all - 1) * (32ul * streams * rows), 32ul);
    const uint fan = streams * max(later_rows, 1u), shift = 31 - clz(fan);
    row >>= shift;
    const uint siblings = all > last_rows && later_rows != 0 ? min(all - row * fan, fan) : 0;
    if (!is_last_group(tickets + row, siblings, &is_last)) break;
    all = (all + fan - 1) >> shift;
    tickets += all;
    rows = later_rows;
    first = (ulong)(row * streams + member / across) * (rows * 32);
  }
  $finish
}
)";

inline void write_gpu_fold(ProgramWriter& program, const FoldSpec& job) {
  const bool finishes = job.into.memory != nullptr;
  write_fold(program, job.merge, true);
  write_join_group(program);
  write_last_group(program);
  if (finishes) write_store_result(program, job.into.finish, "__local ");
  program.add(
      gpu_fold_kernel,
      {{"bytes", job.row_bytes()},
       {"into",
        finishes ? ", __global uchar* into, const ulong into_offset, const uint finishes" : ""},
       {"finish", finishes ? "if (finishes && all == 1 && member == 0) store_result(shared, count, "
                             "into + into_offset);"
                           : ""}});
}

class GpuFoldLauncher final : public FoldLauncher {
 public:
  GpuFoldLauncher(const FoldSpec& job, const Device& device, const Layout& layout)
      : FoldLauncher(job, device, layout) {
    most_elements_ = planner_.capacity();
  }

 private:
  static constexpr std::uint64_t unaligned_rows = 16;  // Narrow loads are quickest so, on an H200.

  [[nodiscard]] GridRules rules() const {
    const std::size_t asked = job().launch.group_size;
    std::size_t group = std::min(asked != 0 ? asked : 256, fold_.group_limit());
    if (device_.is_cpu())
      group = std::min(group, group_limit_of_stack(job().map, layout_, layout_.width));
    group = std::bit_floor(std::max<std::size_t>(group, 1));
    return {.units = compute_units(),
            .group_size = group,
            .streams = std::max<std::size_t>(group / layout_.parts(), 1),
            .waves = widest_load(job().map) != 0 ? 16U : 64U,
            .worthwhile_cost = 200,
            .worthwhile_rows = 8,
            .amortising_rows = amortising_rows()};
  }

  /// A group's merges and its ticket take some microseconds. With more rows than hide that, the
  /// last groups of a costly map would leave most of the GPU idle.
  [[nodiscard]] std::uint64_t amortising_rows() const {
    constexpr double operations = 3000;  // Of a work-item, on an H200.
    const Graph& map = job().map;
    const double row = std::max(map.cost, 1.0) * layout_.width * (map.uses_double ? 2 : 1);
    if (map.has_uneven_loop || map.foreign || row >= operations) return 1;
    return std::bit_ceil(static_cast<std::uint64_t>(std::min(operations / row, 64.0)));
  }

  Partial launch(Part part) override {
    const bool aligned = bind(fold_, part);
    const Grid first = aligned || results_ > 1 ? planner_.first_pass(part.count, results_)
                                               : planner_.first_pass(part.count, 1, unaligned_rows);
    std::uint64_t left = first.states();
    const std::uint32_t later_rows = planner_.later_rows(left, host_rows_);
    std::uint64_t level_bytes = 0;
    for (; left > host_rows_ * row_size; left = planner_.grid(left, later_rows).states())
      level_bytes += pitch(left);
    const States last = room_for(left);
    const bool has_whole_rows = first.group_size >= layout_.parts();  // In one group.
    const bool chains =
        level_bytes != 0 && has_whole_rows && results_ == 1 && has_device_fence(layout_.dialect);
    const Memory* levels = level_bytes != 0 ? scratch(1, results_ * level_bytes) : last.memory;
    fold_.add(cl_int{aligned}).add(levels).add(level_bytes).add(last.memory).add(pitch(left));
    fold_.add(static_cast<cl_uint>(host_rows_)).add_local(shared_bytes(first.group_size));
    fold_.add(chains ? kept_zero(level_bytes / pitch(1) * sizeof(cl_uint)) : levels);
    fold_.add(chains ? later_rows : 0U);
    const auto& into = job().into;
    const bool finishes =
        into.memory != nullptr && part.count == job().count && has_whole_rows && layout_.units == 1;
    if (into.memory != nullptr) fold_.add(into.memory).add(into.first_byte).add(cl_uint{finishes});
    launch_levels(first, chains ? 0 : later_rows);
    return finishes ? fetch(nullptr, 0) : join_on_host(last);
  }

  /// The first level, and with `later_rows` each of the others.
  void launch_levels(Grid grid, std::uint32_t later_rows) {
    const cl_uint kept = fold_.arguments();
    for (std::uint64_t states = 0, place = 0;; grid = planner_.grid(states, later_rows)) {
      const std::uint64_t all = divide_up(grid.count, grid.span);
      fold_.begin(kept).add(states).add(place).add(grid.rows).add(static_cast<cl_uint>(all));
      fold_.launch(grid.groups, grid.group_size, results_);
      if (later_rows == 0 || all <= host_rows_) return;
      place += pitch(states);
      states = grid.states();
    }
  }

  KernelCall& fold_ = kernel(0, "fold");
  GridPlanner planner_{job(), layout_, rules()};
};

CLFOLD_END
