// The program and the launcher of a tally.
#pragma once

#include <memory>

#include "clfold/jobs/tally/cpu.hpp"
#include "clfold/jobs/tally/gpu.hpp"
#include "clfold/jobs/tally/job.hpp"

CLFOLD_BEGIN_COLD

inline Layout tally_layout(const Computation& job, const Device& device) {
  Layout layout = choose_layout(job, device);
  layout.unroll = layout.levels = 1;
  layout.tallies = true;
  return layout;
}

CLFOLD_FUNCTION std::string TallyJob::kind() const {
  return cat({"tally ", shape.ranges.size(), " ", shape.depth(),
              has_unchecked_adds(*this) ? " unchecked" : ""});
}

CLFOLD_FUNCTION ProgramText TallyJob::text(const Device& device) const {
  const Layout layout = tally_layout(*this, device);
  const TallyText own = (layout.gpu ? gpu_tally_text : cpu_tally_text)(layout, *this);
  const bool has_long_atomics = contains(device.info().extensions, "cl_khr_int64_base_atomics");
  ProgramWriter program(map, type, layout,
                        tally_prelude(own, shape, layout.dialect, has_long_atomics));
  if (layout.gpu) write_last_group(program);
  write_tally_kernels(program, own, shape,
                      (layout.gpu ? gpu_tally_statements : cpu_tally_statements)(program));
  ProgramText text = text_for(device, program);
  // The rare paths would take a few more, and leave room for only one group on a compute unit.
  if (!map.has_loop && map.size <= light_map && !has_unchecked_adds(*this))
    ask_for_registers(text, layout, 64);
  return text;
}

CLFOLD_FUNCTION Owned<Runner> TallyJob::prepare(const Device& device) const {
  return launcher_for<CpuTallyLauncher, GpuTallyLauncher>(*this, device,
                                                          tally_layout(*this, device));
}

CLFOLD_END
