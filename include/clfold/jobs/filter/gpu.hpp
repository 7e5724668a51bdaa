// A filter in the GPU's shape: a group takes one tile at a time.
//
// Where the buffers are given and the map is light, nothing is counted first. Each tile then looks
// back for what the earlier ones keep. That wait is bounded, and a work-item that gives up counts
// the other tile itself.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/codegen/tile_count.hpp"
#include "clfold/jobs/filter/launcher.hpp"
#include "clfold/jobs/spin_limit.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* gpu_filter_tile =
    R"(#define STEPS $steps  // Vectors of a tile that one work-item takes.
#define EACH_STEP _Pragma("unroll $unroll") for (uint step = 0; step < STEPS; ++step)
#define EACH_LANE _Pragma("unroll") for (uint k = 0; k < WIDTH; ++k)
#define ITEM (uint)get_local_id(0)
#define ITEMS (uint)get_local_size(0)
#define TILE (ITEMS * STEPS * WIDTH)
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

// Returns a bit for each lane of each vector, which says whether it is kept.
CLFOLD_INLINE uint load_steps(State* states, const uint tile, const int aligned, $parameters) {
  const ulong first = begin + (ulong)tile * TILE;
  uint kept = 0;
  if ($unroll > 1 && aligned && first + TILE <= end) {
    EACH_STEP states[step] = $tile(first + (step * ITEMS + ITEM) * WIDTH, ALIGNED);
    EACH_STEP EACH_LANE kept |= KEEPS(states[step], k) & 1u << (step * WIDTH + k);
  } else EACH_STEP {
    const ulong at = first + (step * ITEMS + ITEM) * WIDTH;
    State state = {0};
    // Without a branch, the loads overlap.
    if ($unroll > 1 || at < end) state = $tile(min(at, (end - 1) / WIDTH * WIDTH), EDGE);
    EACH_LANE if (at + k >= end) ((int*)&state.f0)[k] = 0;
    EACH_LANE kept |= KEEPS(state, k) & 1u << (step * WIDTH + k);
    states[step] = state;
  }
  return kept;
}

// The bits save registers, but for several fields see `stale_predicate` in runtime/quirks.hpp.
#define IS_KEPT(step, k) ($fields == 1 ? kept >> (step * WIDTH + k) & 1 : KEEPS(states[step], k))

// Gives the place in the tile where each vector starts, in 16 bits each, and returns the tile's count.
CLFOLD_INLINE uint find_places(const uint kept, ulong* places, __local ulong* shared) {
  uint count = 0;
  _Pragma("unroll") for (uint four = 0; four < STEPS / 4; ++four) {
    ulong own = 0, totals;
    _Pragma("unroll") for (uint k = 0; k < 4; ++k) {
      own |= (ulong)popcount(kept & ((1u << WIDTH) - 1) << (4 * four + k) * WIDTH) << 16 * k;
    }
    places[four] = sum_before(own, shared, &totals);
    places[four] += totals * 0x1000100010000ul + count * 0x1000100010001ul;
    count += totals * 0x1000100010001ul >> 48;
  }
  return count;
}

)";

inline constexpr const char* gpu_filter_kernels = R"(__kernel void count_kept($inputs,
    $counts, const int aligned) {
  $open
  __local uint all;
  if (ITEM == 0) all = 0;
  SYNC;
  State states[STEPS];
  const uint own = popcount(load_steps(states, get_group_id(0), aligned, $arguments));
  if (own != 0) atomic_add(&all, own);
  SYNC;
  if (ITEM == 0 && (counts[get_group_id(0)] = all) != 0) atomic_add(blocks + get_group_id(0) / 256, all);
}

__kernel void write_kept($inputs,
    $counts, const uint room$outputs, const int aligned, __local ulong* shared,
    const uint each) {
  $open
  for (uint tile = get_group_id(0) * each; tile < min(((uint)get_group_id(0) + 1) * each, tiles); ++tile) {
    if (counts[tile] == 0) continue;
    ulong earlier = 0, start, places[STEPS / 4];
    for (uint i = ITEM; i < tile / 256; i += ITEMS) earlier += blocks[i];
    for (uint i = tile / 256 * 256 + ITEM; i < tile; i += ITEMS) earlier += counts[i];
    State states[STEPS];
    const uint kept = load_steps(states, tile, aligned, $arguments);
    sum_before(earlier, shared, &start);
    const uint count = min(find_places(kept, places, shared), room - min(room, (uint)start));
    $writes
    SYNC;  // See `branch_before_next_turn` in runtime/quirks.hpp.
  }
}
)";

inline constexpr const char* one_pass_filter_kernel =
    R"(// A tile has two words of `status`. Each has the launch's `mark`, 15 bits of a count, and a bit for whether the count takes
// in all earlier tiles. So no order of writes matters.
#define IS_SUM 0x8000

CLFOLD_INLINE void publish(__global uint* words, const uint head, const uint count) {
  STORE_RELAXED(words, head | count % IS_SUM);
  STORE_RELAXED(words + 1, head | count / IS_SUM % IS_SUM);
}

// That count, with that bit as bit 48.
CLFOLD_INLINE ulong count_of(const uint tile, __global uint* status, const uint mark, const uint spin_limit, $parameters) {
  for (uint turn = 0; turn < spin_limit; ++turn) {
    const uint low = LOAD_RELAXED(status + 2 * tile) ^ mark, high = LOAD_RELAXED(status + 2 * tile + 1) ^ mark;
    if (low < 2 * IS_SUM && (low ^ high) < IS_SUM) return upsample(low / IS_SUM << 16, high % IS_SUM * IS_SUM + low % IS_SUM);
  }
  uint count = 0;
  _Pragma("unroll 1") for (uint at = 0; at < TILE; at += WIDTH) {
    const State state = $tile(begin + (ulong)tile * TILE + at, UNALIGNED);
    EACH_LANE count -= KEEPS(state, k);
  }
  return count;
}

__kernel void keep($inputs,
    __global uint* status, const uint mark, const uint spin_limit, const uint lead, __global uint* total,
    const uint room$outputs,
    const int aligned, __local ulong* shared) {
  $open
  __local ulong sums[$sums];
  __local uint nearest;
  const uint tile = get_group_id(0);
  State states[STEPS];
  ulong places[STEPS / 4];
  // A tile waits for the slowest before it, so loads should find their lines in the cache.
  if (tile + lead + 1 < get_num_groups(0)) {
    $prefetches
  }
  const uint kept = load_steps(states, tile, aligned, $arguments);
  uint count = find_places(kept, places, sums), start = 0;
  if (ITEM == 0) publish(status + 2 * tile, mark, count), nearest = 0;
  $gather
  // Each work-item reads an earlier tile, until one of them has a sum.
  for (uint left = tile; left != 0;) {
    ulong all, own = 0;
    if (ITEM < left) own = count_of(left - 1 - ITEM, status, mark, spin_limit, $arguments);
    const ulong nearer = sum_before(own, sums, &all);
    if (own >> 48 != 0 && nearer >> 48 == 0) nearest = nearer + own;
    start += all >> 48 == 0 ? (uint)all : 0;
    left = all >> 48 == 0 ? left - min(left, ITEMS) : 0;
    SYNC;
  }
  SYNC;
  start += nearest;
  if (ITEM == 0) publish(status + 2 * tile, mark | IS_SUM, start + count);
  if (ITEM == 0 && tile + 1 == get_num_groups(0)) *total = start + count;
  count = min(count, room - min(room, start));
  $writes
}
)";

inline constexpr const char* gpu_filter_gather =
    R"(// The kept values go through local memory, so that neighbouring work-items store neighbours.
SYNC;
EACH_STEP {
  uint place = places[step / 4] >> 16 * (step % 4) & 0xFFFF;
  EACH_LANE if (IS_KEPT(step, k)) ((__local $type*)shared)[place++] = ((const $type*)&states[step].f$field)[k];
}
SYNC;
)";

inline constexpr const char* gpu_filter_store =
    "for (uint i = ITEM; i < count; i += ITEMS) "
    "(out$field + start$field + start)[i] = ((__local $type*)shared)[i];\n";

/// A whole tile goes through local memory, so vectors have 4 lanes at most.
inline void narrow_gpu_filter(Layout& layout, const Computation& job) {
  const bool is_light =
      layout.width > 1 && widest_load(job.map) == 4 && job.map.outputs.size() <= 4;
  layout.width = job.launch.width == auto_width && is_light ? 4 : std::min(layout.width, 4U);
  layout.nominal = std::max(layout.nominal, layout.width);
}

inline bool filters_in_one_pass(const FilterSpec& job) {
  return job.on_device != nullptr && !job.on_device->given.empty() &&
         has_gpu_shape(job.launch, job.on_device->device) && has_room_for_copies(job.map);
}

/// Looking back takes time, in which a group should have much to load and store.
inline unsigned filter_steps(const FilterSpec& job, const Layout& layout) {
  constexpr unsigned register_bytes = 16;  // For a vector's fields.
  const bool is_small = job.record_bytes() * layout.width <= register_bytes;
  return filters_in_one_pass(job) && is_small ? 8 : 4;
}

inline void write_gpu_filter(ProgramWriter& program, const FilterSpec& job) {
  const unsigned steps = filter_steps(job, program.layout());
  const Dialect dialect = program.layout().dialect;
  program.add_text(sum_before_text(dialect, "ulong"));
  // See `masks_over_barrier` in runtime/quirks.hpp.
  const bool unrolls = has_room_for_copies(job.map) && dialect != Dialect::cpu;
  program.add(gpu_filter_tile,
              {{"steps", steps}, {"fields", job.fields()}, {"unroll", unrolls ? steps : 1}});
  const std::string outputs = each_kept_field(program, filter_output);
  const std::string writes =
      each_kept_field(program, cat({gpu_filter_gather, gpu_filter_store}).c_str());
  if (!filters_in_one_pass(job)) {
    program.add(gpu_filter_kernels,
                {{"counts", filter_counts}, {"outputs", outputs}, {"writes", writes}});
    return;
  }
  // The first field is gathered while the earlier tiles finish.
  const std::string gather =
      fill(gpu_filter_gather, {{"type", name_of(program.field(1))}, {"field", 1}});
  std::string prefetches;
  for (std::size_t i = 0; i < job.map.arrays.size(); ++i) {
    const Array& array = job.map.arrays[i];
    if (array.is_table || array.is_sparse) continue;
    prefetches +=
        fill("PREFETCH_LINES(array$i + (ulong)(tile + lead) * TILE * $stride, TILE * $stride);\n",
             {{"i", i}, {"stride", array.stride}});
  }
  program.add(prefetch_text(dialect));
  program.add(relaxed_load_text(dialect));
  program.add(one_pass_filter_kernel, {{"sums", dialect == Dialect::ptx ? 16 : 256 + 16},
                                       {"outputs", outputs},
                                       {"prefetches", prefetches},
                                       {"gather", gather},
                                       {"writes", writes.substr(gather.size())}});
}

class GpuFilterLauncher final : public FilterLauncher {
 public:
  GpuFilterLauncher(const FilterSpec& job, const Device& device, const Layout& layout)
      : FilterLauncher(job, device, layout) {
    const std::size_t item_elements = std::size_t{filter_steps(job, layout)} * layout.width;
    for (std::size_t i = 0; i < job.fields(); ++i)
      item_bytes_ = std::max(item_bytes_, item_elements * job.size_of_field(i));
    KernelCall& writing = kernel(1, looks_back_ ? "keep" : "write_kept");
    writing.leave_room_for(item_bytes_);
    group_ = group_size(writing, looks_back_ ? 256 : 128);
    if (!looks_back_) group_ = std::min(group_, group_size(kernel(0, "count_kept"), 128));
    tile_ = group_ * item_elements;
    most_elements_ = std::min(most_elements_, tile_ << 19U);
  }

 private:
  Partial launch(Part part) override {
    if (!looks_back_) return FilterLauncher::launch(part);
    KeptOnDevice& kept = *job().on_device;
    tiles_ = static_cast<cl_uint>(divide_up(part.count, tile_));
    cl_uint mark = 0;
    const Memory* status = marked(8 * std::size_t{tiles_}, mark);
    const Memory* total = result(1, 8);
    KernelCall& call = kernel(1, "keep");
    const bool aligned = bind(call, part);
    call.add(status)
        .add(mark)
        .add(spins_for(device_, group_))
        .add(static_cast<cl_uint>(compute_units()))
        .add(total);
    call.add(static_cast<cl_uint>(std::min(kept.room - kept.count, part.count)));
    for (const Destination& place : kept.given)  // An empty buffer has no memory, and gets nothing.
      call.add(place.memory != nullptr ? place.memory : status).add(place.offset + kept.count);
    call.add(cl_int{aligned}).add_local(group_ * item_bytes_).launch(tiles_, group_);
    kept.count_in(field_of<cl_uint>(fetch(total, 8), 4, 0)[0]);
    return {};
  }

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

  const bool looks_back_ = filters_in_one_pass(job());
  std::size_t item_bytes_ = 16;  // Of local memory.
  std::size_t group_ = 1;
};

CLFOLD_END
