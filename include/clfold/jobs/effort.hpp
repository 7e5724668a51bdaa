// Estimates how long work takes in the interpreter, in a program, and in the driver's compiler.
// The numbers come from an EPYC and a Xeon. They decide where work runs, and never its result.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/codegen/layout.hpp"
#include "clfold/core/host.hpp"
#include "clfold/jobs/computation.hpp"
#include "clfold/runtime/device_state.hpp"

namespace clfold::detail {

/// What one of a job's `count` takes.
struct Effort {
  Effort(double own_operations, double own_bytes) : operations(own_operations), bytes(own_bytes) {}

  explicit Effort(const Computation& job) {
    const Graph& map = job.map;
    const double derived = map.has_derivatives() ? 3 : 1;
    const auto weight = static_cast<double>(job.weight);
    const auto results = static_cast<double>(job.results());
    const double each = derived * map.cost + job.merge.cost + job.own_cost;
    const double path = derived * map.sweep.cost;
    operations = weight * (each * results + path * static_cast<double>(map.sweep.replicates));
    interpreted = weight * (each + path) * results;
    for (const Array& array : map.arrays)
      bytes += array.is_table ? 0 : weight * static_cast<double>(array.bytes(1));
    steps = (map.size + map.sweep.size) * derived;
    is_wide = map.uses_double;
  }

  /// The seconds on one core, in a program.
  [[nodiscard]] double compiled() const {
    return operations * (is_wide ? 2e-11 : 1e-11) + bytes * 1.3e-11;
  }

  /// The same in the interpreter, which also takes a while to start.
  [[nodiscard]] double on_host() const {
    return (interpreted * (is_wide ? 1e-10 : 6e-11) + bytes * 4e-11) * host_handicap;
  }
  [[nodiscard]] double starting_host() const { return steps * 60e-9 * host_handicap; }

  /// The seconds for a plain C++ loop that reads so many bytes.
  static double plain_loop(std::uint64_t read) {
    constexpr std::uint64_t cached = 2U << 20U;
    return static_cast<double>(read) * host_handicap / (read <= cached ? 1e11 : 1.2e10);
  }

  /// The seconds for a call on so many `elements`, once the device has the program.
  [[nodiscard]] double on_device(const DeviceState& device, double elements) const {
    if ((device.info.type & CL_DEVICE_TYPE_CPU) == 0)
      return 25e-6 + elements * (operations / 1e13 + bytes / 1.5e10);
    const double alone = elements * compiled();
    const double units = device.info.compute_units;
    if (!device.uses_host_memory || (device.id && !device.calls_directly))
      return 20e-6 + 2e-6 * units + alone / units;
    return 2e-6 + alone / Team::shared().plan(alone, device.info.compute_units).members;
  }

  /// The seconds for writing the program's text, and for compiling it.
  [[nodiscard]] double writing() const { return (3e-4 + steps * 2e-6) * host_handicap; }
  [[nodiscard]] double building(const Device& device) const {
    // The first build also starts the compiler, and may have to test the device.
    const double starting = DeviceAccess::state(device).opened ? 0 : device.is_cpu() ? 0.45 : 0.2;
    return starting + (device.is_cpu() ? 0.2 : 0.1) + steps * 5e-4;
  }

  double operations = 0;
  double bytes = 0;        // Of the source.
  double interpreted = 0;  // The interpreter repeats a sweep's simulation for each result.
  double steps = 0;        // Operations in the text.
  bool is_wide = false;
};

/// For work that one core would do in so many `seconds`, if its loops are as long as was guessed.
inline TeamPlan team_plan(const Computation& job, const Device& device, double seconds) {
  const Graph& map = job.map;
  const unsigned units = device.info().compute_units;
  TeamPlan plan = Team::shared().plan(seconds, units);
  plan.is_uneven = map.has_uneven_loop || map.sweep.has_uneven_loop || map.foreign;
  if (plan.is_uneven) plan.members = std::min(units, Team::shared().size());
  return plan;
}

/// The private memory of a CPU's work-item that grows with the map's arrays.
inline std::size_t private_array_bytes(const Graph& map) {
  const bool may_keep_tape = map.has_derivatives() && map.has_regions;
  return row_size * (may_keep_tape ? Graph::derived_limit : map.private_bytes);
}

/// What that bound stands for in a map with derivatives, few of which keep the longest tape. It
/// takes as long as writing them out.
inline std::size_t derived_array_bytes(const Graph& map) {
  Graph made;
  std::uint64_t bytes = 0;
  for (const Node& node : map.written_out(made).nodes) {
    if (node.code == Code::cells) bytes += capacity_of(node) * size_of(node.type);
  }
  return row_size * static_cast<std::size_t>(bytes);
}

/// A generous bound on the stack that a CPU's kernel needs.
inline std::size_t kernel_stack_bytes(const Graph& map, const Layout& layout) {
  constexpr std::size_t tiles = 256U << 10U;  // Of a scan or a sort.
  constexpr std::size_t vector = row_size * sizeof(double);
  constexpr std::size_t carried = 400;  // By each lane of a batch.
  const std::size_t state = output_bytes(map);
  const std::size_t batches = layout.batch + layout.stage_batch - 2;
  const auto spills = static_cast<std::size_t>(map.size + map.sweep.size) * vector / 2;
  return std::min<std::size_t>(
      tiles + 2 * private_array_bytes(map) + row_size * state * (2 * layout.levels + 16) +
          batches * row_size * (state + map.sweep.bytes + carried) + spills * layout.unroll,
      own_stack_bytes);
}

}  // namespace clfold::detail
