// The tile primitive with which the last group to finish goes on with what all have left. That
// saves a launch, and no group waits for another.
#pragma once

#include "clfold/codegen/program_writer.hpp"

CLFOLD_BEGIN_COLD

/// OpenCL 1.2 does not promise that a group sees the plain stores of another in the same launch.
inline bool has_device_fence(Dialect dialect) { return dialect != Dialect::generic; }

inline constexpr const char* last_group_text =
    R"(// Whether this group is the last of `count` to come here. It leaves the ticket at 0.
CLFOLD_INLINE bool is_last_group(__global uint* ticket, const uint count, __local uint* answer) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    bool is_last = count == 1;
    if (count > 1) {
      $fence;
      is_last = atomic_inc(ticket) + 1 == count;
      if (is_last) {
        atomic_xchg(ticket, 0);
        $fence;
      }
    }
    *answer = is_last;
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  return *answer;
}

)";

/// Defines `is_last_group`, whose ticket lies in memory that is kept at zero. With a device
/// fence, the last group sees all that the others have written. For a count of 0, none is last.
inline void write_last_group(ProgramWriter& program) {
  const bool is_ptx = program.layout().dialect == Dialect::ptx;
  program.add(last_group_text,
              {{"fence", is_ptx ? R"(__asm__ volatile("fence.acq_rel.gpu;" : : : "memory"))"
                                : "mem_fence(CLK_GLOBAL_MEM_FENCE)"}});
}

CLFOLD_END
