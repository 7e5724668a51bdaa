// Chooses the kernel shape, width and unrolling for a job on a device.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/codegen/avx512.hpp"
#include "clfold/codegen/direct_text.hpp"
#include "clfold/codegen/layout.hpp"
#include "clfold/jobs/choose_team.hpp"
#include "clfold/jobs/computation.hpp"
#include "clfold/runtime/build_settings.hpp"
#include "clfold/runtime/device_state.hpp"
#include "clfold/runtime/raw_buffer.hpp"

CLFOLD_BEGIN_WARM

/// A CPU's work-item may then take 2^20 rows.
inline constexpr unsigned cpu_levels = 21;

/// The numbers were measured on an H100. A map's size is in operations.
inline Layout gpu_layout(const Computation& job) {
  constexpr unsigned load_bytes = 16;   // Such loads reach full bandwidth.
  constexpr unsigned state_bytes = 64;  // Of the registers that a work-item can spare for a vector.
  // A driver sets aside a work-item's private memory for all work-items that can run at once.
  constexpr unsigned large_private_bytes = 1024;
  constexpr double fills_registers = 600;  // With one lane.
  const Graph& map = job.map;
  const unsigned loaded = widest_load(map);
  const unsigned state = output_bytes(map);
  const unsigned affordable = map.private_bytes > large_private_bytes
                                  ? 1
                                  : std::bit_floor(std::max(state_bytes / state, 1U));
  // Arithmetic wants few registers, except that two divisions can share a branch.
  unsigned best = loaded != 0 ? load_bytes / loaded : double_divisions(map) != 0 ? 2 : 1;
  best = std::min(best, state > 8 ? std::max(affordable / 2, 1U) : affordable);
  if (map.has_loop || map.size > fills_registers) best = 1;
  // A wider vector is spread over work-items.
  const unsigned widest = std::max(best, std::min(load_bytes / size_of(job.type), affordable));
  Layout layout{
      .gpu = true,
      .nominal = job.launch.width == auto_width ? best : static_cast<unsigned>(job.launch.width)};
  layout.width = std::min(layout.nominal, widest);
  // Each unrolled row is a copy of the map, and has a state in registers.
  constexpr double small = 150;
  constexpr double medium = 500;
  constexpr double large = 1000;
  layout.unroll = map.has_loop || map.size > large               ? 1
                  : map.size > medium || state > state_bytes / 2 ? 4
                                                                 : 8;
  if (loaded == 0 && layout.unroll == 8 && map.size < small) layout.unroll = 16;
  // Where memory is the limit, a stack in registers adds no traffic. Elsewhere its selects cost
  // more than a load and a store; see `selects_for_stack` in runtime/quirks.hpp.
  layout.in_registers = loaded != 0;
  layout.levels = loaded != 0 ? 7 : 17;
  return layout;
}

inline Layout cpu_layout(const Computation& job, const DeviceInfo& info) {
  const Graph& map = job.map;
  // Two vectors side by side hide each other's latency, where there are registers for both. In
  // a huge map they would only double the build.
  const bool has_room = output_bytes(map) <= 16 && map.size <= inlining_budget;
  const bool only_divides = waits_for_divider(map) && has_quick_divider(info);
  const int best = info.float_width >= 16 && has_room && !only_divides ? 32 : 16;
  Layout layout{
      .nominal = static_cast<unsigned>(job.launch.width == auto_width ? best : job.launch.width),
      .levels = cpu_levels};
  layout.width = layout.nominal;
  // Unrolling spares pushes to the stack, which matter only beside a map of few operations.
  constexpr double small = 60;
  constexpr double large = 600;
  layout.unroll = map.has_loop || map.size > large ? 1 : map.size > small ? 2 : 8;
  return layout;
}

/// The tiles that go through an uneven loop together, if each element leaves a state of `bytes`.
inline unsigned batch_for(std::size_t bytes, const Layout& layout, const Launch& launch) {
  // A batch is private memory.
  constexpr std::size_t lane_bytes = 2048;
  constexpr std::size_t most_state_bytes = 256;
  const auto fitting = static_cast<unsigned>(
      std::min<std::size_t>(lane_bytes / std::max<std::size_t>(bytes, 1), layout.gpu ? 128 : 64));
  const unsigned rows = launch.unroll != 0 ? launch.unroll : std::bit_floor(fitting);
  if (rows <= 1 || bytes > most_state_bytes || (layout.gpu && layout.width > 1)) return 1;
  return layout.gpu ? rows : rows * static_cast<unsigned>(layout.parts());
}

/// Whether the host can read and write all of the job's memory.
inline bool is_in_reach(const Computation& job, const Device& device) {
  const bool has_host_memory = DeviceAccess::state(device).uses_host_memory;
  for (const Array& array : job.map.arrays) {
    if (array.memory != nullptr && !(has_host_memory && is_on_host(array.memory))) return false;
  }
  return job.writes_on_host();
}

/// Whether the team should call the job's kernels.
inline bool is_direct(const Computation& job, const Device& device) {
  return DeviceAccess::state(device).calls_directly && job.launch.direct &&
         !has_gpu_shape(job.launch, device) && is_in_reach(job, device) &&
         !(job.map.foreign && needs_launch(job.map.foreign->text));
}

inline Layout choose_layout(const Computation& job, const Device& device) {
  const Launch& launch = job.launch;
  if (launch.unroll > 32 || std::popcount(launch.unroll) > 1) {
    fail<InvalidArgument>({"unroll must be a power of two up to 32, not ", launch.unroll});
  }
  if (launch.width < 0 || launch.width > 32 ||
      std::popcount(static_cast<unsigned>(launch.width)) > 1) {
    fail<InvalidArgument>({"the width must be 1, 2, 4, 8, 16 or 32, not ", launch.width});
  }
  const bool gpu = has_gpu_shape(launch, device);
  Layout layout = gpu ? gpu_layout(job) : cpu_layout(job, device.info());
  layout.dialect = quirks_of(device).dialect;
  layout.rounding = rounding_of(device.info());
  layout.stoppable = is_stoppable(job);
  if (launch.unroll != 0) layout.unroll = launch.unroll;
  if (job.map.sweep.has_uneven_loop)
    layout.stage_batch = batch_for(job.map.sweep.bytes, layout, launch);
  if (job.map.has_uneven_loop) {
    layout.batch = batch_for(output_bytes(job.map), layout, launch);
    layout.unroll = 1;
  }
  layout.team = choose_team(job, device);
  if (layout.team.members != 0) layout.batch = 1;
  // The sums of a Jacobian are many, but each merge is one addition.
  const bool is_jacobian = job.map.has_derivatives() && job.units == job.map.outputs.size();
  const std::size_t fields_in_registers = gpu || is_jacobian ? 64 : 16;
  if (job.map.outputs.size() > fields_in_registers) {
    // Such a state is in memory anyway, and each copy of its merge would slow the build.
    layout.out_of_line = true;
    layout.in_registers = false;
    layout.unroll = 1;
    layout.units = static_cast<unsigned>(job.units);
    const std::size_t stack_bytes = !gpu && device.is_cpu() ? 1U << 20U : 4096;
    const std::size_t fitting =
        stack_bytes / (output_bytes(job.map) * (gpu ? layout.width : row_size));
    layout.levels = static_cast<unsigned>(std::clamp<std::size_t>(fitting, 4, layout.levels));
  }
  return layout;
}

/// For a kernel that takes one tile at a time, and keeps no stack.
inline Layout tile_layout(const Computation& job, const Device& device) {
  Layout layout = choose_layout(job, device);
  layout.unroll = layout.levels = 1;
  if (layout.gpu) layout.batch = 1;
  return layout;
}

CLFOLD_END
