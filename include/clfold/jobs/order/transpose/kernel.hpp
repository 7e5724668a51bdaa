// The kernels that store the ranks of some columns one after another, and their launches.
//
// A block of the matrix is mapped row by row, and then written column by column.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/jobs/order/launcher.hpp"
#include "clfold/jobs/order/transpose/job.hpp"

CLFOLD_BEGIN_WARM

/// A block has up to `band` rows and `strip` columns, of the `wanted` from `first_column` on.
inline constexpr const char* transpose_parameters =
    R"(const ulong rows, const ulong columns, const ulong first_row, const ulong end_row,
    const ulong first_column, const ulong wanted, const uint band, const uint strip, const ulong strips,
    __global Rank* restrict out)";

inline constexpr const char* transpose_opening =
    R"(const ulong top = first_row + block / strips * band, left = block % strips * strip;
const uint height = min(end_row - top, (ulong)band), width = min(wanted - left, (ulong)strip);
const ulong corner = top * columns + first_column + left;
__global Rank* restrict to = out + left * rows + top;)";

inline constexpr const char* cpu_transpose_kernel = R"(__kernel void transpose($inputs,
    $matrix, const ulong blocks, const ulong each, __global Rank* rooms) {
  $open
  __global Rank* own = rooms + get_global_id(0) * ($size + 32);
  for (ulong block = get_global_id(0) * each; block < min((get_global_id(0) + 1) * each, blocks); ++block) {
    $block
    const uint together = width == columns ? height : 1;
    for (uint row = 0; row < height; row += together) {
      const ulong line_start = corner + row * columns;
      map_ranks(own + row * width, together * width, $arguments);
    }
    $poll
    for (ulong column = 0; column < width; ++column, to += rows) {
      _Pragma("unroll 4") for (ulong row = 0; row < height; ++row) to[row] = own[row * width + column];
    }
  }
}
)";

inline constexpr const char* gpu_transpose_kernel = R"(__kernel void transpose($inputs,
    $matrix) {
  $open
  __local Rank own[$size];
  const ulong block = get_group_id(0), line_start = 0;
  $block
  const uint group = get_local_size(0), count = height * width;
  const uint pitch = width | 1;  // So that a column lies in different banks.
  for (uint first = get_local_id(0); first < count; first += 4 * group) {
    FOUR {
      const uint at = min(first + k * group, count - 1), row = at / width, column = at - row * width;
      const Rank rank = $tile(corner + row * columns + column, UNALIGNED).f0;
      if (first + k * group < count) own[row * pitch + column] = rank;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint at = get_local_id(0); at < count; at += group) {
    const uint column = at / height, row = at - column * height;
    to[column * rows + row] = own[row * pitch + column];
  }
}
)";

/// The ranks of a block: 32 rows of a strip, which has one more column in a GPU's local memory.
inline std::uint64_t transposed_block(const Layout& layout) {
  return row_size * ((layout.gpu ? 64 : 128) + 1);
}

CLFOLD_FUNCTION ProgramText TransposeJob::text(const Device& device) const {
  ProgramWriter program(map, type, order_layout(*this, device));
  write_ranks(program);
  program.add(program.layout().gpu ? gpu_transpose_kernel : cpu_transpose_kernel,
              {{"matrix", transpose_parameters},
               {"block", transpose_opening},
               {"size", transposed_block(program.layout())}});
  return text_for(device, program);
}

class TransposeLauncher final : public OrderLauncher<TransposeJob> {
 public:
  using OrderLauncher::OrderLauncher;

 private:
  Partial launch(Part part) override {
    const Part rows = job().lines_in(part);
    if (rows.count == 0) return {};
    const Part columns = job().columns;
    const std::uint64_t size = transposed_block(layout_);
    const std::uint64_t strip = std::min(columns.count, size / row_size - 1);
    const std::uint64_t band = size / (strip | 1U) / row_size * row_size;
    const std::uint64_t strips = divide_up(columns.count, strip);
    const std::uint64_t blocks = divide_up(rows.count, band) * strips;
    KernelCall& call = kernel(0, "transpose");
    bind(call, job().elements_of(rows));
    call.add(job().partition.lines).add(job().partition.longest).add(rows.first).add(rows.end());
    call.add(columns.first).add(columns.count).add(static_cast<cl_uint>(band));
    call.add(static_cast<cl_uint>(strip)).add(strips).add(job().out);
    if (layout_.gpu) {
      call.launch(blocks, group_size(call, 256));
    } else {
      const std::uint64_t each = tasks_per_item(blocks, 8);
      const std::uint64_t items = divide_up(blocks, each);
      call.add(blocks).add(each).add(scratch(0, items * (size + row_size) * rank_bytes_));
      call.launch(items, 1);
    }
    return fetch(nullptr, 0);
  }
};

CLFOLD_FUNCTION Owned<Runner> TransposeJob::prepare(const Device& device) const {
  return Owned<Runner>(new TransposeLauncher(*this, device));
}

CLFOLD_END
