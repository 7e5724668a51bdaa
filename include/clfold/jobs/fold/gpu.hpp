// A fold in the GPU's shape: in `fold`, each group leaves a row of states, and `fold_partials` does
// the same to those rows.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/jobs/fold/launcher.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* gpu_fold_kernel =
    R"(__kernel void $name($inputs,
    __global uchar* restrict out, const ulong pitch, const uint rows, const int aligned,
    __local State* shared) {
  $open
  out += get_global_id(1) * pitch;
  const uint item = get_global_id(0), across = 32 / WIDTH, lane = item % across * WIDTH;
  const ulong first = begin + (ulong)(item / across) * (rows * 32);
  $ahead
  State state = {0};
  if (first < end) $leaf_subtree(&state, first, rows, lane, aligned, $arguments);
  const uint team = max((uint)get_local_size(0), across);
  state = join_group(state, shared, team, first, rows, lane, end);
  if ((item & (team - 1)) < across && first < end) store_row(out, item / team, lane, state);
}

)";

inline void write_gpu_fold(ProgramWriter& program, const FoldSpec& job) {
  write_fold(program, job.merge, true);
  program.add(join_group_text);
  program.add(gpu_fold_kernel, {{"name", "fold"},
                                {"ahead", program.fill("$until(first + rows * 32ul)")},
                                {"leaf", "element"}});
  program.add(gpu_fold_kernel,
              {{"name", "fold_partials"},
               {"inputs", "const ulong end, __global uchar* restrict in, const ulong in_pitch"},
               {"open", "const ulong begin = 0;\nin += get_global_id(1) * in_pitch;"},
               {"ahead", ""},
               {"leaf", partial_leaf.name},
               {"arguments", partial_leaf.arguments}});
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
    std::size_t group =
        std::min({asked != 0 ? asked : 256, fold_.group_limit(), fold_partials_.group_limit()});
    if (device_.is_cpu())
      group = std::min(group, group_limit_of_stack(job().map, layout_, layout_.width));
    group = std::bit_floor(std::max<std::size_t>(group, 1));
    return {.units = compute_units(),
            .group_size = group,
            .streams = std::max<std::size_t>(group / layout_.parts(), 1),
            .waves = widest_load(job().map) != 0 ? 16U : 64U,
            .worthwhile_cost = 200,
            .worthwhile_rows = 8};
  }

  Partial launch(Part part) override {
    const bool aligned = bind(fold_, part);
    const Grid grid = aligned || results_ > 1 ? planner_.first_pass(part.count, results_)
                                              : planner_.first_pass(part.count, 1, unaligned_rows);
    States states = pass(fold_, grid, part.count, 0, aligned);
    for (std::size_t slot = 1; states.count > host_rows_ * row_size; slot = 1 - slot) {
      fold_partials_.begin().add(states.count).add(states.memory).add(pitch(states));
      states = pass(fold_partials_, planner_.later_pass(states.count, host_rows_), states.count,
                    slot, true);
    }
    return finish_with(states, part);
  }

  States pass(KernelCall& call, const Grid& grid, std::uint64_t count, std::size_t slot,
              bool aligned) {
    const States states = add_output(call, grid, count, slot);
    call.add(cl_int{aligned}).add_local(shared_bytes(grid.group_size));
    call.launch(grid.groups, grid.group_size, results_);
    return states;
  }

  KernelCall& fold_ = kernel(0, "fold");
  KernelCall& fold_partials_ = kernel(1, "fold_partials");
  GridPlanner planner_{job(), layout_, rules()};
};

CLFOLD_END
