// Settings of a reducer. None of them changes an answer.
#pragma once

#include "clfold/jobs/launch.hpp"
#include "clfold/schedule/hooks.hpp"

namespace clfold {

/// Where a call's work is done.
enum class Place {
  automatic,  ///< On the host if it is small enough to be done sooner there.
  host,       ///< A call that only a device can do is an `InvalidArgument`.
  device,
};

/// Settings of a reducer. None of them changes an answer.
struct Options {
  Launch launch{};
  /// Takes `const Progress&`. Called on the caller's thread, about ten times a second.
  detail::ProgressHook progress{};
  /// A `std::stop_token`. Once a stop is requested, the call throws `Cancelled`.
  detail::StopHook stop{};
  /// A `Report*`, which each call fills, even one that throws.
  detail::ReportHook report{};
  /// A path, or a path and the seconds between saves.
  Checkpoint checkpoint{};
  Place place = Place::automatic;
};

}  // namespace clfold
