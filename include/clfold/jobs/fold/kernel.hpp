// The kernels of a reduction in the canonical order, and their launches.
#pragma once

#include <algorithm>
#include <memory>

#include "clfold/codegen/tile_fold.hpp"
#include "clfold/codegen/tile_store.hpp"
#include "clfold/jobs/fold/finish.hpp"
#include "clfold/jobs/fold/grid.hpp"
#include "clfold/jobs/fold/job.hpp"
#include "clfold/jobs/launcher.hpp"

namespace clfold::detail {

inline constexpr const char* cpu_fold_kernel =
    R"(__kernel void fold(INPUTS, __global uchar* restrict out, const ulong pitch, const uint rows CLAIMS) {
  OPEN_INPUTS
  out += get_global_id(1) * pitch;
  const ulong piece = OWN_PIECE, first = begin + piece * (rows * 32ul);
  if (first >= end) return;
  TAKE_TILES_UNTIL(first + rows * 32ul)
  State result[PARTS];
  element_subtree(result, first, rows, 0, false, ARGUMENTS);
  for (uint part = 0; part < PARTS; ++part) store_row(out, piece, part * WIDTH, result[part]);
}
)";

inline constexpr const char* gpu_fold_kernel =
    R"(__kernel void $name($inputs,
    __global uchar* restrict out, const ulong pitch, const uint rows, const int aligned,
    __local State* shared) {
  $opening
  out += get_global_id(1) * pitch;
  const uint item = get_global_id(0), across = 32 / WIDTH, lane = item % across * WIDTH;
  const ulong first = begin + (ulong)(item / across) * (rows * 32);
  $until
  State state = {0};
  if (first < end) $leaf_subtree(&state, first, rows, lane, aligned, $arguments);
  const uint team = max((uint)get_local_size(0), across);
  state = join_group(state, shared, team, first, rows, lane, end);
  if ((item & (team - 1)) < across && first < end) store_row(out, item / team, lane, state);
}

)";

/// The kernel `fold`, which writes one row of states per work-item or group, and on a GPU
/// `fold_partials`, which does the same to those rows. Each layer of the grid has one result of a
/// sweep.
CLFOLD_FUNCTION ProgramText FoldJob::text(const Device& device) const {
  ProgramWriter program(map, type, choose_layout(*this, device));
  const bool gpu = program.layout().gpu;
  write_merge(program, merge);
  const bool reads_rows = gpu || into.memory != nullptr;
  write_row_access(program, reads_rows);
  write_fold(program);
  const Leaf partial{"partial", "const ulong end, __global uchar* restrict in", "end, in"};
  if (reads_rows)
    write_subtree(program, partial, program.layout().apart ? 1 : merge.size > 100 ? 2 : 8, false);
  if (into.memory != nullptr) write_fold_finish(program);
  if (!gpu) {
    write_claims(program);
    program.add(cpu_fold_kernel);
    return text_for(device, program);
  }
  program.add(gpu_fold_kernel, {{"name", "fold"},
                                {"inputs", "INPUTS"},
                                {"opening", "OPEN_INPUTS"},
                                {"until", "TAKE_TILES_UNTIL(first + rows * 32ul)"},
                                {"leaf", "element"},
                                {"arguments", "ARGUMENTS"}});
  program.add(gpu_fold_kernel,
              {{"name", "fold_partials"},
               {"inputs", "const ulong end, __global uchar* restrict in, const ulong in_pitch"},
               {"opening", "const ulong begin = 0;\n  in += get_global_id(1) * in_pitch;"},
               {"until", ""},
               {"leaf", partial.name},
               {"arguments", partial.arguments}});
  return text_for(device, program);
}

class FoldLauncher final : public Launcher {
 public:
  FoldLauncher(const FoldJob& job, const Device& device)
      : Launcher(job, device, choose_layout(job, device),
                 job.key(job.into.memory != nullptr ? "fold into" : "fold")),
        fold_job_(job),
        host_rows_(job.results() > 1 || job.into.memory != nullptr
                       ? 1
                       : static_cast<std::uint64_t>(
                             std::min<double>(64 / std::max(job.merge.size, 1.0) + 1,
                                              job.states.plain != nullptr ? 32 : 2))),
        fold_(kernel(0, "fold")),
        fold_partials_(layout_.gpu ? kernel(1, "fold_partials") : fold_),
        planner_(job, device, layout_,
                 std::min(fold_.group_limit(), fold_partials_.group_limit())) {
    most_elements_ = planner_.capacity();
    if (job.launch.work_items == 0)
      most_results_ = std::max<std::size_t>((1U << 20U) / row_bytes_, 1);
  }

 private:
  Partial launch(Part part) override {
    std::uint64_t count = part.count;
    const bool aligned = bind(fold_, part);
    cl_mem results = pass(fold_, planner_.first_pass(count, results_, aligned), aligned, 0, count);
    for (std::size_t slot = 1; layout_.gpu && count > host_rows_ * row_size; slot = 1 - slot) {
      fold_partials_.begin().add(count).add(results).add(pitch(count));
      results = pass(fold_partials_, planner_.later_pass(count, host_rows_), true, slot, count);
    }
    const auto& into = fold_job_.into;
    if (into.memory != nullptr && part.count == job_.count &&
        count / row_size < layout_.most_rows()) {
      KernelCall& call = kernel(2, "fold_finish");
      call.begin().add(count).add(results).add(into.memory).add(into.first_byte).launch(1, 1);
      return fetch(results, 0);
    }
    Partial states = fetch(results, results_ * pitch(count));
    Partial rows;
    for (std::size_t at = 0; at < states.size(); at += pitch(count)) {
      fold_job_.states.join_rows(&states[at], count, row_size);
      rows.append(&states[at], row_bytes_);
    }
    return rows;
  }

  /// The bytes of the rows that hold `count` states.
  [[nodiscard]] std::uint64_t pitch(std::uint64_t count) const {
    return divide_up(count, row_size) * row_bytes_;
  }

  /// Launches `call` on `count` elements, and leaves in `count` the states that it writes.
  cl_mem pass(KernelCall& call, const Grid& grid, bool aligned, std::size_t slot,
              std::uint64_t& count) {
    const std::uint64_t rows = divide_up(count, grid.span);
    const std::uint64_t bytes = rows * row_bytes_;
    cl_mem out = rows <= host_rows_ && fold_job_.into.memory == nullptr
                     ? result(slot, results_ * bytes)
                     : scratch(slot, results_ * bytes);
    call.add(out).add(bytes).add(grid.rows);
    if (layout_.gpu) call.add(cl_int{aligned}).add_local(planner_.local_bytes());
    claim(call, results_ == 1 && !job_.map.arrays.empty() ? grid.groups * grid.group_size : 0);
    call.launch(grid.groups, grid.group_size, results_);
    count = (rows - 1) * row_size + std::min(count - (rows - 1) * grid.span, row_size);
    return out;
  }

  const FoldJob& fold_job_;
  std::size_t row_bytes_ = fold_job_.row_bytes();
  std::uint64_t host_rows_;  // The host merges this many sooner than another launch would.
  KernelCall& fold_;
  KernelCall& fold_partials_;
  GridPlanner planner_;
};

CLFOLD_FUNCTION std::unique_ptr<Runner> FoldJob::prepare(const Device& device) const {
  return std::unique_ptr<Runner>(new FoldLauncher(*this, device));
}

}  // namespace clfold::detail
