// A histogram in the CPU's shape: each work-item counts in slots of its own.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "clfold/jobs/histogram/launcher.hpp"

CLFOLD_BEGIN_COLD

// Each slot has several copies side by side, so that equal neighbours do not wait for each other.
// No work-item takes the early return, but see `early_return` in runtime/quirks.hpp.
inline constexpr const char* cpu_histogram_kernel =
    R"(__kernel void histogram($inputs, __global uint* totals, const uint slots, const uint copies,
    __global uint* restrict scratch, const ulong each) {
  $open
  const ulong first = begin + get_global_id(0) * each, stop = min(first + each, end);
  if (first >= end) return;
  $until(stop)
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
    const State state = $tile(at, UNALIGNED);
    $places
  }
  for (uint i = 0; i < 256; ++i) ++own[places[i]];
  if (at < stop) {
    const State state = $tile(at, EDGE);
    for (uint k = 0; at + k < stop; ++k) ++own[((const uint*)&state.f0)[k] * copies];
  }
  for (uint slot = 0; slot < slots; ++slot) {
    uint count = 0;
    for (uint copy = 0; copy < copies; ++copy) count += own[slot * copies + copy];
    if (count != 0) atomic_add(totals + slot, count);
  }
}
)";

inline void write_cpu_histogram(ProgramWriter& program) {
  std::string places;
  for (int half = 0; half < program.halves(); ++half) {
    places +=
        fill("    ((uint$lanes*)row)[$half] = state.f0$member << shift | ($iota & (copies - 1));\n",
             {{"lanes", program.lanes()},
              {"half", half},
              {"member", program.member(half)},
              {"iota", program.iota(half)}});
  }
  program.add(cpu_histogram_kernel, {{"places", places}});
}

class CpuHistogramLauncher final : public HistogramLauncher {
 public:
  using HistogramLauncher::HistogramLauncher;

 private:
  Partial launch(Part part) override {
    const std::uint64_t count = part.count;
    const Memory* totals = zeroed(0, bytes_);
    KernelCall& call = kernel(0, "histogram");
    bind(call, part);
    call.add(totals).add(job().slots());
    const std::size_t copies = copies_up_to(8);
    const std::uint64_t own_bytes = copies * bytes_ + 128;  // With the kernel's gap.
    // Clearing its counts must stay a small part of an item's work, and of memory.
    constexpr std::uint64_t all_bytes = 32U << 20U;
    const std::uint64_t items = std::max<std::uint64_t>(
        std::min({cpu_items(16), count / (2 * own_bytes), all_bytes / own_bytes}), 1);
    const std::uint64_t each = divide_up(count, items * row_size) * row_size;
    call.add(static_cast<cl_uint>(copies)).add(scratch(1, items * own_bytes)).add(each);
    call.launch(divide_up(count, each), 1);
    return job().widen(fetch(totals, bytes_));
  }
};

CLFOLD_END
