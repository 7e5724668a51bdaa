// The kernels that count slot numbers, and their launches.
#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <string>

#include "clfold/jobs/histogram/job.hpp"
#include "clfold/jobs/launcher.hpp"

namespace clfold::detail {

// Each slot has several copies side by side, so that equal neighbours do not wait for each other.
// No work-item takes the early return, but see `early_return` in runtime/quirks.hpp.
inline constexpr const char* cpu_histogram_kernel =
    R"(__kernel void histogram(INPUTS, __global uint* totals, const uint slots, const uint copies,
    __global uint* restrict scratch, const ulong each) {
  OPEN_INPUTS
  const ulong first = begin + get_global_id(0) * each, stop = min(first + each, end);
  if (first >= end) return;
  TAKE_TILES_UNTIL(stop)
  // The gap keeps neighbouring work-items off each other's cache lines.
  __global uint* restrict own = scratch + get_global_id(0) * (slots * copies + 32ul);
  for (uint i = 0; i < slots * copies; ++i) own[i] = 0;
  // A tile is counted 256 elements after it was binned, so the scalar work never waits for the
  // vector work, and loads are spread evenly. At first, all count in the gap.
  uint places[256] __attribute__((aligned(64)));
  const uint shift = 31 - clz(copies);
  for (uint i = 0; i < 256; ++i) places[i] = slots * copies + i % 16;
  ulong at = first;
  for (; at + WIDTH <= stop; at += WIDTH) {
    uint* row = places + at % 256;
    _Pragma("unroll") for (uint k = 0; k < WIDTH; ++k) ++own[row[k]];
    const State state = LOAD_TILE(at, UNALIGNED);
$places  }
  for (uint i = 0; i < 256; ++i) ++own[places[i]];
  if (at < stop) {
    const State state = LOAD_TILE(at, EDGE);
    for (uint k = 0; at + k < stop; ++k) ++own[((const uint*)&state.f0)[k] * copies];
  }
  for (uint slot = 0; slot < slots; ++slot) {
    uint count = 0;
    for (uint copy = 0; copy < copies; ++copy) count += own[slot * copies + copy];
    if (count != 0) atomic_add(totals + slot, count);
  }
}
)";

inline constexpr const char* gpu_histogram_kernel =
    R"(// With no `copies`, the slots do not fit local memory and are counted in global memory.
CLFOLD_INLINE void count(const State state, const uint lanes, __global uint* totals,
    __local uint* own, const uint copies) {
  _Pragma("unroll") for (uint k = 0; k < WIDTH; ++k) {
    const uint slot = ((const uint*)&state.f0)[k];
    if (k >= lanes) break;
    if (copies != 0) atomic_inc(own + slot * copies);
    else atomic_inc(totals + slot);
  }
}

__kernel void histogram(INPUTS, __global uint* totals, const uint slots, const uint copies,
    __local uint* shared, const int aligned) {
  OPEN_INPUTS
  const uint item = get_local_id(0), items = get_local_size(0);
  for (uint i = item; i < slots * copies; i += items) shared[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  __local uint* own = shared + (item & (max(copies, 1u) - 1));
  const ulong stride = get_global_size(0) * WIDTH;
  ulong at = begin + get_global_id(0) * WIDTH;
  for (; UNROLL > 1 && copies != 0 && at + (UNROLL - 1) * stride + WIDTH <= end; at += UNROLL * stride) {
    State states[UNROLL];
    if (aligned) {
      _Pragma("unroll") for (uint i = 0; i < UNROLL; ++i) {
        const ulong next = at + i * stride;
        states[i] = LOAD_TILE(next, ALIGNED);
      }
    } else {
      _Pragma("unroll") for (uint i = 0; i < UNROLL; ++i) {
        const ulong next = at + i * stride;
        states[i] = LOAD_TILE(next, UNALIGNED);
      }
    }
    _Pragma("unroll") for (uint i = 0; i < UNROLL; ++i) count(states[i], WIDTH, totals, own, copies);
  }
  for (; at < end; at += stride) {
    count(LOAD_TILE(at, EDGE), (uint)min(end - at, 32ul), totals,
        own, copies);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint slot = item; copies != 0 && slot < slots; slot += items) {
    uint total = 0;
    for (uint copy = 0; copy < copies; ++copy) total += shared[slot * copies + ((copy + item) & (copies - 1))];
    if (total != 0) atomic_add(totals + slot, total);
  }
}
)";

inline Layout histogram_layout(const Job& job, const Device& device) {
  Layout layout = tile_layout(job, device);
  if (layout.gpu && !job.map.has_loop && job.map.size < 100) layout.unroll = 4;
  return layout;
}

CLFOLD_FUNCTION ProgramText HistogramJob::text(const Device& device) const {
  ProgramWriter program(map, type, histogram_layout(*this, device));
  program.add("#define UNROLL $rows\n\n", {{"rows", program.layout().unroll}});
  std::string places;
  for (int half = 0; half < program.halves(); ++half) {
    places +=
        fill("    ((uint$lanes*)row)[$half] = state.f0$member << shift | ($iota & (copies - 1));\n",
             {{"lanes", program.lanes()},
              {"half", half},
              {"member", program.member(half)},
              {"iota", program.iota(half)}});
  }
  program.add(program.layout().gpu ? gpu_histogram_kernel : cpu_histogram_kernel,
              {{"places?", places}});
  return text_for(device, program);
}

class HistogramLauncher final : public Launcher {
 public:
  HistogramLauncher(const HistogramJob& job, const Device& device)
      : Launcher(job, device, histogram_layout(job, device), "histogram"), histogram_(job) {
    most_elements_ = 1U << 31U;  // Kernels count in 32 bits.
  }

 private:
  Partial launch(Part part) override {
    const std::size_t bytes = std::size_t{4} * slots_;
    cl_mem totals = zeroed(0, bytes);
    KernelCall& call = kernel(0, "histogram");
    const bool aligned = bind(call, part);
    call.add(totals).add(slots_);
    if (layout_.gpu) {
      launch_groups(call, part.count, bytes, aligned);
    } else {
      launch_items(call, part.count, bytes);
    }
    return histogram_.widen(fetch(totals, bytes));
  }

  void launch_groups(KernelCall& call, std::uint64_t count, std::size_t bytes, bool aligned) {
    // More than 16 KiB of copies would cost more in idle groups than it saves in conflicts.
    std::size_t copies =
        std::bit_floor(std::min<std::size_t>(std::max<std::size_t>(16384 / bytes, 1), 32));
    while (copies != 0 && copies * bytes > call.local_room()) copies /= 2;
    const std::size_t size =
        std::min(job_.launch.group_size != 0 ? job_.launch.group_size : 256, call.group_limit());
    const std::uint64_t most = work_items(8 * compute_units() * size) / size;
    const std::uint64_t needed = divide_up(count, 4 * size * layout_.width);
    call.add(static_cast<cl_uint>(copies))
        .add_local(std::max<std::size_t>(copies * bytes, 4))
        .add(cl_int{aligned});
    call.launch(std::max<std::uint64_t>(std::min(most, needed), 1), size);
  }

  void launch_items(KernelCall& call, std::uint64_t count, std::size_t bytes) {
    // The copies should stay in the first-level cache.
    const std::size_t copies =
        std::bit_floor(std::min<std::size_t>(std::max<std::size_t>(16384 / bytes, 1), 8));
    const std::size_t own_bytes = copies * bytes + 128;
    std::uint64_t items = work_items(16 * compute_units());
    // Clearing its counts must stay a small part of an item's work, and of memory.
    items = std::max<std::uint64_t>(
        std::min(items, std::min<std::uint64_t>(count / (2 * own_bytes), (32U << 20U) / own_bytes)),
        1);
    const std::uint64_t each = divide_up(count, items * row_size) * row_size;
    call.add(static_cast<cl_uint>(copies)).add(scratch(1, items * own_bytes)).add(each);
    call.launch(divide_up(count, each), 1);
  }

  const HistogramJob& histogram_;
  std::uint32_t slots_ = histogram_.slots();
};

CLFOLD_FUNCTION std::unique_ptr<Runner> HistogramJob::prepare(const Device& device) const {
  return std::unique_ptr<Runner>(new HistogramLauncher(*this, device));
}

}  // namespace clfold::detail
