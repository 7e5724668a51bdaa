// A histogram in the GPU's shape: each group counts in local memory, if the slots fit.
#pragma once

#include <algorithm>
#include <cstdint>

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

__kernel void histogram($inputs, __global uint* totals, const uint slots, const uint copies,
    __local uint* shared, const int aligned) {
  $open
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
}
)";

inline void write_gpu_histogram(ProgramWriter& program) {
  const bool unrolls = !program.map().has_loop && program.map().size < light_map;
  program.add(gpu_histogram_kernel, {{"unroll", unrolls ? 4 : 1}});
}

class GpuHistogramLauncher final : public HistogramLauncher {
 public:
  using HistogramLauncher::HistogramLauncher;

 private:
  void enqueue(KernelCall& call, std::uint64_t count, bool aligned) override {
    std::size_t copies = copies_up_to(32);
    while (copies != 0 && copies * bytes_ > call.local_room()) copies /= 2;
    const std::size_t size =
        std::min(job().launch.group_size != 0 ? job().launch.group_size : 256, call.group_limit());
    const std::uint64_t most = work_items(8 * compute_units() * size) / size;
    const std::uint64_t needed = divide_up(count, 4 * size * layout_.width);
    call.add(static_cast<cl_uint>(copies))
        .add_local(std::max<std::size_t>(copies * bytes_, 4))
        .add(cl_int{aligned});
    call.launch(std::max<std::uint64_t>(std::min(most, needed), 1), size);
  }
};

CLFOLD_END
