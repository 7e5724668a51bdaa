// The kernel that keeps each slot's greatest rank, and its launches.
#pragma once

#include <memory>

#include "clfold/codegen/tile_count.hpp"
#include "clfold/jobs/greatest/job.hpp"
#include "clfold/jobs/launcher.hpp"

namespace clfold::detail {

/// A rank of 64 bits needs `cl_khr_int64_base_atomics`.
inline constexpr const char* greatest_kernel = R"(#if $wide
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

// Most ranks lose against a mere look at the slot, which needs no atomic.
CLFOLD_INLINE void offer(__global uint* slot, const $rank rank) {
  if (PEEK(slot + $wide) > (uint)(rank >> 32 * $wide)) return;
  if (PEEK(slot + 2) == 0) atomic_xchg(slot + 2, 1);
#if $wide
  ulong seen = 0;
  for (ulong old; rank > seen && (old = atom_cmpxchg((__global ulong*)slot, seen, rank)) != seen;) seen = old;
#else
  if (PEEK(slot) < rank) atomic_max(slot, rank);
#endif
}

__kernel void greatest(INPUTS, __global uint* slots, const uint vectors) {
  OPEN_INPUTS
  ulong at = begin + get_global_id(0) * ((ulong)vectors * WIDTH);
  TAKE_TILES_UNTIL(at + (ulong)vectors * WIDTH)
  for (uint vector = 0; vector < vectors && at < end; ++vector, at += WIDTH) {
    const State state = LOAD_TILE(at, at + WIDTH <= end ? UNALIGNED : EDGE);
    for (uint k = 0; k < WIDTH; ++k) offer(slots + 4ul * ((const uint*)&state.f0)[k], ((const $rank*)&state.f1)[k]);
  }
}
)";

CLFOLD_FUNCTION ProgramText GreatestJob::text(const Device& device) const {
  ProgramWriter program(map, type, tile_layout(*this, device));
  program.add(peek_text(program.layout().dialect));
  program.add(greatest_kernel,
              {{"rank", name_of(program.field(1))}, {"wide", size_of(program.field(1)) / 8}});
  return text_for(device, program);
}

class GreatestLauncher final : public Launcher {
 public:
  GreatestLauncher(const GreatestJob& job, const Device& device)
      : Launcher(job, device, tile_layout(job, device), "greatest"),
        bytes_(std::size_t{16} * job.slots) {}

 private:
  Partial launch(Part part) override {
    KernelCall& call = kernel(0, "greatest");
    cl_mem slots = zeroed(0, bytes_);
    const std::uint64_t total = divide_up(part.count, layout_.width);
    const std::uint64_t vectors =
        divide_up(total, work_items(layout_.gpu ? total : 32 * compute_units()));
    const std::size_t group = group_size(call, 256);
    bind(call, part);
    call.add(slots).add(static_cast<cl_uint>(vectors));
    call.launch(divide_up(total, vectors * group), group);
    return fetch(slots, bytes_);
  }

  std::size_t bytes_;
};

CLFOLD_FUNCTION std::unique_ptr<Runner> GreatestJob::prepare(const Device& device) const {
  return std::unique_ptr<Runner>(new GreatestLauncher(*this, device));
}

}  // namespace clfold::detail
