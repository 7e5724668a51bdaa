// A filter in the CPU's shape: a work-item packs the kept lanes of its tiles.
#pragma once

#include <cstdint>

#include "clfold/jobs/filter/launcher.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* cpu_filter_kernels = R"(#define TILE $size

#define EACH_TILE \
  for (uint tile = get_global_id(0) * each; tile < min(((uint)get_global_id(0) + 1) * each, tiles); ++tile)

CLFOLD_INLINE uint load_kept(State* state, const ulong at, $parameters) {
  if ($unrolls && at + WIDTH <= end) {
    *state = $tile(at, UNALIGNED);
    return lane_bits(&KEEPS(*state, 0));
  }
  *state = $tile(at, at + WIDTH <= end ? UNALIGNED : EDGE);
  return lane_bits(&KEEPS(*state, 0)) & ((1ul << min(end - at, 32ul)) - 1);
}

__kernel void count_kept($inputs,
    $counts, const uint each) {
  $open
  EACH_TILE {
    uint count = 0;
    State state;
    const ulong first = begin + (ulong)tile * TILE, stop = min(first + TILE, end);
    $until(stop)
    for (ulong at = first; at < stop; at += WIDTH) count += $popcount(load_kept(&state, at, $arguments));
    if ((counts[tile] = count) != 0) atomic_add(blocks + tile / 256, count);
  }
}

__kernel void write_kept($inputs,
    $counts, const uint room$outputs, const uint each) {
  $open
  const uint own = get_global_id(0) * each;
  if (own >= tiles) return;
  uint start = 0;
  for (uint i = 0; i < own / 256; ++i) start += blocks[i];
  for (uint i = own / 256 * 256; i < own; ++i) start += counts[i];
  $arrays
  EACH_TILE {
    const uint count = min(counts[tile], room - min(room, start));
    if (count == 0) continue;
    uint place = 0;
    const ulong first = begin + (ulong)tile * TILE, stop = min(first + TILE, end);
    $until(stop)
    for (ulong at = first; at < stop; at += WIDTH) {
      State state;
      const uint lanes = load_kept(&state, at, $arguments);
      if (count < 4 && lanes == 0) continue;  // With more, this branch would be hard to predict.
      $packs
      if ((place += $popcount(lanes)) >= count) break;
    }
    $writes
    start += count;
  }
}
)";

inline constexpr std::uint32_t cpu_filter_tile = 512;

inline void write_cpu_filter(ProgramWriter& program) {
  program.write_pack();
  program.add(
      cpu_filter_kernels,
      {{"size", cpu_filter_tile},
       {"unrolls", has_room_for_copies(program.map()) ? "true" : "false"},
       {"popcount", program.layout().dialect == Dialect::cpu ? "__builtin_popcount" : "popcount"},
       {"counts", filter_counts},
       {"outputs", each_kept_field(program, filter_output)},
       {"arrays", each_kept_field(program, "$type kept$field[TILE + WIDTH];\n")},
       {"packs",
        each_kept_field(program, "PACK($type, kept$field, place, state.f$field, lanes);\n")},
       {"writes",
        each_kept_field(program,
                        "for (ulong i = 0; i < count; ++i) "
                        "out$field[start$field + start + i] = (($type*)kept$field)[i];\n")}});
}

class CpuFilterLauncher final : public FilterLauncher {
 public:
  CpuFilterLauncher(const FilterSpec& job, const Device& device, const Layout& layout)
      : FilterLauncher(job, device, layout) {
    tile_ = cpu_filter_tile;
  }

 private:
  void enqueue_count(KernelCall& call) override {
    const std::uint64_t each = divide_up(tiles_, cpu_items());
    call.add(static_cast<cl_uint>(each)).launch(divide_up(tiles_, each), 1);
  }
  void enqueue_write(KernelCall& call) override { enqueue_count(call); }
};

CLFOLD_END
