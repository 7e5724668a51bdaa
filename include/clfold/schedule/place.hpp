// Decides where a job runs. The host saves a small one the launch and the build.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "clfold/core/host.hpp"
#include "clfold/runtime/device_state.hpp"
#include "clfold/schedule/call.hpp"
#include "clfold/schedule/effort.hpp"
#include "clfold/schedule/host_run.hpp"
#include "clfold/schedule/plain_run.hpp"

CLFOLD_BEGIN_WARM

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

/// Why only a device can do the job, or null.
inline const char* host_obstacle(const Pass& pass) {
  const Job& job = pass.job;
  if (job.on_host == nullptr)
    return "a tally, a reverse gradient, results by line or key, or a call that orders or writes "
           "elements";
  if (pass.call.has_ranks()) return "a call on a cluster";
  if (pass.has_checkpoint()) return "a call with a checkpoint";
  if (job.map.foreign) return "opencl(...) text";
  for (const Array& array : job.map.arrays) {
    if (array.host == nullptr || array.seam != nullptr) return "a call that reads a buffer";
  }
  for (const Graph* graph : {&job.map, &job.merge}) {
    for (const Node& node : graph->nodes) {
      if (node.code == Code::driver) return "fast:: functions";
      if (row_of(node.code).role == Role::effect && node.code != Code::raise)
        return "a map that writes to a buffer";
    }
  }
  return nullptr;
}

inline Owned<Run> device_run(Pass& pass) {
  if (const Executor* executor = pass.call.executor()) return executor->start(pass);
  return Owned<Run>(new PlainRun(pass.call.device(), pass.job));
}

/// Leaves the steps of a pass to the host for as long as they are small, or if it `is_forced`. The
/// device then does again what the host has done, which was little.
class HostFirstRun final : public Run {
 public:
  HostFirstRun(Pass& pass, bool is_forced)
      : pass_(pass), host_(pass.call.device(), pass.job), is_forced_(is_forced) {}

  Partial run_to(std::uint64_t end) override {
    if (!later_ && finishes_on_host(end)) return host_.run_to(end);
    if (!later_) later_ = device_run(pass_);
    return later_->run_to(end);
  }

  [[nodiscard]] Report report() const override {
    return later_ ? later_->report() : host_.report();
  }

 private:
  /// Loops may turn out to be far longer than was thought.
  static constexpr double most_seconds = 0.5;

  bool finishes_on_host(std::uint64_t end) {
    const Effort effort = effort_of(pass_.job, end - host_.done(), host_.done() != 0);
    if (!is_forced_ && !is_for_host(pass_.call.device(), effort)) return false;
    const bool may_give_up = !is_forced_ && pass_.job.map.has_loop;
    do {
      pass_.observe(host_.done());
      if (may_give_up && host_.done() != end && host_.seconds() > most_seconds) return false;
    } while (host_.compute_next(end));
    return true;
  }

  Pass& pass_;
  HostRun host_;
  bool is_forced_;
  Owned<Run> later_;
};

CLFOLD_FUNCTION Owned<Run> start_run(Pass& pass) {
  const Call& call = pass.call;
  const Graph& map = pass.job.map;
  const Place place = place_of(call.options());
  if (place == Place::device) return device_run(pass);
  const char* obstacle = host_obstacle(pass);
  if (place == Place::host) {
    if (obstacle != nullptr)
      fail<InvalidArgument>({"Place::host cannot serve ", obstacle, ", which needs a device"});
    if (!host_keeps_promise()) {
      fail<InvalidArgument>(
          {"Place::host would change the bits: this thread flushes denormals, rounds otherwise "
           "than to the nearest, or was built with -ffast-math"});
    }
    return Owned<Run>(new HostFirstRun(pass, true));
  }
  // Only a device can be stopped inside a loop.
  const bool needs_stopping = call.options().stop && (map.has_loop || map.sweep.has_loop);
  if (obstacle != nullptr || call.is_shared() || needs_stopping ||
      !may_stand_in(call.device(), map.uses_double || pass.job.type == Type::f64))
    return device_run(pass);
  return Owned<Run>(new HostFirstRun(pass, false));
}

CLFOLD_FUNCTION bool Call::takes_plain_loop(std::uint64_t count, std::size_t size,
                                            bool uses_double) {
  const Place place = place_of(options());
  if (count == 0 || place == Place::device || is_shared() || options().progress || options().stop ||
      has_checkpoint_ || !may_stand_in(device(), uses_double))
    return false;
  if (place != Place::host && !is_for_host(device(), plain_effort(count * size))) return false;
  if (report_ != nullptr) add_to(*report_, host_report(device(), count, 0), 1);
  return true;
}

CLFOLD_END
