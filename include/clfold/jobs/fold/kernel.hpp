// The program and the launcher of a reduction in the canonical order.
#pragma once

#include <memory>

#include "clfold/jobs/fold/cpu.hpp"
#include "clfold/jobs/fold/gpu.hpp"
#include "clfold/jobs/fold/job.hpp"

CLFOLD_BEGIN_COLD

/// A vector of states that choose among 64-bit indices would take a GPU's registers, and half of
/// its speed.
inline Layout fold_layout(const FoldJob& job, const Device& device) {
  Layout layout = choose_layout(job, device);
  if (!layout.gpu || job.launch.width != auto_width || job.map.outputs.size() == 1) return layout;
  for (const Node& node : job.merge.nodes) {
    if (node.code == Code::select && node.type == Type::u64) layout.nominal = layout.width = 1;
  }
  return layout;
}

/// Whether the kernel is nothing but arithmetic on floats, with little state. Few work-items then
/// keep a GPU busy, and each is quicker if it has registers for the map's numbers. A loop gains
/// nothing.
inline bool is_plain_arithmetic(const Graph& map, const Layout& layout) {
  constexpr double most_operations = 600;
  return map.arrays.empty() && map.private_bytes == 0 && !map.uses_double && !map.foreign &&
         !map.has_loop && !map.sweep.exists && layout.team.members == 0 && layout.width == 1 &&
         map.size > light_map && map.size <= most_operations && output_bytes(map) <= 12;
}

/// Whether the kernel mostly waits for look-ups that depend on its loads. Many work-items hide
/// that.
inline bool waits_for_look_ups(const Graph& map) {
  bool has_table = false;
  for (const Array& array : map.arrays) has_table = has_table || array.is_table;
  return has_table && widest_load(map) != 0 && !map.uses_double && !map.has_regions &&
         !map.foreign && map.size <= light_map && output_bytes(map) <= 4;
}

/// Each layer of the kernels' grid has one result of a sweep.
CLFOLD_FUNCTION ProgramText FoldJob::text(const Device& device) const {
  ProgramWriter program(map, type, fold_layout(*this, device));
  program.layout().gpu ? write_gpu_fold(program, *this) : write_cpu_fold(program, *this);
  ProgramText text = text_for(device, program);
  if (is_plain_arithmetic(map, program.layout())) ask_for_registers(text, program.layout(), 80);
  if (waits_for_look_ups(map)) ask_for_registers(text, program.layout(), 64);
  return text;
}

CLFOLD_FUNCTION Owned<Runner> FoldJob::prepare(const Device& device) const {
  return launcher_for<CpuFoldLauncher, GpuFoldLauncher>(*this, device, fold_layout(*this, device));
}

CLFOLD_END
