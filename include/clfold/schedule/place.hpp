// Decides whether a device runs a job itself, or the host stands in for it.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "clfold/schedule/options.hpp"
#include "clfold/schedule/stand_in.hpp"

CLFOLD_BEGIN_WARM

/// What a call says about the place of its jobs.
struct Placing {
  /// What the options say, or else `CLFOLD_PLACE`. Launch settings are for kernels.
  explicit Placing(const Options& options, bool shared = false)
      : place(options.place), is_shared(shared) {
    const Launch& launch = options.launch;
    const bool has_settings = launch.work_items != 0 || launch.group_size != 0 ||
                              launch.unroll != 0 || launch.shape != Shape::automatic ||
                              launch.width != 0 || !launch.direct;
    if ((place_setting() != PlaceSetting::automatic || has_settings) && place == Place::automatic)
      place = Place::device;
  }

  Place place;
  bool is_shared;  // With other devices or ranks.
};

/// Whether the host would do what the device does. Work on an adopted queue must wait its turn
/// there.
inline bool may_stand_in(const Device& device, bool uses_double) {
  const DeviceState& state = DeviceAccess::state(device);
  return !state.is_adopted && state.has_int64 && (!uses_double || device.has_fp64()) &&
         (state.info.float_config & CL_FP_DENORM) != 0 && host_keeps_order();
}

/// Throws unless the host can do the job in the device's stead.
inline void require_host(const Device& device, const Computation& job) {
  const char* obstacle = needs_driver(job);
  if (obstacle != nullptr) require_driver(DeviceAccess::state(device), obstacle);
  if (!device.is_host() && !is_in_reach(job, device)) obstacle = "a buffer in a driver's memory";
  if (obstacle != nullptr)
    fail<InvalidArgument>({"Place::host cannot serve ", obstacle, ", which needs a device"});
  if (!host_keeps_order()) {
    fail<InvalidArgument>({"the host would change the bits, since this program was compiled to ",
                           "reorder floating operations, as by -ffast-math"});
  }
}

/// `automatic` stands for the host until the program is ready.
inline Place place_on(const Device& device, const Computation& job, Placing placing) {
  require_own_process();
  if (device.is_host() || placing.place == Place::host) {
    require_host(device, job);
    return Place::host;
  }
  // Among several devices, the host's cores belong to the one that is made of them.
  const bool has_cores = !placing.is_shared || DeviceAccess::state(device).uses_host_memory;
  const bool stands_in = placing.place == Place::automatic && has_cores &&
                         may_stand_in(device, job.map.uses_double || job.type == Type::f64) &&
                         is_in_reach(job, device) && needs_driver(job) == nullptr;
  return stands_in ? Place::automatic : Place::device;
}

/// `place` is what `place_on` has said.
inline Owned<Runner> runner_for(const Job& job, const Device& device, Place place) {
  if (place == Place::device) return job.prepare(device);
  std::shared_ptr<ProgramOrder> order;
  if (place == Place::automatic) order = ProgramOrder::of(job, device);
  if (order && order->is_ready() && is_direct(job, device)) return job.prepare(device);
  return Owned<Runner>(new StandIn(job, device, std::move(order)));
}

CLFOLD_END
