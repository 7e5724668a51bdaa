// Gives each core of a CPU the same part of an array in every launch, so that it stays in that
// core's cache. See `roaming_groups` in runtime/quirks.hpp.
#pragma once

#include "clfold/codegen/program_writer.hpp"
#include "clfold/runtime/kernel_call.hpp"
#include "clfold/runtime/scratch.hpp"

namespace clfold::detail {

inline constexpr const char* claims_text =
    R"(#define CLAIMS , volatile __global uint* stamps, const uint stamp, const uint cores
#define OWN_PIECE (stamp == 0 ? get_global_id(0) : claim(stamps, stamp, get_global_size(0), cores))

// Stamps the first free piece from this core's share on. There is one for each work-item.
CLFOLD_APART uint claim(volatile __global uint* stamps, const uint stamp, const uint pieces, const uint cores) {
  uint core = 0;
#ifdef __x86_64__
  __builtin_ia32_rdtscp(&core);
#endif
  uint piece = (core & 4095) % cores * pieces / cores;
  for (uint left = pieces; left != 0; --left, piece = (piece + 1) % pieces) {
    if (stamps[piece] != stamp && atomic_xchg(stamps + piece, stamp) != stamp) return piece;
  }
  return pieces;
}

)";

inline bool claims_pieces(const Layout& layout) {
  return layout.dialect == Dialect::cpu && !layout.gpu;
}

/// Defines `CLAIMS`, a kernel's last parameters, and `OWN_PIECE`, which a work-item reads once in
/// place of its id.
inline void write_claims(ProgramWriter& program) {
  program.add(claims_pieces(program.layout())
                  ? claims_text
                  : "#define CLAIMS\n#define OWN_PIECE get_global_id(0)\n\n");
}

/// Adds the `CLAIMS` of a launch. With no `items`, each work-item keeps to its id.
inline void add_claims(KernelCall& call, const Device& device, Stamps& stamps, std::size_t items) {
  const cl_uint cores = device.info().compute_units;
  if (cores > 1 && items >= cores && items <= Stamps::count && quirks_of(device).tells_core) {
    const cl_uint stamp = stamps.next(device);
    call.add(stamps.memory()).add(stamp).add(cores);
  } else {
    call.add(cl_mem{}).add(cl_uint{0}).add(cores);
  }
}

}  // namespace clfold::detail
