// The program and the launcher that count slot numbers.
#pragma once

#include <memory>

#include "clfold/jobs/histogram/cpu.hpp"
#include "clfold/jobs/histogram/gpu.hpp"
#include "clfold/jobs/histogram/job.hpp"

CLFOLD_BEGIN_COLD

CLFOLD_FUNCTION ProgramText HistogramJob::text(const Device& device) const {
  ProgramWriter program(map, type, tile_layout(*this, device));
  if (program.layout().gpu) {
    write_gpu_histogram(program);
  } else {
    write_cpu_histogram(program);
  }
  return text_for(device, program);
}

CLFOLD_FUNCTION Owned<Runner> HistogramJob::prepare(const Device& device) const {
  return launcher_for<CpuHistogramLauncher, GpuHistogramLauncher>(*this, device,
                                                                  tile_layout(*this, device));
}

CLFOLD_END
