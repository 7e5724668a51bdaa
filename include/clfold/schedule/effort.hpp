// Estimates whether the host or a device does some work sooner.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "clfold/core/host.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/runtime/device_state.hpp"

CLFOLD_BEGIN_WARM

/// The seconds for some work on the host, and what a device would have to do for it.
struct Effort {
  double on_host = 0;
  double operations = 0;
  double bytes = 0;
  std::size_t kind = 0;  // About the same for work that shares a program.
};

/// The host takes what it does sooner. It also takes more, until it has lost on that kind of work
/// a small part of what a build costs.
inline bool is_for_host(const Device& device, const Effort& effort) {
  constexpr std::uint64_t patience = 50'000'000;  // Nanoseconds.
  const double units = device.info().compute_units;
  const double on_device =
      device.is_cpu()
          ? 20e-6 + 2e-6 * units + (effort.operations / 5e10 + effort.bytes / 4e10) / units
          : 25e-6 + effort.operations / 1e13 + effort.bytes / 1.5e10;
  if (effort.on_host <= on_device) return true;
  auto& losses = DeviceAccess::state(device).host_losses;
  std::atomic<std::uint64_t>& lost = losses[effort.kind % losses.size()];
  const auto more =
      static_cast<std::uint64_t>(std::min<double>((effort.on_host - on_device) * 1e9, patience));
  return lost < patience && (lost += more) < patience;
}

/// Of a plain loop over these bytes.
inline Effort plain_effort(std::uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  return {size * host_handicap / (bytes <= 1U << 21U ? 4e10 : 1.2e10), 0, size, 0};
}

/// For `count` of the job's elements. From measurements on an EPYC and a Xeon.
inline Effort effort_of(const Job& job, std::uint64_t count, bool is_prepared) {
  const double derived = job.map.has_derivatives() ? 3 : 1;
  const double each =
      derived * (job.map.cost + job.map.sweep.cost) + (job.has_merge() ? job.merge.cost : 8);
  const auto elements = static_cast<double>(count);
  const double operations = (elements + row_size) * each * static_cast<double>(job.results());
  const double preparing =
      is_prepared ? 0 : (job.map.size + job.map.sweep.size) * derived * derived * 40e-9;
  double bytes = 0;
  for (const Array& array : job.map.arrays)
    bytes += array.is_table ? 0 : static_cast<double>(array.bytes(count));
  return {(preparing + operations * 0.2e-9 + elements * 0.2e-9) * host_handicap, operations, bytes,
          job.map.nodes.size()};
}

CLFOLD_END
