// Columns in the GPU's shape: a team takes one band of 32 columns.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/jobs/columns/launcher.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* gpu_columns_kernel =
    R"(// A team takes one band of 32 columns. Its streams share the band's rows, or else the lanes.
__kernel void $name($inputs,
    $columns,
    const uint strips, const uint team, const uint filled,
    const int aligned, __local State* shared) {
  $open
  const uint unit = get_global_id(0) / team, member = get_global_id(0) % team, across = 32 / WIDTH;
  const uint lane = member % across * WIDTH, stream = member / across, streams = team / across;
  const ulong column = first_column + unit % strips * 32ul, stride = lanes * pitch;
  const ulong corner = begin + (ulong)(unit / strips) * (rows * streams) * stride + column;
  const uint each = lanes == 1 ? rows : 32 / streams;
  const ulong first = stream * each * 32ul;
  const ulong size = finishes && unit >= strips ? 0 : lanes == 1 ? length_from(corner, stride, end) : filled * 32;
  const uint turns = first >= size ? 0 : lanes == 1 ? 1 : min(each, filled - stream * each);
  State stack[5], state = {0};
  for (uint turn = 0; turn < turns; ++turn) {
    const ulong line_start = corner + (lanes == 1 ? 0 : (stream * each + turn) * pitch);
    $leaf_subtree(&state, lanes == 1 ? first : 0, rows, lane, aligned,
        lanes == 1 ? size : length_from(line_start, stride, end), stride, $arguments);
    if (turn + 1 < turns) push(stack, &state, turn, 0, 5);
  }
  if (turns != 0) state = join_stack(stack, turns - 1, state);
  state = join_group(state, shared, team, first, each, lane, size);
  if (stream != 0 || size == 0) return;
  if (!finishes) store_row(out, ((unit / strips) * pitch + column) / 32, lane, state);
  else if (column + lane < end_column) {
    store_records(out + out_offset, column + lane - first_column, state, end_column - column - lane);
  }
}

)";

inline void write_gpu_columns(ProgramWriter& program, const Graph& merge) {
  write_join_group(program);
  write_columns_kernels(program, gpu_columns_kernel,
                        !program.layout().out_of_line && merge.size <= light_map ? 8 : 1);
}

class GpuColumnsLauncher final : public ColumnsLauncher {
 public:
  using ColumnsLauncher::ColumnsLauncher;

 private:
  std::uint64_t enqueue(KernelCall& call, const Pass& pass) override {
    const std::size_t group = team_group(call);
    const std::uint64_t rows = pass.finishes ? flat_rows : 64;
    std::uint64_t streams = 1;
    if (pass.lanes() != 1) {
      streams = std::min(streams_for(pass.height, pass.strips(), group), row_size);
    } else if (!pass.finishes && !pass.is_first) {
      streams = std::min<std::uint64_t>(std::bit_ceil(divide_up(pass.height, rows)),
                                        group / layout_.parts());
    }
    const std::uint64_t teams = add_bands(call, pass, rows, streams) * pass.strips();
    const std::uint64_t team = streams * layout_.parts();
    call.add(static_cast<cl_uint>(pass.strips())).add(static_cast<cl_uint>(team));
    call.add(static_cast<cl_uint>(std::min(pass.height, row_size))).add(cl_int{pass.aligned});
    call.add_local(shared_bytes(group)).launch(divide_up(teams * team, group), group);
    return rows * streams;
  }
};

CLFOLD_END
