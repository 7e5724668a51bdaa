// The program and the launcher of a scan.
#pragma once

#include <memory>

#include "clfold/codegen/tile_count.hpp"
#include "clfold/codegen/tile_scan.hpp"
#include "clfold/jobs/lines/text.hpp"
#include "clfold/jobs/scan/cpu.hpp"
#include "clfold/jobs/scan/gpu.hpp"
#include "clfold/jobs/scan/job.hpp"
#include "clfold/jobs/scan/overflow.hpp"

CLFOLD_BEGIN_COLD

inline Layout scan_layout(const ScanJob& job, const Device& device) {
  Layout layout = tile_layout(job, device);
  // The other shape suits any device.
  if (ScanRoom(job.map, layout).rows_in(device.info().local_memory) == 0) layout.gpu = false;
  layout.lines = job.lines != nullptr;
  if (layout.lines) layout.batch = 1;
  layout.out_of_line = layout.in_registers = false;
  layout.units = 1;
  layout.levels = cpu_levels;
  return layout;
}

CLFOLD_FUNCTION ProgramText ScanJob::text(const Device& device) const {
  ProgramWriter program(map, type, scan_layout(*this, device));
  const Layout& layout = program.layout();
  write_merge(program, merge);
  write_scan(program, merge);
  write_given_totals(program, device.info());
  write_overflow_checks(program, signed_sums);
  const FieldOutputs arrays = write_field_stores(program);
  program.add(relaxed_load_text(layout.dialect));
  (layout.gpu ? write_gpu_scan : write_cpu_scan)(program, arrays, device);
  if (layout.lines) {
    write_line_starts(program, *lines);
    add_scan_text(program, scan_lines_kernel, arrays);
  }
  ProgramText text = text_for(device, program);
  if (in_place) allow_aliases(text);
  return text;
}

CLFOLD_FUNCTION Owned<Runner> ScanJob::prepare(const Device& device) const {
  return launcher_for<CpuScanLauncher, GpuScanLauncher>(*this, device, scan_layout(*this, device));
}

CLFOLD_END
