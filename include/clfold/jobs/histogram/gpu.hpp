// A histogram in the GPU's shape: each group counts in local memory, if the slots fit.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/codegen/tile_last.hpp"
#include "clfold/jobs/histogram/launcher.hpp"

CLFOLD_BEGIN_COLD

inline constexpr const char* gpu_histogram_kernel =
    R"(#define UNROLL $unroll

// With no `copies`, the slots do not fit local memory and are counted in global memory.
CLFOLD_INLINE void count(const State state, const uint lanes, __global uint* totals,
    __local uint* own, const uint copies) {
  _Pragma("unroll") for (uint k = 0; k < WIDTH; ++k) {
    const uint slot = ((const uint*)&state.f0)[k];
    if (k >= lanes) break;
    if (copies != 0) atomic_inc(own + slot * copies);
    else atomic_inc(totals + slot);
  }
}

// If it `moves` the totals, the last group takes them to `out`, and leaves zeros. Its ticket lies behind them.
__kernel void histogram($inputs, __global uint* totals, const uint slots, const uint copies,
    __local uint* shared, const int aligned, __global uint* out, const int moves) {
  $open
  __local uint is_last;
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
        states[i] = $tile(next, ALIGNED);
      }
    } else {
      _Pragma("unroll") for (uint i = 0; i < UNROLL; ++i) {
        const ulong next = at + i * stride;
        states[i] = $tile(next, UNALIGNED);
      }
    }
    _Pragma("unroll") for (uint i = 0; i < UNROLL; ++i) count(states[i], WIDTH, totals, own, copies);
  }
  for (; at < end; at += stride) {
    count($tile(at, EDGE), (uint)min(end - at, 32ul), totals, own, copies);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint slot = item; copies != 0 && slot < slots; slot += items) {
    uint total = 0;
    for (uint copy = 0; copy < copies; ++copy) total += shared[slot * copies + ((copy + item) & (copies - 1))];
    if (total != 0) atomic_add(totals + slot, total);
  }
  const bool empties = is_last_group(totals + slots, moves ? get_num_groups(0) : 0, &is_last);
  for (uint first = item; empties && first < slots; first += 8 * items) {
    uint found[8];
    _Pragma("unroll") for (uint k = 0; k < 8; ++k) found[k] = totals[min(first + k * items, slots)];
    _Pragma("unroll") for (uint k = 0; k < 8; ++k) {
      const uint slot = first + k * items;
      if (slot < slots) out[slot] = found[k], totals[slot] = 0;
    }
  }
}
)";

inline void write_gpu_histogram(ProgramWriter& program) {
  const bool unrolls = !program.map().has_loop && program.map().size < light_map;
  write_last_group(program);
  program.add(gpu_histogram_kernel, {{"unroll", unrolls ? 4 : 1}});
}

class GpuHistogramLauncher final : public HistogramLauncher {
 public:
  using HistogramLauncher::HistogramLauncher;

 private:
  Partial launch(Part part) override {
    // One group would take longer over more slots than a fill and a read do.
    const bool moves = has_device_fence(layout_.dialect) && bytes_ <= PinnedMemory::most_bytes;
    const Memory* totals = moves ? kept_zero(bytes_ + sizeof(cl_uint)) : zeroed(0, bytes_);
    const Memory* out = moves ? result(0, bytes_) : totals;
    KernelCall& call = kernel(0, "histogram");
    const bool aligned = bind(call, part);
    std::size_t copies = copies_up_to(32);
    while (copies != 0 && copies * bytes_ > call.local_room()) copies /= 2;
    const std::size_t size =
        std::min(job().launch.group_size != 0 ? job().launch.group_size : 256, call.group_limit());
    const std::uint64_t most = work_items(8 * compute_units() * size) / size;
    const std::uint64_t needed = divide_up(part.count, 4 * size * layout_.width);
    call.add(totals).add(job().slots()).add(static_cast<cl_uint>(copies));
    call.add_local(std::max<std::size_t>(copies * bytes_, 4)).add(cl_int{aligned});
    call.add(out).add(cl_int{moves});
    call.launch(std::max<std::uint64_t>(std::min(most, needed), 1), size);
    return job().widen(fetch(out, bytes_));
  }
};

CLFOLD_END
