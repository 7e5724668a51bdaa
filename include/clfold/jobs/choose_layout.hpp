// Chooses the kernel shape, width and unrolling for a job on a device.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/codegen/avx512.hpp"
#include "clfold/codegen/layout.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/runtime/build_settings.hpp"
#include "clfold/runtime/driver_wait.hpp"

namespace clfold::detail {

/// Measured on an H100.
inline Layout gpu_layout(const Computation& job) {
  const Graph& map = job.map;
  const unsigned loaded = widest_load(map);
  const unsigned state = output_bytes(map);
  // A driver sets aside a work-item's private memory for all work-items that can run at once.
  const unsigned affordable =
      map.private_bytes > 1024 ? 1 : std::bit_floor(std::max(64 / state, 1U));
  // 16-byte loads reach full bandwidth. Arithmetic wants few registers instead, except that two
  // divisions can share a branch.
  unsigned best = loaded != 0 ? 16 / loaded : double_divisions(map) != 0 ? 2 : 1;
  best = map.has_loop || map.size > 600
             ? 1
             : std::min(best, state > 8 ? std::max(affordable / 2, 1U) : affordable);
  // A wider vector is spread over work-items.
  const unsigned widest = std::max(best, std::min(16 / size_of(job.type), affordable));
  Layout layout{
      .gpu = true,
      .nominal = job.launch.width == auto_width ? best : static_cast<unsigned>(job.launch.width)};
  layout.width = std::min(layout.nominal, widest);
  layout.unroll = map.has_loop || map.size > 1000 ? 1 : map.size > 500 || state > 32 ? 4 : 8;
  if (loaded == 0 && layout.unroll == 8 && map.size < 150) layout.unroll = 16;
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
      .levels = 21};
  layout.width = layout.nominal;
  layout.unroll = map.has_loop || map.size > 600 ? 1 : map.size > 60 ? 2 : 8;
  return layout;
}

/// The tiles that go through an uneven loop together, if each element leaves a state of `bytes`.
inline unsigned batch_for(std::size_t bytes, const Layout& layout, const Launch& launch) {
  const auto fitting = static_cast<unsigned>(
      std::min<std::size_t>(2048 / std::max<std::size_t>(bytes, 1), layout.gpu ? 128 : 64));
  const unsigned rows = launch.unroll != 0 ? launch.unroll : std::bit_floor(fitting);
  if (rows <= 1 || bytes > 256 || (layout.gpu && layout.width > 1)) return 1;
  return layout.gpu ? rows : rows * static_cast<unsigned>(layout.parts());
}

inline bool has_gpu_shape(const Launch& launch, const Device& device) {
  return launch.shape == Shape::automatic ? !device.is_cpu() : launch.shape == Shape::gpu;
}

inline Layout choose_layout(const Computation& job, const Device& device) {
  const Launch& launch = job.launch;
  if (launch.unroll > 32 || std::popcount(launch.unroll) > 1) {
    fail<InvalidArgument>({"unroll must be a power of two up to 32, not ", launch.unroll});
  }
  if (job.launch.width < 0 || job.launch.width > 32 ||
      std::popcount(static_cast<unsigned>(job.launch.width)) > 1) {
    fail<InvalidArgument>({"the width must be 1, 2, 4, 8, 16 or 32, not ", job.launch.width});
  }
  const bool gpu = has_gpu_shape(launch, device);
  Layout layout = gpu ? gpu_layout(job) : cpu_layout(job, device.info());
  layout.dialect = quirks_of(device).dialect;
  layout.rounding = rounding_of(device.info());
  // Without a loop, the pacer alone keeps launches short.
  layout.stoppable = (job.map.has_loop || job.map.sweep.has_loop) && DriverWait::current != nullptr;
  if (launch.unroll != 0) layout.unroll = launch.unroll;
  if (job.map.sweep.has_uneven_loop)
    layout.stage_batch = batch_for(job.map.sweep.bytes, layout, launch);
  if (job.map.has_uneven_loop) layout.batch = batch_for(output_bytes(job.map), layout, launch);
  if (job.map.has_uneven_loop) layout.unroll = 1;
  if (job.map.outputs.size() > (gpu ? 64U : 16U)) {
    // Such a state is in memory anyway, and each copy of its merge would slow the build.
    layout.apart = true;
    layout.in_registers = false;
    layout.unroll = 1;
    layout.units = static_cast<unsigned>(job.units);
    const std::size_t room = !gpu && device.is_cpu() ? 1U << 20U : 4096;
    const std::size_t fitting = room / (output_bytes(job.map) * (gpu ? layout.width : row_size));
    layout.levels = static_cast<unsigned>(
        std::min<std::size_t>(std::max<std::size_t>(fitting, 4), layout.levels));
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

}  // namespace clfold::detail
