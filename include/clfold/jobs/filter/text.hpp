// The OpenCL C of a filter.
//
// `count_kept` counts for each tile, and for each block of 256 tiles. The host then knows how much
// memory is needed. `write_kept` computes again the tiles that keep something.
#pragma once

namespace clfold::detail {

inline constexpr const char* filter_opening =
    R"(#define FILTER_INPUTS INPUTS, __global uint* blocks, __global uint* counts, const uint tiles
#define KEEPS(state, k) ((const int*)&(state).f0)[k]
#define EACH_LANE _Pragma("unroll") for (uint k = 0; k < WIDTH; ++k)

)";

inline constexpr const char* gpu_filter_kernels =
    R"(#define STEPS 4  // Vectors of a tile that one work-item takes.
#define EACH_STEP _Pragma("unroll $unroll") for (uint step = 0; step < STEPS; ++step)
#define ITEM (uint)get_local_id(0)
#define ITEMS (uint)get_local_size(0)

// Returns how many of each vector are kept, in 16 bits each.
CLFOLD_INLINE ulong load_steps(State* states, const uint tile, const int aligned, PARAMETERS) {
  const ulong first = begin + (ulong)tile * (ITEMS * STEPS * WIDTH);
  if ($unroll > 1 && aligned && first + ITEMS * STEPS * WIDTH <= end) {
    EACH_STEP states[step] = LOAD_TILE(first + (step * ITEMS + ITEM) * WIDTH, ALIGNED);
  } else EACH_STEP {
    const ulong at = first + (step * ITEMS + ITEM) * WIDTH;
    State state = {0};
    if (at < end) state = LOAD_TILE(at, EDGE);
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

__kernel void count_kept(FILTER_INPUTS, const int aligned) {
  OPEN_INPUTS
  __local uint all;
  if (ITEM == 0) all = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  State states[STEPS];
  const uint own = load_steps(states, get_group_id(0), aligned, ARGUMENTS) * 0x1000100010001ul >> 48;
  if (own != 0) atomic_add(&all, own);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (ITEM == 0 && (counts[get_group_id(0)] = all) != 0) atomic_add(blocks + get_group_id(0) / 256, all);
}

// The kept values go through local memory, so that neighbouring work-items store neighbours.
#define WRITE_FIELD(type, field, out) \
  barrier(CLK_LOCAL_MEM_FENCE); \
  EACH_STEP { \
    uint place = places >> 16 * step & 0xFFFF; \
    EACH_LANE if (KEEPS(states[step], k)) ((__local type*)shared)[place++] = ((const type*)&states[step].field)[k]; \
  } \
  barrier(CLK_LOCAL_MEM_FENCE); \
  for (uint i = ITEM; i < count; i += ITEMS) (out)[i] = ((__local type*)shared)[i];

__kernel void write_kept(FILTER_INPUTS, const uint room$outputs, const int aligned, __local ulong* shared,
    const uint each) {
  OPEN_INPUTS
  for (uint tile = get_group_id(0) * each; tile < min(((uint)get_group_id(0) + 1) * each, tiles); ++tile) {
    if (counts[tile] == 0) continue;
    ulong earlier = 0, start, totals;
    for (uint i = ITEM; i < tile / 256; i += ITEMS) earlier += blocks[i];
    for (uint i = tile / 256 * 256 + ITEM; i < tile; i += ITEMS) earlier += counts[i];
    State states[STEPS];
    const ulong kept = load_steps(states, tile, aligned, ARGUMENTS);
    sum_before(earlier, shared, &start);
    ulong places = sum_before(kept, shared, &totals);
    places += totals * 0x1000100010000ul;
    const uint count = min(counts[tile], room - min(room, (uint)start));
$writes    barrier(CLK_LOCAL_MEM_FENCE);  // See `branch_before_next_turn` in runtime/quirks.hpp.
  }
}
)";

inline constexpr const char* cpu_filter_kernels = R"(#define TILE $tile

#define EACH_TILE \
  for (uint tile = get_global_id(0) * each; tile < min(((uint)get_global_id(0) + 1) * each, tiles); ++tile)
#define EACH_VECTOR \
  const ulong first = begin + (ulong)tile * TILE, stop = min(first + TILE, end); \
  TAKE_TILES_UNTIL(stop) \
  for (ulong at = first; at < stop; at += WIDTH)

CLFOLD_INLINE uint load_kept(State* state, const ulong at, PARAMETERS) {
  if ($unroll > 1 && at + WIDTH <= end) {
    *state = LOAD_TILE(at, UNALIGNED);
    return lane_bits(&KEEPS(*state, 0));
  }
  *state = LOAD_TILE(at, at + WIDTH <= end ? UNALIGNED : EDGE);
  return lane_bits(&KEEPS(*state, 0)) & ((1ul << min(end - at, 32ul)) - 1);
}

__kernel void count_kept(FILTER_INPUTS, const uint each) {
  OPEN_INPUTS
  EACH_TILE {
    uint count = 0;
    State state;
    EACH_VECTOR count += POPCOUNT(load_kept(&state, at, ARGUMENTS));
    if ((counts[tile] = count) != 0) atomic_add(blocks + tile / 256, count);
  }
}

__kernel void write_kept(FILTER_INPUTS, const uint room$outputs, const uint each) {
  OPEN_INPUTS
  const uint own = get_global_id(0) * each;
  if (own >= tiles) return;
  uint start = 0;
  for (uint i = 0; i < own / 256; ++i) start += blocks[i];
  for (uint i = own / 256 * 256; i < own; ++i) start += counts[i];
$arrays  EACH_TILE {
    const uint count = min(counts[tile], room - min(room, start));
    if (count == 0) continue;
    uint place = 0;
    EACH_VECTOR {
      State state;
      const uint lanes = load_kept(&state, at, ARGUMENTS);
      if (count < 4 && lanes == 0) continue;  // With more, this branch would be hard to predict.
$packs      if ((place += POPCOUNT(lanes)) >= count) break;
    }
$writes    start += count;
  }
}
)";

}  // namespace clfold::detail
