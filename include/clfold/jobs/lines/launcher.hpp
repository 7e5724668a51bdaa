// What the kernels of rows, segments and columns share.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "clfold/codegen/tile_finish.hpp"
#include "clfold/codegen/tile_fold.hpp"
#include "clfold/codegen/tile_store.hpp"
#include "clfold/jobs/launcher.hpp"
#include "clfold/jobs/lines/spec.hpp"
#include "clfold/jobs/lines/text.hpp"

CLFOLD_BEGIN_WARM

using ChunkSlot = std::array<std::uint64_t, 4>;  // A line, a chunk's start in it, and its length.

/// With the chunk's row of states.
inline std::size_t slot_bytes(const Computation& job) {
  return sizeof(ChunkSlot) + row_size * output_bytes(job.map);
}

inline Layout lines_layout(const Computation& job, const Device& device) {
  Layout layout = choose_layout(job, device);
  // A row's work-items must be in one group. The other shape suits any device.
  const DeviceInfo& info = device.info();
  const std::uint64_t fitting = info.local_memory / (local_state_bytes(job.map, layout.width) + 8);
  if (std::min<std::uint64_t>({fitting, info.max_group_size, info.max_group_extent[0]}) <
      layout.parts())
    layout.gpu = false;
  layout.lines = true;
  layout.batch = 1;
  layout.in_registers = false;
  // One work-item may join all the chunks of a launch, each of which has two slots.
  const std::uint64_t chunks = host_piece_bytes / (2 * slot_bytes(job)) + 1;
  layout.levels =
      std::max(static_cast<unsigned>(std::bit_width(chunks)), has_large_state(job) ? 8U : 17U);
  return layout;
}

/// Defines `line_subtree`, `store_row`, `partial` and `store_records`.
inline void write_line_fold(ProgramWriter& program, const Graph& merge, bool crosses) {
  write_merge(program, merge);
  write_row_access(program, true);
  write_store_records(program);
  // Where arrays are read, a whole vector is quicker than the line's last few elements.
  const bool stays_inside = !crosses && widest_load(program.map()) == 0;
  program.add(line_leaf_text, {{"bound", stays_inside ? "min(end, line_start + length)" : "end"}});
  write_subtree(program,
                {"line", "const ulong length, const ulong stride, $parameters",
                 "length, stride, $arguments", "length"},
                program.layout().unroll, program.has_aligned_loads());
}

class LineLauncher : public LauncherOf<LinesJob> {
 protected:
  LineLauncher(const LinesJob& job, const Device& device, const Layout& layout)
      : LauncherOf(job, device, layout),
        partition_(*job.partition),
        direct_(job.output->direct && job.output->direct->home == device ? &*job.output->direct
                                                                         : nullptr) {}

  /// Adds the arguments `out` and `out_offset` for the records of these lines.
  void add_output(KernelCall& call, Part lines) {
    const std::size_t bytes = job().record.bytes;
    records_ = direct_ != nullptr ? direct_->memory
                                  : scratch(0, std::max<std::uint64_t>(lines.count * bytes, 1));
    call.add(records_).add(direct_ != nullptr ? direct_->first_byte + lines.first * bytes : 0);
  }

  /// After `fetch`, appends those records unless they are in their place already.
  void append_records(Partial& partial, Part lines) const {
    if (direct_ != nullptr || lines.count == 0) return;
    const LineRun run{.part = lines, .bytes = lines.count * job().record.bytes};
    read(device_, *records_, 0, run.bytes, run.append_to(partial));
  }

  /// Of a kernel whose teams lie across whole rows.
  [[nodiscard]] std::size_t team_group(const KernelCall& call) const {
    if (call.group_limit() < layout_.parts()) {
      fail<DeviceError>({"\"", device_.name(), "\" cannot run ", layout_.parts(),
                         " work-items of this map in a group; choose Shape::cpu"});
    }
    const bool is_cpu_stack = device_.is_cpu();  // See `group_on_one_stack` in runtime/quirks.hpp.
    return std::max(group_size(call, is_cpu_stack && layout_.out_of_line ? 32 : 256),
                    layout_.parts());
  }

  /// The runs of rows that share each of `units` folds of `rows`, so that the device is full.
  /// Where the folds `share_tables`, a group should have as many of them as it can.
  [[nodiscard]] std::uint64_t streams_for(std::uint64_t rows, std::uint64_t units,
                                          std::size_t group, bool share_tables = false) const {
    constexpr std::uint64_t items_per_unit = 2048;  // That a GPU holds at once.
    constexpr std::uint64_t most_rows = 64;         // Of one run.
    const std::uint64_t to_fill = divide_up(compute_units() * items_per_unit,
                                            std::max<std::uint64_t>(units * layout_.parts(), 1));
    const std::uint64_t wanted =
        std::max(share_tables ? 1 : rows / most_rows, std::min(to_fill, rows / layout_.unroll));
    return std::min<std::uint64_t>(std::bit_ceil(std::max<std::uint64_t>(wanted, 1)),
                                   group / layout_.parts());
  }

  const Partition& partition_;
  const LineOutput::Direct* direct_;

 private:
  const Memory* records_ = nullptr;
};

CLFOLD_END
