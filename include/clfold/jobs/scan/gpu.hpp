// A scan in the GPU's shape: a group takes one tile, and each of its work-items one row.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/jobs/scan/launcher.hpp"
#include "clfold/jobs/scan/text.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* gpu_scan_opening = R"(#define SHARED __local
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define ITEM (uint)get_local_id(0)
#define ITEMS (uint)get_local_size(0)
#define RAISE(flag) atomic_or(flag, 1)

)";

inline constexpr const char* gpu_scan_kernel =
    R"(// Neighbouring work-items load and store neighbouring vectors, but each scans one whole row. The rows
// in local memory are padded, so that neither way meets a bank twice.
#define PLACE(vector) ((vector) / PARTS * (PARTS + 1) + (vector) % PARTS)

__kernel void scan($inputs,
    $scan,
    $tiles,
    const int aligned, __local State* rows, __local Total* tree) {
  $open
  __local uint timed_out[4];
  const uint tile = get_group_id(0);
  const ulong first = begin + (ulong)tile * ITEMS * 32;
  const uint count = DONE(tile) == THERE ? 0 : min(end - first, ITEMS * 32ul), filled = (count + 31) / 32;
  if (count == 0) return;
  for (uint k = ITEM; k < 4; k += ITEMS) timed_out[k] = 0;
  if ($unrolls && aligned && count == ITEMS * 32) {
    State loaded[PARTS];
    EACH_PART loaded[part] = $tile(first + (part * ITEMS + ITEM) * WIDTH, ALIGNED);
    EACH_PART rows[PLACE(part * ITEMS + ITEM)] = loaded[part];
  } else {
    _Pragma("unroll 1") for (uint vector = ITEM; vector < ITEMS * PARTS; vector += ITEMS) {
      rows[PLACE(vector)] = $tile(first + min(vector, (count - 1) / WIDTH) * WIDTH, EDGE);
    }
  }
  SYNC;
  State row[PARTS];
  EACH_PART row[part] = rows[ITEM * (PARTS + 1) + part];
  scan_row(row);
  tree[ITEM] = last_of(row[PARTS - 1]);
  grow_tree(tree, ITEMS);
  Total base = GIVEN(earlier);
  bool has_base = has_earlier;
  const bool in_time = look_back(status, report, mark, tiles, spin_limit, tile, tree[filled - 1], tree + ITEMS,
      timed_out, &base, &has_base);
  join_blocks(&base, &has_base, tree, ITEM);
  if (has_base) EACH_PART row[part] = merge(in_all_lanes(base), row[part]);
  EACH_PART rows[ITEM * (PARTS + 1) + part] = row[part];
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (!in_time) return;
  State signs = {0};
  const int results = min(results_end - first, (ulong)count);
  EACH_PART {
    note_overflow(&signs, base, row[part], results - (int)(ITEM * 32 + part * WIDTH));
    base = last_of(row[part]);
  }
  report_overflow(report + OVERFLOWED, signs);
  if (ITEM + 1 == filled) keep_edge(report, edges, tile, tiles, last_of(row[PARTS - 1])), DONE(tile) = THERE;
  _Pragma("unroll 2") for (uint vector = ITEM; vector * WIDTH + exclusive < count; vector += ITEMS) {
    store_fields(rows[PLACE(vector)], first + vector * WIDTH + exclusive, count - vector * WIDTH - exclusive, $destinations);
  }
}

)";

/// The local memory of a tile: for each row, and for the totals of earlier tiles.
struct ScanRoom {
  ScanRoom(const Graph& map, const Layout& layout)
      : total(Record(map, 1).bytes), row((row_size + layout.width) * total), seen(128 * total) {}

  [[nodiscard]] std::size_t rows_in(std::uint64_t bytes) const {
    return (bytes - std::min<std::uint64_t>(bytes, seen + 256)) / (row + total);
  }

  std::size_t total;
  std::size_t row;
  std::size_t seen;
};

inline void write_gpu_scan(ProgramWriter& program, const FieldOutputs& outputs,
                           const Device& /*device*/) {
  program.add(gpu_scan_opening);
  add_scan_text(program, look_back_text, outputs);
  add_scan_text(program, scan_edges_text, outputs);
  add_scan_text(program, gpu_scan_kernel, outputs);
}

class GpuScanLauncher final : public ScanLauncher {
 public:
  GpuScanLauncher(const ScanSpec& job, const Device& device, const Layout& layout)
      : ScanLauncher(job, device, layout), room_(job.map, layout) {
    if (job.longest != 0) return;
    const KernelCall& call = kernel(0, "scan");
    const std::size_t fitting = room_.rows_in(std::min(call.local_room(), group_local_bytes));
    const std::size_t rows =
        std::bit_floor(std::clamp<std::size_t>(fitting, 1, group_size(call, 128)));
    // See `replicated_pair` in runtime/quirks.hpp.
    set_tile_rows(rows == 2 && device.is_cpu() ? 1 : rows);
  }

 private:
  void enqueue(KernelCall& call, cl_uint tiles, bool aligned) override {
    call.add(cl_int{aligned}).add_local(rows_ * room_.row);
    call.add_local(rows_ * room_.total + room_.seen).launch(tiles, rows_);
  }

  ScanRoom room_;
};

CLFOLD_END
