// Columns in the CPU's shape: a work-item takes several strips of 32 columns side by side.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

#include "clfold/jobs/columns/launcher.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* cpu_columns_kernel =
    R"(// A unit is one band of up to STRIPS times 32 columns, so that memory is read in long runs.
__kernel void $name($inputs,
    $columns,
    const uint strips, const ulong each) {
  $open
  const ulong across = (end_column - first_column + 32 * strips - 1) / (32 * strips), stride = lanes * pitch;
  const ulong height = (end - begin + pitch - 1) / pitch, units = (lanes == 1 ? (height + rows - 1) / rows : 1) * across;
  const uint filled = min(height, (ulong)lanes);
  for (ulong unit = get_global_id(0) * each; unit < min((get_global_id(0) + 1) * each, units); ++unit) {
    const ulong left = first_column + unit % across * 32 * strips, band = unit / across, top = band * rows;
    State stack[STRIPS][PARTS][5];
    for (uint lane = 0; lane < filled; ++lane) {
      const ulong corner = begin + (top + lane) * pitch + left, whole = (end - min(corner, end)) / stride;
      for (uint strip = 0; strip < strips && left + 32 * strip < end_column; ++strip) {
        const ulong line_start = corner + 32 * strip, column = left + 32 * strip, past = line_start + whole * stride;
        // Further right, the last row that `corner` reaches in full may be the matrix's last.
        const ulong next = past < end ? past : past - stride, full = past < end ? whole : whole - 1;
        const ulong length = line_start < end ? full * 32 + min(end - next, 32ul) : 0;
        if (length == 0) break;
        $ahead
        State row[PARTS];
        $leaf_subtree(row, 0, rows, 0, false, length, stride, $arguments);
        for (uint part = 0; part < PARTS; ++part) {
          const ulong own = column + part * WIDTH;
          if (!finishes) store_row(out, (band * pitch + column) / 32, part * WIDTH, row[part]);
          else if (lane + 1 < filled) push(stack[strip][part], &row[part], lane, 0, 5);
          else if (own < end_column) {
            store_records(out + out_offset, own - first_column, join_stack(stack[strip][part], lane, row[part]),
                end_column - own);
          }
        }
      }
    }
  }
}

)";

/// Those of 32 columns that a work-item takes side by side.
inline std::uint32_t most_strips(const Graph& map) {
  return std::bit_floor(std::max(128 / output_bytes(map), 1U));
}

/// A load prefetches further along its row, which is of no use where rows are short.
inline std::string prefetch_of_next_band(const ProgramWriter& program) {
  std::string text;
  for (std::size_t i = 0; i < program.map().arrays.size(); ++i) {
    const Array& array = program.map().arrays[i];
    if (program.layout().dialect != Dialect::cpu || array.is_table || array.is_sparse) continue;
    text += fill(
        R"(if (!finishes && pitch <= 1024) for (uint byte = 0; byte < rows * $bytes; byte += 64) {
  const ulong ahead = (top + rows) * pitch + column * rows;
  __builtin_prefetch((const void*)((size_t)(array$array + ahead * $stride) + byte), 0, 2);
}
)",
        {{"bytes", row_size * array.stride * size_of(array.type)},
         {"array", i},
         {"stride", array.stride}});
  }
  return text;
}

inline void write_cpu_columns(ProgramWriter& program, const Graph& /*merge*/) {
  program.add("#define STRIPS $strips\n\n", {{"strips", most_strips(program.map())}});
  write_columns_kernels(program, cpu_columns_kernel, 1, prefetch_of_next_band(program));
}

class CpuColumnsLauncher final : public ColumnsLauncher {
 public:
  using ColumnsLauncher::ColumnsLauncher;

 private:
  std::uint64_t enqueue(KernelCall& call, const Pass& pass) override {
    // The kernel prefetches the next band where rows are short, and a single band saves a pass.
    const bool is_deep = pass.pitch <= 1024 || pass.height <= 32;
    const std::uint64_t rows = pass.finishes ? flat_rows : is_deep ? 32 : 16;
    const std::uint64_t bands = add_bands(call, pass, rows, 1);
    const std::uint64_t wide = std::min<std::uint64_t>(
        divide_up(bands * pass.strips(), cpu_items()), most_strips(job().map));
    const std::uint64_t units = bands * divide_up(pass.strips(), wide);
    const std::uint64_t each = divide_up(units, cpu_items());
    call.add(static_cast<cl_uint>(wide)).add(each).launch(divide_up(units, each), 1);
    return rows;
  }
};

CLFOLD_END
