// A fold in the CPU's shape: each work-item takes one run of rows, and leaves a row of states.
#pragma once

#include <algorithm>
#include <bit>

#include "clfold/jobs/fold/launcher.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* cpu_fold_kernel =
    R"(__kernel void fold($inputs, __global uchar* restrict out, const ulong pitch, const uint rows$claims) {
  $open
  out += get_global_id(1) * pitch;
  const ulong piece = $piece, first = begin + piece * (rows * 32ul);
  if (first >= end) return;
  $until(first + rows * 32ul)
  State result[PARTS];
  element_subtree(result, first, rows, 0, false, $arguments);
  for (uint part = 0; part < PARTS; ++part) store_row(out, piece, part * WIDTH, result[part]);
}
)";

inline void write_cpu_fold(ProgramWriter& program, const FoldSpec& job) {
  write_fold(program, job.merge, job.into.memory != nullptr);
  const Claims claims = write_claims(program);
  program.add(cpu_fold_kernel, {{"claims", claims.parameters}, {"piece", claims.piece}});
}

class CpuFoldLauncher final : public FoldLauncher {
 public:
  CpuFoldLauncher(const FoldSpec& job, const Device& device, const Layout& layout)
      : FoldLauncher(job, device, layout) {
    most_elements_ = planner_.capacity();
  }

 private:
  [[nodiscard]] GridRules rules() const {
    const std::size_t group = std::min({job().launch.group_size, fold_.group_limit(),
                                        group_limit_of_stack(job().map, layout_, row_size)});
    return {.group_size = std::bit_floor(std::max<std::size_t>(group, 1)),
            .streams = 1,
            .waves = 32,
            .worthwhile_cost = 4000,
            .worthwhile_rows = 1024};
  }

  Partial launch(Part part) override {
    bind(fold_, part);
    const Grid grid = planner_.first_pass(part.count, results_);
    const States states = add_output(fold_, grid, part.count, 0);
    claim(fold_, results_ == 1 && !job().map.arrays.empty() ? grid.groups * grid.group_size : 0);
    fold_.launch(grid.groups, grid.group_size, results_);
    return finish_with(states, part);
  }

  KernelCall& fold_ = kernel(0, "fold");
  GridPlanner planner_{job(), device_, layout_, rules()};
};

CLFOLD_END
