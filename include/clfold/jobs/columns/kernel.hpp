// The program and the launcher that fold columns, and the joining of their pieces on the host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "clfold/jobs/columns/cpu.hpp"
#include "clfold/jobs/columns/gpu.hpp"
#include "clfold/jobs/columns/records.hpp"
#include "clfold/jobs/lines/job.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION ProgramText ColumnsJob::text(const Device& device) const {
  ProgramWriter program(map, type, lines_layout(*this, device));
  write_line_fold(program, merge, crosses);
  write_partial_run(program);
  program.add(columns_text);
  (program.layout().gpu ? write_gpu_columns : write_cpu_columns)(program, merge);
  return text_for(device, program);
}

CLFOLD_FUNCTION Owned<Runner> ColumnsJob::prepare(const Device& device) const {
  return launcher_for<CpuColumnsLauncher, GpuColumnsLauncher>(*this, device,
                                                              lines_layout(*this, device));
}

/// A piece of a tall matrix gives one run: the 32 lanes of every column, as rows of states.
CLFOLD_FUNCTION void ColumnsJob::join(Partial& left, const Partial& right,
                                      std::uint64_t right_count) const {
  if (is_flat(*partition)) {
    if (!output->takes_early) {
      left += right;
      return;
    }
    finish(std::exchange(left, {}));
    finish(right);
    // Keeps the next piece from passing for the first, which is not joined until the end.
    LineRun{}.append_to(left);
    return;
  }
  const MergeBatch batch(states);
  batch.add_run(&left[sizeof(LineRun)], 0, &right[sizeof(LineRun)], 0,
                std::min(right_count, row_size) * partition->lines);
  batch.finish();
}

CLFOLD_FUNCTION void ColumnsJob::finish(const Partial& total) const {
  LineRun::for_each(total, [&](const LineRun& run, const char* bytes) {
    if (run.length == 0) {
      output->take(run.part.first, run.part.count, bytes);
      return;
    }
    const std::uint64_t columns = partition->lines;
    Partial rows(bytes, run.bytes);
    Partial records(columns * record.bytes, '\0');
    finish_columns(*this, MergeBatch(states), rows, columns, records.data());
    output->take(0, columns, records.data());
  });
}

CLFOLD_END
