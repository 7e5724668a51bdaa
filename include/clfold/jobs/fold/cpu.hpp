// A fold in the CPU's shape: each work-item takes one run of rows, and leaves a row of states.
#pragma once

#include <algorithm>
#include <bit>

#include "clfold/jobs/fold/launcher.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* cpu_fold_kernel =
    R"(__kernel void fold($inputs, __global uchar* restrict out, const ulong pitch, const uint rows) {
  $open
  out += get_global_id(1) * pitch;
  const ulong piece = get_global_id(0), first = begin + piece * (rows * 32ul);
  if (first >= end) return;
  $until(first + rows * 32ul)
  State result[PARTS];
  element_subtree(result, first, rows, 0, false, $arguments);
  for (uint part = 0; part < PARTS; ++part) store_row(out, piece, part * WIDTH, result[part]);
}
)";

inline constexpr const char* fold_finish_kernel =
    R"(__kernel void fold_finish(const ulong end, __global uchar* restrict in,
    __global uchar* restrict out, const ulong out_offset) {
  State row[PARTS];
  partial_subtree(row, 0, end / 32 + 1, 0, true, end, in);
  store_result(row, min(end, 32ul), out + out_offset);
}
)";

inline void write_cpu_fold(ProgramWriter& program, const FoldSpec& job) {
  write_fold(program, job.merge, job.into.memory != nullptr);
  program.add(cpu_fold_kernel);
  if (job.into.memory == nullptr) return;
  write_store_result(program, job.into.finish, "");
  program.add(fold_finish_kernel);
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
    // Runs are powers of two, so with one for each core nearly half of the cores could get none.
    const std::uint64_t least_waves = compute_units() > 1 ? 2 : 1;
    return {.units = compute_units(),
            .group_size = std::bit_floor(std::max<std::size_t>(group, 1)),
            .streams = 1,
            .waves = std::max(items_per_core(32), least_waves),
            .worthwhile_cost = is_direct() ? 100. : 4000.,
            .worthwhile_rows = 1024};
  }

  Partial launch(Part part) override {
    bind(fold_, part);
    const std::uint64_t rows = results_ == 1 ? cached_rows(part.count) : 0;
    const Grid grid = rows != 0 ? planner_.with_rows(part.count, rows)
                                : planner_.first_pass(part.count, results_);
    const States left = room_for(grid.states());
    fold_.add(left.memory).add(pitch(left.count)).add(grid.rows);
    fold_.launch(grid.groups, grid.group_size, results_);
    const auto& into = job().into;
    if (into.memory == nullptr || part.count != job().count ||
        left.count / row_size >= layout_.most_rows())
      return join_on_host(left);
    KernelCall& call = kernel(1, "fold_finish").begin().add(left.count).add(left.memory);
    call.add(into.memory).add(into.first_byte).launch(1, 1);
    return fetch(nullptr, 0);
  }

  KernelCall& fold_ = kernel(0, "fold");
  GridPlanner planner_{job(), layout_, rules()};
};

CLFOLD_END
