// The program and the launcher of a reduction in the canonical order.
#pragma once

#include <memory>

#include "clfold/jobs/fold/cpu.hpp"
#include "clfold/jobs/fold/gpu.hpp"
#include "clfold/jobs/fold/job.hpp"

CLFOLD_BEGIN_COLD

/// Each layer of the kernels' grid has one result of a sweep.
CLFOLD_FUNCTION ProgramText FoldJob::text(const Device& device) const {
  ProgramWriter program(map, type, choose_layout(*this, device));
  (program.layout().gpu ? write_gpu_fold : write_cpu_fold)(program, *this);
  return text_for(device, program);
}

CLFOLD_FUNCTION Owned<Runner> FoldJob::prepare(const Device& device) const {
  return launcher_for<CpuFoldLauncher, GpuFoldLauncher>(*this, device,
                                                        choose_layout(*this, device));
}

CLFOLD_END
