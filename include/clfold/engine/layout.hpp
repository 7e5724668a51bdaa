// Chooses the kernel shape, width and unrolling for a job on a device.
#pragma once

#include <bit>
#include <cstdint>

#include "clfold/engine/job.hpp"
#include "clfold/engine/tether.hpp"
#include "clfold/runtime/quirks.hpp"

namespace clfold::detail {

/// What shapes a program's text, besides its graphs. Sizes and parameter values have no say in it.
struct Layout {
  int gpu = 0;           // 1 for `Shape::gpu`.
  int dialect = 0;       // A `Dialect`.
  int rounding = 0;      // A `Rounding`.
  int lines = 0;         // 1 if indices count the columns of a matrix; see rows_text.hpp.
  int stoppable = 0;     // 1 if the kernels watch a `StopFlag`.
  int nominal = 1;       // The program's N.
  int width = 1;         // Lanes in one work-item's vector.
  int unroll = 1;        // Rows in a block.
  int in_registers = 0;  // 1 if the stack of partial results is.
  int levels = 1;        // A work-item takes up to 2^(levels - 1) rows.

  /// Vectors in a row.
  [[nodiscard]] std::size_t parts() const { return row_size / static_cast<std::size_t>(width); }
  [[nodiscard]] std::uint64_t most_rows() const { return std::uint64_t{1} << (levels - 1); }
};

/// The bytes that the graph's outputs take for one element.
inline unsigned output_bytes(const Graph& graph) {
  unsigned bytes = 0;
  for (const NodeId id : graph.outputs) bytes += size_of(graph[id].type);
  return bytes;
}

/// The local memory for one work-item's state. A struct of mixed fields is padded, at worst to 8
/// bytes a lane.
inline std::size_t local_state_bytes(const Graph& graph, std::size_t width) {
  return 8 * graph.outputs.size() * width;
}

/// The size of the widest element that is read from the source, or 0 for a generated one.
inline unsigned widest_load(const Graph& graph) {
  unsigned widest = 0;
  for (const Array& array : graph.arrays) {
    if (!array.is_table) widest = larger(widest, size_of(array.type));
  }
  return widest;
}

/// Measured on an H100.
inline Layout gpu_layout(const Job& job) {
  const Graph& map = job.map;
  const unsigned loaded = widest_load(map);
  const unsigned state = output_bytes(map);
  const unsigned affordable = std::bit_floor(larger(64 / state, 1));
  // 16-byte loads reach full bandwidth. Arithmetic wants few registers instead, except that two
  // divisions can share a branch.
  unsigned best = loaded != 0 ? 16 / loaded : double_divisions(map) != 0 ? 2 : 1;
  best = map.has_loop || map.size > 600
             ? 1
             : smaller(best, state > 8 ? larger(affordable / 2, 1) : affordable);
  // A wider vector is spread over work-items.
  const unsigned widest = larger(best, smaller(16 / size_of(job.type), affordable));
  Layout layout{.gpu = 1, .nominal = job.width == auto_width ? static_cast<int>(best) : job.width};
  layout.width = smaller(layout.nominal, static_cast<int>(widest));
  layout.unroll = map.has_loop || map.size > 1000 ? 1 : map.size > 500 || state > 32 ? 4 : 8;
  if (loaded == 0 && layout.unroll == 8 && map.size < 150) layout.unroll = 16;
  // Where memory is the limit, a stack in registers adds no traffic. Elsewhere its selects
  // cost more than a load and a store, and below 17 levels NVIDIA's compiler makes them anyway.
  layout.in_registers = loaded != 0 ? 1 : 0;
  layout.levels = loaded != 0 ? 7 : 17;
  return layout;
}

inline Layout cpu_layout(const Job& job, const DeviceInfo& info) {
  const Graph& map = job.map;
  // Two vectors side by side hide each other's latency, where there are registers for both.
  const int best = info.float_width >= 16 && output_bytes(map) <= 16 ? 32 : 16;
  Layout layout{.nominal = job.width == auto_width ? best : job.width, .levels = 21};
  layout.width = layout.nominal;
  layout.unroll = map.has_loop || map.size > 600 ? 1 : map.size > 60 ? 2 : 8;
  return layout;
}

CLFOLD_NOINLINE inline Layout choose_layout(const Job& job, const Device& device) {
  const Launch& launch = job.launch;
  if (launch.unroll > 32 || std::popcount(launch.unroll) > 1) {
    fail<InvalidArgument>({"unroll must be a power of two up to 32, not ", launch.unroll});
  }
  if (job.width < 0 || job.width > 32 || std::popcount(static_cast<unsigned>(job.width)) > 1) {
    fail<InvalidArgument>({"the width must be 1, 2, 4, 8, 16 or 32, not ", job.width});
  }
  const bool gpu = launch.shape == Shape::automatic ? !device.is_cpu() : launch.shape == Shape::gpu;
  Layout layout = gpu ? gpu_layout(job) : cpu_layout(job, device.info());
  layout.dialect = static_cast<int>(dialect_of(device));
  layout.rounding = static_cast<int>(rounding_of(device.info()));
  // Without a loop, the pacer alone keeps launches short.
  layout.stoppable = job.map.has_loop && Tether::current != nullptr ? 1 : 0;
  if (launch.unroll != 0) layout.unroll = static_cast<int>(launch.unroll);
  return layout;
}

}  // namespace clfold::detail
