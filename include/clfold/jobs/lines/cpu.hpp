// Rows and segments in the CPU's shape: a work-item folds a line or a chunk by itself.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "clfold/jobs/lines/rows_launcher.hpp"
#include "clfold/jobs/lines/transposed.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* cpu_lines_kernel =
    R"(CLFOLD_INLINE State join_row(State* row) {
  for (uint part = 0; part < PARTS; ++part) row[part] = join_lanes(row[part], 32, 32);
  for (uint step = 1; step < PARTS; step *= 2) {
    for (uint part = 0; part < PARTS; part += 2 * step) row[part] = merge(row[part], row[part + step]);
  }
  return row[0];
}

__kernel void join_chunks($inputs,
    $lines,
    const uint each) {
  $open
  out += out_offset;
  for (uint slot = get_global_id(0) * each; slot < min(((uint)get_global_id(0) + 1) * each, slot_count); ++slot) {
    const ulong number = slots[4 * slot], length = chunks_from(slots, slot, chunk, stop - START(number));
    if (length == 0) continue;
    State row[PARTS];
    chunks_subtree(row, 0, length / 32 + 1, 0, false, length, slot, ROWS_OF_SLOTS);
    store_records(out, number - first_line, join_row(row), 1);
  }
}

__kernel void fold_lines($inputs,
    $lines,
    const ulong span, const uint each) {
  $open
  out += out_offset;
  // Work-items share the lines that are short evenly, and then the elements of the others.
  ulong number = first_line + get_global_id(0) * (ulong)each;
  for (const ulong last = min(number + each, end_line); number < last;) {
    const ulong next = min(number + $together, last), line_start = START(number);
    const uint below = $below;
    if (below == 0) number = next;
    for (; number < next; ++number) {
      const ulong line_start = START(number), length = START(number + 1) - line_start;
      if (length < below) fold_short(out, number - first_line, length, empty, $arguments);
    }
  }
  const ulong from = begin + get_global_id(0) * span, to = min(from + span, stop);
  if (from >= to) return;
  for (number = LINE_AT(from); number < end_line && START(number) < to; ++number) {
    const ulong line_start = START(number), length = START(number + 1) - line_start;
    if (length <= 32) continue;
    ulong first = line_start >= from ? 0 : (from - line_start + chunk - 1) & ~(chunk - 1ul);
    for (; first < length && line_start + first < to; first += chunk) {
      State row[PARTS];
      line_subtree(row, first, chunk / 32, 0, false, length, 32, $arguments);
      if (length > chunk) {
        const uint slot = (line_start + first - begin) / chunk * 2 + (first == 0);
        __global uchar* rows = take_slot(slots, slot_count, slot, number, first, length, true);
        for (uint part = 0; part < PARTS; ++part) store_row(rows, slot, part * WIDTH, row[part]);
        continue;
      }
      store_records(out, number - first_line, join_row(row), 1);
    }
  }
}
)";

inline void write_cpu_rows(ProgramWriter& program, const Graph& merge) {
  const int together = write_transposed(program, merge);
  const std::string below = program.fill(
      "next - number < $together ? 33 : fold_transposed(out, number - first_line, number, columns, "
      "$arguments)",
      {{"together", together}});
  program.add(cpu_lines_kernel, {{"lines", line_parameters},
                                 {"together", together != 0 ? together : 32},
                                 {"below", together != 0 ? below : "33"}});
}

class CpuRowsLauncher final : public RowsLauncher {
 public:
  using RowsLauncher::RowsLauncher;

 private:
  void fold_lines() override {
    KernelCall& call = kernel(0, "fold_lines");
    start_arguments(call);
    const std::uint64_t items = std::min(cpu_items(), part_.count);
    const std::uint64_t span = partition_.longest > row_size ? divide_up(part_.count, items) : 0;
    const std::uint64_t each = partition_.shortest <= row_size ? divide_up(lines_.count, items) : 0;
    call.add(span).add(static_cast<cl_uint>(each)).launch(items, 1);
  }

  void join_chunks() override {
    KernelCall& call = kernel(1, "join_chunks");
    start_arguments(call);
    const std::uint64_t each = divide_up(slot_count_, compute_units());
    call.add(static_cast<cl_uint>(each)).launch(divide_up(slot_count_, each), 1);
  }
};

CLFOLD_END
