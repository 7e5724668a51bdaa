// A scan in the CPU's shape: each work-item takes the next tile until none is left.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/jobs/scan/launcher.hpp"
#include "clfold/jobs/scan/text.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* cpu_scan_opening =
    R"(#define ROWS $rows  // Of a tile, which stays in the cache.
#define SHARED
#define SYNC
#define ITEM 0u
#define ITEMS 1u
#define RAISE(flag) *(flag) = 1

)";

// No work-item takes the early return, but see `early_return` in runtime/quirks.hpp.
inline constexpr const char* cpu_scan_kernel =
    R"(__kernel void scan($inputs,
    $scan,
    $tiles) {
  $open
  if (get_global_id(0) >= tiles) return;
  State rows[ROWS][PARTS], signs = {0};
  Total tree[ROWS], bases[ROWS], seen[4 * 32];
  for (uint tile; (tile = atomic_inc(report + NEXT_TICKET)) < tiles;) {
    if (DONE(tile) == THERE) continue;
    const ulong first = begin + (ulong)tile * ROWS * 32;
    const uint count = min(end - first, ROWS * 32ul), filled = (count + 31) / 32;
    const int results = min(results_end - first, (ulong)count);
    $until(first + count)
    for (uint r = 0; r < filled; ++r) {
      State row[PARTS];
      const ulong at = first + r * 32;
      if ($unrolls && at + 32 <= end) EACH_PART row[part] = $tile(at + part * WIDTH, UNALIGNED);
      else _Pragma("unroll 1") for (uint part = 0; part < PARTS; ++part) {
        const ulong own = min(at + part * WIDTH, first + (count - 1) / WIDTH * WIDTH);
        rows[r][part] = $tile(own, own + WIDTH <= end ? UNALIGNED : EDGE);
        if (part + 1 == PARTS) EACH_PART row[part] = rows[r][part];
      }
      scan_row(row);
      EACH_PART rows[r][part] = row[part];
      tree[r] = last_of(row[PARTS - 1]);
    }
    grow_tree(tree, filled);
    uint timed_out[4] = {0};
    bool has_base = has_earlier;
    bases[0] = GIVEN(earlier);
    if (!look_back(status, report, mark, tiles, spin_limit, tile, tree[filled - 1], seen, timed_out, bases, &has_base))
      continue;
    for (uint r = 0; r < filled; ++r) {
      const uint parent = r & (r - 1);
      if (r != 0 && (has_base || parent != 0)) bases[r] = join(bases[parent], tree[r - 1]);
      else if (r != 0) bases[r] = tree[r - 1];
      Total before = bases[r];
      EACH_PART {
        State state = rows[r][part];
        if (has_base || r != 0) state = merge(in_all_lanes(bases[r]), state);
        note_overflow(&signs, before, state, results - (int)(r * 32 + part * WIDTH));
        before = last_of(state);
        const uint at = r * 32 + part * WIDTH + exclusive;
        if (at < count) store_fields(state, first + at, count - at, $destinations);
        if (part + 1 == PARTS && r + 1 == filled) keep_edge(report, edges, tile, tiles, last_of(state));
      }
    }
    DONE(tile) = THERE;
  }
  report_overflow(report + OVERFLOWED, signs);
}

)";

/// The tile is private memory. A GPU sets that aside for every work-item that it can hold.
inline std::size_t cpu_scan_rows(const Graph& map, const Device& device) {
  const std::size_t bytes = device.is_cpu() ? 4096 : 128;
  return std::bit_floor(std::max<std::size_t>(bytes / Record(map, 1).bytes, 1));
}

inline void write_cpu_scan(ProgramWriter& program, const FieldOutputs& outputs,
                           const Device& device) {
  program.add(cpu_scan_opening, {{"rows", cpu_scan_rows(program.map(), device)}});
  add_scan_text(program, look_back_text, outputs);
  add_scan_text(program, scan_edges_text, outputs);
  add_scan_text(program, cpu_scan_kernel, outputs);
}

class CpuScanLauncher final : public ScanLauncher {
 public:
  CpuScanLauncher(const ScanSpec& job, const Device& device, const Layout& layout)
      : ScanLauncher(job, device, layout) {
    if (job.longest == 0) set_tile_rows(cpu_scan_rows(job.map, device));
  }

 private:
  void enqueue(KernelCall& call, cl_uint tiles, bool /*aligned*/) override {
    call.launch(std::min<std::uint64_t>(work_items(compute_units()), tiles), 1);
  }
};

CLFOLD_END
