// The kernel that keeps each slot's greatest rank, and its launches.
#pragma once

#include <algorithm>
#include <memory>
#include <string_view>

#include "clfold/codegen/tile_count.hpp"
#include "clfold/jobs/greatest/job.hpp"
#include "clfold/jobs/launcher.hpp"

CLFOLD_BEGIN_COLD

/// A rank of 64 bits needs `cl_khr_int64_base_atomics`.
inline constexpr const char* offer_text =
    R"(// Most ranks lose against a mere look at the `best`, which needs no atomic. It may see too little.
CLFOLD_INLINE void offer_$space(__$space $rank* best, __$space uint* came, const $rank rank) {
  $rank seen = $seen;
  if (rank < seen || (rank == seen && (rank != 0 || $look(came) != 0))) return;
  if (seen == 0) atomic_xchg(came, 1);
  $raise
}

)";

/// Defines `offer_global` and `offer_local`.
inline void write_offers(ProgramWriter& program) {
  const bool has_ptx = program.layout().dialect == Dialect::ptx;
  std::string_view seen = "$look(best)";
  const char* raise = "atomic_max(best, rank);";
  if (size_of(program.field(1)) == 8) {
    program.add("#pragma OPENCL EXTENSION cl_khr_int64_$kind_atomics : enable\n\n",
                {{"kind", has_ptx ? "extended" : "base"}});
    seen = has_ptx ? "*(volatile __$space ulong*)best"
                   : "(ulong)$look((__$space uint*)best + 1) << 32";
    raise = has_ptx ? "atom_max(best, rank);"
                    : "for (ulong old; rank > seen && (old = atom_cmpxchg(best, seen, rank)) != "
                      "seen;) seen = old;";
  }
  program.add(relaxed_load_text(program.layout().dialect));
  for (const bool is_local : {false, true}) {
    const Holes space{{"space", is_local ? "local" : "global"},
                      {"look", is_local ? "LOAD_LOCAL" : "LOAD_RELAXED"}};
    program.add_text(fill(
        offer_text,
        {{"rank", name_of(program.field(1))}, {"seen", fill(seen, {}, space)}, {"raise", raise}},
        space));
  }
}

inline constexpr const char* cpu_greatest_kernel =
    R"(CLFOLD_INLINE void offer_alone(__global ulong* slot, const ulong rank) {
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
      if (pitch != 0) offer_alone((__global ulong*)slot, ((const $rank*)&state.f1)[k]);
      else offer_global((__global $rank*)slot, slot + 2, ((const $rank*)&state.f1)[k]);
    }
  }
}
)";

inline constexpr const char* gpu_greatest_kernel =
    R"(#define STEPS 4  // Vectors that a work-item loads at once.

CLFOLD_INLINE void offer_lanes(const State state, __global uint* slots, const uint cached, __local $rank* best) {
  _Pragma("unroll") for (uint k = 0; k < WIDTH; ++k) {
    const uint slot = ((const uint*)&state.f0)[k];
    const $rank rank = ((const $rank*)&state.f1)[k];
    if (cached != 0) offer_local(best + slot, (__local uint*)(best + cached) + slot, rank);
    else offer_global((__global $rank*)(slots + 4ul * slot), slots + 4ul * slot + 2, rank);
  }
}

// A group keeps all slots `cached` in local memory, or none. One that has them and is alone needs no zeros in `slots`.
__kernel void greatest($inputs, __global uint* slots, const int aligned, const uint cached, __local $rank* best) {
  $open
  __local uint* came = (__local uint*)(best + cached);
  for (uint i = get_local_id(0); i < cached; i += get_local_size(0)) best[i] = came[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const ulong stride = get_global_size(0) * WIDTH;
  ulong at = begin + get_global_id(0) * WIDTH;
  for (; $unrolls && aligned && at + (STEPS - 1) * stride + WIDTH <= end; at += STEPS * stride) {
    State states[STEPS];
    _Pragma("unroll") for (uint step = 0; step < STEPS; ++step) states[step] = $tile(at + step * stride, ALIGNED);
    _Pragma("unroll") for (uint step = 0; step < STEPS; ++step) offer_lanes(states[step], slots, cached, best);
  }
  for (; at < end; at += stride) offer_lanes($tile(at, EDGE), slots, cached, best);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_local_id(0); i < cached; i += get_local_size(0)) {
    if (get_num_groups(0) == 1) ((__global ulong2*)slots)[i] = (ulong2)(best[i], came[i]);
    else if (came[i] != 0) offer_global((__global $rank*)(slots + 4 * i), slots + 4 * i + 2, best[i]);
  }
}
)";

CLFOLD_FUNCTION ProgramText GreatestJob::text(const Device& device) const {
  ProgramWriter program(map, type, tile_layout(*this, device));
  write_offers(program);
  program.add(program.layout().gpu ? gpu_greatest_kernel : cpu_greatest_kernel,
              {{"rank", name_of(program.field(1))},
               {"unrolls?", has_room_for_copies(map) ? "true" : "false"}});
  return text_for(device, program);
}

class GpuGreatestLauncher final : public LauncherOf<GreatestJob> {
 public:
  GpuGreatestLauncher(const GreatestJob& job, const Device& device, const Layout& layout)
      : LauncherOf(job, device, layout) {}

 private:
  Partial launch(Part part) override {
    KernelCall& call = kernel(0, "greatest");
    const std::size_t bytes = std::size_t{16} * job().slots;
    const std::size_t local_bytes = std::size_t{output_bytes(job().map)} * job().slots;
    // Beside a heavy map, atomics do not count.
    const bool caches = has_room_for_copies(job().map) &&
                        local_bytes <= std::min(call.local_room(), group_local_bytes);
    const std::size_t group = group_size(call, 256);
    constexpr std::uint64_t least_vectors = 16;  // For a work-item, to repay the cache.
    constexpr std::uint64_t groups_per_unit = 6;
    const std::uint64_t one_each = divide_up(part.count, group * layout_.width);
    const std::uint64_t groups =
        caches ? std::min(divide_up(one_each, least_vectors), groups_per_unit * compute_units())
               : one_each;
    const Memory* slots = caches && groups == 1 ? result(0, bytes) : zeroed(0, bytes);
    const bool aligned = bind(call, part);
    call.add(slots).add(cl_int{aligned}).add(caches ? job().slots : 0U);
    call.add_local(caches ? local_bytes : 8).launch(groups, group);
    return fetch(slots, bytes);
  }
};

class CpuGreatestLauncher final : public LauncherOf<GreatestJob> {
 public:
  CpuGreatestLauncher(const GreatestJob& job, const Device& device, const Layout& layout)
      : LauncherOf(job, device, layout) {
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
  return launcher_for<CpuGreatestLauncher, GpuGreatestLauncher>(*this, device,
                                                                tile_layout(*this, device));
}

CLFOLD_END
