// Gives each core of a CPU the same part of an array in every launch, so that it stays in that
// core's cache. See `roaming_groups` in runtime/quirks.hpp.
#pragma once

#include "clfold/codegen/program_writer.hpp"
#include "clfold/runtime/kernel_call.hpp"
#include "clfold/runtime/scratch.hpp"

CLFOLD_BEGIN_WARM

inline constexpr const char* claims_text =
    R"(// Stamps the first free piece from this core's share on. There is one for each work-item.
CLFOLD_NOINLINE uint claim(volatile __global uint* stamps, const uint stamp, const uint pieces, const uint cores) {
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

/// The text through which a work-item finds its piece.
struct Claims {
  const char* parameters = "";             // The kernel's last.
  const char* piece = "get_global_id(0)";  // To be evaluated once.
};

inline Claims write_claims(ProgramWriter& program) {
  if (!claims_pieces(program.layout())) return {};
  program.add(claims_text);
  return {",\n    volatile __global uint* stamps, const uint stamp, const uint cores",
          "(stamp == 0 ? get_global_id(0) : claim(stamps, stamp, get_global_size(0), cores))"};
}

/// Adds the arguments for a launch's `Claims`. With no `items`, each work-item keeps to its id.
inline void add_claims(KernelCall& call, const Device& device, Stamps& stamps, std::size_t items) {
  const cl_uint cores = device.info().compute_units;
  if (cores > 1 && items >= cores && items <= Stamps::count && quirks_of(device).tells_core) {
    const cl_uint stamp = stamps.next(device);
    call.add(stamps.memory()).add(stamp).add(cores);
  } else {
    call.add(cl_mem{}).add(cl_uint{0}).add(cores);
  }
}

CLFOLD_END
