// The program and the launcher that fold rows and segments.
#pragma once

#include <memory>

#include "clfold/jobs/lines/cpu.hpp"
#include "clfold/jobs/lines/gpu.hpp"
#include "clfold/jobs/lines/job.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION ProgramText RowsJob::text(const Device& device) const {
  ProgramWriter program(map, type, lines_layout(*this, device));
  write_line_fold(program, merge, crosses);
  write_join_lanes(program);
  program.add(chunk_leaf_text);
  write_subtree(program,
                {"chunks", "const ulong length, const uint slot, __global uchar* restrict in",
                 "length, slot, in", "length"},
                1);
  write_line_starts(program, *partition);
  program.add(lines_text, {{"bits", name_of(integer_type(size_of(type), false))}});
  (program.layout().gpu ? write_gpu_rows : write_cpu_rows)(program, merge);
  return text_for(device, program);
}

CLFOLD_FUNCTION Owned<Runner> RowsJob::prepare(const Device& device) const {
  return launcher_for<CpuRowsLauncher, GpuRowsLauncher>(*this, device, lines_layout(*this, device));
}

CLFOLD_FUNCTION void RowsJob::join(Partial& left, const Partial& right,
                                   std::uint64_t /*right_count*/) const {
  if (!output->takes_early) {
    left += right;
    return;
  }
  LineJoiner joiner(*this, output);
  joiner.add(left);
  joiner.add(right);
  left = joiner.close();
}

CLFOLD_FUNCTION void RowsJob::finish(const Partial& total) const {
  LineJoiner(*this, output).add(total);
}

CLFOLD_END
