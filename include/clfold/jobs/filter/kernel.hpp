// The program and the launcher of a filter.
#pragma once

#include <memory>

#include "clfold/jobs/filter/cpu.hpp"
#include "clfold/jobs/filter/gpu.hpp"
#include "clfold/jobs/filter/job.hpp"

CLFOLD_BEGIN_COLD

inline Layout filter_layout(const Computation& job, const Device& device) {
  Layout layout = tile_layout(job, device);
  layout.out_of_line = false;
  layout.units = 1;
  if (layout.gpu) narrow_gpu_filter(layout, job);
  return layout;
}

CLFOLD_FUNCTION std::string FilterJob::kind() const {
  return filters_in_one_pass(*this) ? "filter in one pass" : "filter";
}

CLFOLD_FUNCTION ProgramText FilterJob::text(const Device& device) const {
  ProgramWriter program(map, type, filter_layout(*this, device));
  program.add(filter_opening);
  if (program.layout().gpu) {
    write_gpu_filter(program, *this);
  } else {
    write_cpu_filter(program);
  }
  return text_for(device, program);
}

CLFOLD_FUNCTION Owned<Runner> FilterJob::prepare(const Device& device) const {
  return launcher_for<CpuFilterLauncher, GpuFilterLauncher>(*this, device,
                                                            filter_layout(*this, device));
}

CLFOLD_END
