// A filter in the GPU's shape: a group takes one tile at a time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/codegen/tile_count.hpp"
#include "clfold/jobs/filter/launcher.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* gpu_filter_kernels =
    R"(#define STEPS 4  // Vectors of a tile that one work-item takes.
#define EACH_STEP _Pragma("unroll $unroll") for (uint step = 0; step < STEPS; ++step)
#define EACH_LANE _Pragma("unroll") for (uint k = 0; k < WIDTH; ++k)
#define ITEM (uint)get_local_id(0)
#define ITEMS (uint)get_local_size(0)

// Returns how many of each vector are kept, in 16 bits each.
CLFOLD_INLINE ulong load_steps(State* states, const uint tile, const int aligned, $parameters) {
  const ulong first = begin + (ulong)tile * (ITEMS * STEPS * WIDTH);
  if ($unroll > 1 && aligned && first + ITEMS * STEPS * WIDTH <= end) {
    EACH_STEP states[step] = $tile(first + (step * ITEMS + ITEM) * WIDTH, ALIGNED);
  } else EACH_STEP {
    const ulong at = first + (step * ITEMS + ITEM) * WIDTH;
    State state = {0};
    if (at < end) state = $tile(at, EDGE);
    EACH_LANE if (at + k >= end) ((int*)&state.f0)[k] = 0;
    states[step] = state;
  }
  ulong kept = 0;
  EACH_STEP {
    uint own = 0;
    EACH_LANE own -= KEEPS(states[step], k);
    kept |= (ulong)own << 16 * step;
  }
  return kept;
}

__kernel void count_kept($inputs,
    $counts, const int aligned) {
  $open
  __local uint all;
  if (ITEM == 0) all = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  State states[STEPS];
  const uint own = load_steps(states, get_group_id(0), aligned, $arguments) * 0x1000100010001ul >> 48;
  if (own != 0) atomic_add(&all, own);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (ITEM == 0 && (counts[get_group_id(0)] = all) != 0) atomic_add(blocks + get_group_id(0) / 256, all);
}

__kernel void write_kept($inputs,
    $counts, const uint room$outputs, const int aligned, __local ulong* shared,
    const uint each) {
  $open
  for (uint tile = get_group_id(0) * each; tile < min(((uint)get_group_id(0) + 1) * each, tiles); ++tile) {
    if (counts[tile] == 0) continue;
    ulong earlier = 0, start, totals;
    for (uint i = ITEM; i < tile / 256; i += ITEMS) earlier += blocks[i];
    for (uint i = tile / 256 * 256 + ITEM; i < tile; i += ITEMS) earlier += counts[i];
    State states[STEPS];
    const ulong kept = load_steps(states, tile, aligned, $arguments);
    sum_before(earlier, shared, &start);
    ulong places = sum_before(kept, shared, &totals);
    places += totals * 0x1000100010000ul;
    const uint count = min(counts[tile], room - min(room, (uint)start));
    $writes
    barrier(CLK_LOCAL_MEM_FENCE);  // See `branch_before_next_turn` in runtime/quirks.hpp.
  }
}
)";

inline constexpr const char* gpu_filter_write =
    R"(// The kept values go through local memory, so that neighbouring work-items store neighbours.
barrier(CLK_LOCAL_MEM_FENCE);
EACH_STEP {
  uint place = places >> 16 * step & 0xFFFF;
  EACH_LANE if (KEEPS(states[step], k)) ((__local $type*)shared)[place++] = ((const $type*)&states[step].f$field)[k];
}
barrier(CLK_LOCAL_MEM_FENCE);
for (uint i = ITEM; i < count; i += ITEMS) (out$field + start$field + start)[i] = ((__local $type*)shared)[i];
)";

/// A whole tile goes through local memory, so vectors have 4 lanes at most.
inline void narrow_gpu_filter(Layout& layout, const Computation& job) {
  const bool is_light =
      layout.width > 1 && widest_load(job.map) == 4 && job.map.outputs.size() <= 4;
  layout.width = job.launch.width == auto_width && is_light ? 4 : std::min(layout.width, 4U);
  layout.nominal = std::max(layout.nominal, layout.width);
}

inline void write_gpu_filter(ProgramWriter& program) {
  program.add(sum_before_text, {{"word", "ulong"}});
  program.add(gpu_filter_kernels, {{"unroll", filter_unrolls(program.map()) ? 4 : 1},
                                   {"counts", filter_counts},
                                   {"outputs", each_kept_field(program, filter_output)},
                                   {"writes", each_kept_field(program, gpu_filter_write)}});
}

class GpuFilterLauncher final : public FilterLauncher {
 public:
  GpuFilterLauncher(const FilterSpec& job, const Device& device, const Layout& layout)
      : FilterLauncher(job, device, layout) {
    for (std::size_t i = 0; i < job.fields(); ++i) {
      item_bytes_ = std::max(item_bytes_, 4 * layout_.width * job.size_of_field(i));
    }
    KernelCall& writing = kernel(1, "write_kept");
    writing.leave_room_for(item_bytes_);
    group_ = std::min(group_size(kernel(0, "count_kept"), 128), group_size(writing, 128));
    tile_ = 4 * group_ * layout_.width;
    most_elements_ = std::min(most_elements_, tile_ << 19U);
  }

 private:
  void enqueue_count(KernelCall& call) override {
    call.add(cl_int{aligned_}).launch(tiles_, group_);
  }

  void enqueue_write(KernelCall& call) override {
    // Starting a group takes longer than finding that its tile is empty. So a group takes tiles
    // until it can expect to keep something, as long as enough groups are left.
    constexpr cl_uint enough_groups = 4096;
    const auto each = static_cast<cl_uint>(
        std::min<std::uint64_t>({tiles_ / found_ + 1, tiles_ / enough_groups + 1, 32}));
    call.add(cl_int{aligned_}).add_local(group_ * item_bytes_).add(each);
    call.launch(divide_up(tiles_, each), group_);
  }

  std::size_t item_bytes_ = 16;  // Of local memory.
  std::size_t group_ = 1;
};

CLFOLD_END
