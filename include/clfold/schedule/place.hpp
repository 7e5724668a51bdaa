// Whether the host does a job itself, which saves a small one the launch and the build.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/core/host.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/runtime/device_state.hpp"
#include "clfold/schedule/options.hpp"

namespace clfold::detail {

/// What the options say, or else `CLFOLD_PLACE`. Launch settings are for kernels.
inline Place place_of(const Options& options) {
  static const bool always_device = [] {
    const std::string_view name = environment("CLFOLD_PLACE");
    if (!name.empty() && name != "automatic" && name != "device")
      fail<InvalidArgument>({"CLFOLD_PLACE must be automatic or device, not \"", name, "\""});
    return name == "device";
  }();
  if (options.place != Place::automatic) return options.place;
  const Launch& launch = options.launch;
  const bool has_settings = launch.work_items != 0 || launch.group_size != 0 ||
                            launch.unroll != 0 || launch.shape != Shape::automatic ||
                            launch.width != 0;
  return always_device || has_settings ? Place::device : Place::automatic;
}

/// Whether the host would do what the device does. Work on an adopted queue must wait its turn
/// there.
inline bool may_stand_in(const Device& device, bool uses_double) {
  const DeviceState& state = DeviceAccess::state(device);
  require_own_process();
  return !state.is_adopted && state.has_int64 && (!uses_double || device.has_fp64()) &&
         (state.info.float_config & CL_FP_DENORM) != 0 && host_keeps_promise();
}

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

}  // namespace clfold::detail
