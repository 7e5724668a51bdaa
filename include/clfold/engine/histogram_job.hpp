// The job that counts how often a map yields each slot number.
#pragma once

#include <bit>
#include <cstring>
#include <memory>
#include <vector>

#include "clfold/engine/binding.hpp"

namespace clfold::detail {

/// The map's one output is a slot of `Binning`. A partial is a 64-bit count for each bin, and then
/// for below, above and NaN.
class HistogramJob final : public Job {
 public:
  HistogramJob(Type accumulator, int requested_width, std::uint64_t elements,
               const Launch& settings, std::uint32_t bins)
      : Job(accumulator, requested_width, elements, settings), slots_(bins + 4) {}

  [[nodiscard]] CLFOLD_COLD ProgramText text(const Device& device) const override {
    const Layout layout = layout_on(device);
    ProgramWriter program(*this, layout);
    program.add("#define UNROLL $0\n\n", {layout.unroll});
    program.add(layout.gpu != 0 ? gpu_kernel : cpu_kernel, {});
    return program.finish(device);
  }

  [[nodiscard]] std::unique_ptr<Runner> prepare(const Device& device) const override {
    return std::make_unique<HistogramRunner>(*this, device, layout_on(device));
  }

  void combine(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    for (std::size_t slot = 0; slot < slots_ - 1; ++slot) {
      put(left, slot, get<std::uint64_t>(left, slot) + get<std::uint64_t>(right, slot));
    }
  }

  [[nodiscard]] Method method() const override {
    return {.name = "histogram",
            .partial_bytes = sizeof(std::uint64_t) * (slots_ - 1),
            .in_any_order = true};
  }

  template <class Count>
  static Count get(const Partial& counts, std::size_t slot) {
    Count count = 0;
    std::memcpy(&count, &counts[slot * sizeof count], sizeof count);
    return count;
  }

 private:
  static void put(Partial& counts, std::size_t slot, std::uint64_t count) {
    std::memcpy(&counts[slot * sizeof count], &count, sizeof count);
  }

  [[nodiscard]] Layout layout_on(const Device& device) const {
    Layout layout = choose_layout(*this, device);
    layout.unroll = layout.gpu != 0 && !map.has_loop && map.size < 100 ? 4 : 1;
    layout.levels = 1;
    return layout;
  }

  // Each slot has several copies side by side, so that equal neighbours do not wait for each other.
  // No work-item takes the early return, but PoCL 7.1 needs it; see docs/architecture.md.
  static constexpr const char* cpu_kernel =
      R"(__kernel void histogram(INPUTS, __global uint* totals, const uint slots, const uint copies,
    __global uint* restrict scratch, const ulong each) {
  OPEN_INPUTS
  const ulong first = begin + get_global_id(0) * each, stop = min(first + each, end);
  if (first >= end) return;
  // The gap keeps neighbouring work-items off each other's cache lines.
  __global uint* restrict own = scratch + get_global_id(0) * (slots * copies + 32ul);
  for (uint i = 0; i < slots * copies; ++i) own[i] = 0;
  // Counting a batch at a time, the scalar loop never waits for the vector one.
  for (ulong batch = first; batch < stop; batch += 256) {
    const uint count = min(stop - batch, 256ul);
    uint places[256];
    for (uint i = 0; i < count; i += WIDTH) {
      const ulong at = batch + i;
      const State state =
          element(at & ~255ul, at & 224, at & 31, at + WIDTH <= end ? UNALIGNED : EDGE, ARGUMENTS);
      _Pragma("unroll") for (uint k = 0; k < WIDTH; ++k) {
        places[i + k] = ((const uint*)&state.f0)[k] * copies + (k & (copies - 1));
      }
    }
    _Pragma("unroll 8") for (uint i = 0; i < count; ++i) ++own[places[i]];
  }
  for (uint slot = 0; slot < slots; ++slot) {
    uint count = 0;
    for (uint copy = 0; copy < copies; ++copy) count += own[slot * copies + copy];
    if (count != 0) atomic_add(totals + slot, count);
  }
}
)";

  static constexpr const char* gpu_kernel =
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
        states[i] = element(next & ~255ul, next & 224, next & 31, ALIGNED, ARGUMENTS);
      }
    } else {
      _Pragma("unroll") for (uint i = 0; i < UNROLL; ++i) {
        const ulong next = at + i * stride;
        states[i] = element(next & ~255ul, next & 224, next & 31, UNALIGNED, ARGUMENTS);
      }
    }
    _Pragma("unroll") for (uint i = 0; i < UNROLL; ++i) count(states[i], WIDTH, totals, own, copies);
  }
  for (; at < end; at += stride) {
    count(element(at & ~255ul, at & 224, at & 31, EDGE, ARGUMENTS), (uint)min(end - at, 32ul), totals,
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

  class HistogramRunner final : public Runner {
   public:
    HistogramRunner(const HistogramJob& job, const Device& device, const Layout& layout)
        : job_(job), layout_(layout), binding_(job, device, layout, "histogram") {}

    /// Kernels count in 32 bits.
    [[nodiscard]] std::uint64_t capacity() const override {
      return smaller(binding_.capacity(), 1U << 31U);
    }

    Partial run(Part part) override {
      const DrainOnFailure drain(binding_.queue());
      const std::size_t bytes = std::size_t{4} * job_.slots_;
      cl_mem totals = binding_.zeroed(0, bytes);
      Launcher& kernel = binding_.kernel(0, "histogram");
      const bool aligned = binding_.bind(kernel, part);
      kernel.add(totals).add(job_.slots_);
      if (layout_.gpu != 0) {
        launch_groups(kernel, part.count, bytes, aligned);
      } else {
        launch_items(kernel, part.count, bytes);
      }
      return widen(binding_.fetch(totals, bytes));
    }

   private:
    [[nodiscard]] Partial widen(const Partial& narrow) const {
      const std::size_t bins = job_.slots_ - 4;
      const auto count = [&](std::size_t slot) { return get<std::uint32_t>(narrow, slot); };
      Partial counts(job_.method().partial_bytes, '\0');
      for (std::size_t bin = 0; bin < bins; ++bin) put(counts, bin, count(bin + 1));
      put(counts, bins - 1, count(bins) + count(bins + 1));
      put(counts, bins, count(0));
      put(counts, bins + 1, count(bins + 2));
      put(counts, bins + 2, count(bins + 3));
      return counts;
    }

    void launch_groups(Launcher& kernel, std::uint64_t count, std::size_t bytes, bool aligned) {
      const DeviceInfo& info = binding_.device().info();
      const Launch& launch = job_.launch;
      // More than 16 KiB of copies would cost more in idle groups than it saves in conflicts.
      std::size_t copies = std::bit_floor(smaller(larger(16384 / bytes, 1), 32));
      while (copies != 0 && copies * bytes > kernel.local_room()) copies /= 2;
      const std::size_t size =
          smaller(launch.group_size != 0 ? launch.group_size : 256, kernel.group_limit());
      const std::uint64_t most =
          launch.work_items != 0 ? launch.work_items / size : 8 * std::uint64_t{info.compute_units};
      const std::uint64_t needed =
          divide_up(count, 4 * size * static_cast<unsigned>(layout_.width));
      kernel.add(static_cast<cl_uint>(copies))
          .add_local(larger(copies * bytes, 4))
          .add(cl_int{aligned});
      kernel.launch(binding_.queue(), larger(smaller(most, needed), 1), size);
    }

    void launch_items(Launcher& kernel, std::uint64_t count, std::size_t bytes) {
      // The copies should stay in the first-level cache.
      const std::size_t copies = std::bit_floor(smaller(larger(16384 / bytes, 1), 8));
      const std::size_t own_bytes = copies * bytes + 128;
      std::uint64_t items = 16 * std::uint64_t{binding_.device().info().compute_units};
      if (job_.launch.work_items != 0) items = job_.launch.work_items;
      // Clearing its counts must stay a small part of an item's work, and of memory.
      items = larger(smaller(items, smaller(count / (2 * own_bytes), (32U << 20U) / own_bytes)), 1);
      const std::uint64_t each = divide_up(count, items * row_size) * row_size;
      kernel.add(static_cast<cl_uint>(copies))
          .add(binding_.scratch(1, items * own_bytes))
          .add(each);
      kernel.launch(binding_.queue(), divide_up(count, each), 1);
    }

    const HistogramJob& job_;
    Layout layout_;
    Binding binding_;
  };

  std::uint32_t slots_;
};

}  // namespace clfold::detail
