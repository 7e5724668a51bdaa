// The kernel that keeps each slot's greatest rank, and its launches.
#pragma once

#include <memory>

#include "clfold/codegen/tile_count.hpp"
#include "clfold/jobs/greatest/job.hpp"
#include "clfold/jobs/launcher.hpp"

CLFOLD_BEGIN_COLD

/// A rank of 64 bits needs `cl_khr_int64_base_atomics`.
inline constexpr const char* greatest_kernel = R"(#if $wide
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

// Most ranks lose against a mere look at the slot, which needs no atomic.
CLFOLD_INLINE void offer(__global uint* slot, const $rank rank) {
  if (LOAD_RELAXED(slot + $wide) > (uint)(rank >> 32 * $wide)) return;
  if (LOAD_RELAXED(slot + 2) == 0) atomic_xchg(slot + 2, 1);
#if $wide
  ulong seen = 0;
  for (ulong old; rank > seen && (old = atom_cmpxchg((__global ulong*)slot, seen, rank)) != seen;) seen = old;
#else
  if (LOAD_RELAXED(slot) < rank) atomic_max(slot, rank);
#endif
}

CLFOLD_INLINE void offer_alone(__global ulong* slot, const ulong rank) {
  slot[0] = max(slot[0], rank);
  slot[1] = 1;
}

// With a `pitch`, each work-item has slots of its own.
__kernel void greatest($inputs, __global uint* slots, const uint vectors, const ulong pitch) {
  $open
  slots += get_global_id(0) * pitch;
  ulong at = begin + get_global_id(0) * ((ulong)vectors * WIDTH);
  $until(at + (ulong)vectors * WIDTH)
  for (uint vector = 0; vector < vectors && at < end; ++vector, at += WIDTH) {
    const State state = $tile(at, at + WIDTH <= end ? UNALIGNED : EDGE);
    for (uint k = 0; k < WIDTH; ++k) {
      __global uint* slot = slots + 4ul * ((const uint*)&state.f0)[k];
      if ($alone && pitch != 0) offer_alone((__global ulong*)slot, ((const $rank*)&state.f1)[k]);
      else offer(slot, ((const $rank*)&state.f1)[k]);
    }
  }
}
)";

CLFOLD_FUNCTION ProgramText GreatestJob::text(const Device& device) const {
  ProgramWriter program(map, type, tile_layout(*this, device));
  program.add(relaxed_load_text(program.layout().dialect));
  program.add(greatest_kernel, {{"rank", name_of(program.field(1))},
                                {"alone", program.layout().gpu ? "false" : "true"},
                                {"wide", size_of(program.field(1)) / 8}});
  return text_for(device, program);
}

class GreatestLauncher final : public LauncherOf<GreatestJob> {
 public:
  GreatestLauncher(const GreatestJob& job, const Device& device)
      : LauncherOf(job, device, tile_layout(job, device)) {
    constexpr double each_slot = 2e-9;  // Seconds, for clearing a copy of it and joining that.
    if (job.slots <= most_own_slots) allow_for_each_member(each_slot * job.slots * 4);
  }

 private:
  /// Cores that share fewer would keep taking them from each other's caches.
  static constexpr std::uint32_t most_own_slots = 8192;

  Partial launch(Part part) override {
    KernelCall& call = kernel(0, "greatest");
    const std::size_t bytes = std::size_t{16} * job().slots;
    const bool owns = is_direct() && (job().slots <= most_own_slots || compute_units() == 1);
    const std::uint64_t total = divide_up(part.count, layout_.width);
    const std::uint64_t vectors = owns ? divide_up(total, compute_units()) : tasks_per_item(total);
    const std::size_t group = group_size(call, 256);
    const std::size_t groups = divide_up(total, vectors * group);
    const std::size_t copies = owns ? groups : 1;
    const Memory* slots = zeroed(0, copies * bytes);
    bind(call, part);
    call.add(slots).add(static_cast<cl_uint>(vectors)).add(std::uint64_t{owns ? bytes / 4 : 0});
    call.launch(groups, group);
    Partial all = fetch(slots, copies * bytes);
    for (std::size_t copy = 1; copy < copies; ++copy)
      job().keep_greater(all.data(), &all[copy * bytes]);
    all.resize(bytes);
    return all;
  }
};

CLFOLD_FUNCTION Owned<Runner> GreatestJob::prepare(const Device& device) const {
  return Owned<Runner>(new GreatestLauncher(*this, device));
}

CLFOLD_END
