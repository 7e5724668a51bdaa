// What a reducer is given when it is made: where it runs, and its options.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/core/owned.hpp"
#include "clfold/runtime/discovery.hpp"
#include "clfold/schedule/options.hpp"

namespace clfold {

namespace detail {

class Pass;
class Run;

/// Starts the passes that need threads: on several devices, on a cluster, or on one device while
/// the options watch.
class Executor {
 public:
  virtual ~Executor() = default;
  [[nodiscard]] virtual Owned<Run> start(Pass& pass) const = 0;
};

/// The other processes that make the same call, and need its result too.
class OtherRanks {
 public:
  virtual ~OtherRanks() = default;

  /// Between these two, no other thread of this process talks to the ranks.
  virtual void begin_call() = 0;
  virtual void end_call() noexcept = 0;

  /// Throws on all ranks unless all have come here with the same `step`.
  virtual void agree(std::string_view step) = 0;

  /// From a `catch` block: makes every rank throw, unless they already have.
  [[noreturn]] virtual void share_error() = 0;
};

// Defined in supervised_run.hpp.
CLFOLD_FUNCTION std::shared_ptr<const Executor> executor_of(std::vector<Device> devices);
CLFOLD_FUNCTION const Executor& single_device_executor();

inline const Device& first_device(const std::vector<Device>& devices) {
  if (devices.empty()) fail<InvalidArgument>({"the list of devices is empty"});
  return devices.front();
}

class Call;

}  // namespace detail

/// Where a reducer runs. A `Device`, a list of them and an `mpi::Cluster` convert to it.
class Target {
 public:
  /// The default device.
  Target() : Target(clfold::device()) {}
  Target(Device device) : device_(std::move(device)) {}

  /// The devices share each call's work.
  Target(const std::vector<Device>& devices)
      : Target(detail::first_device(devices), detail::executor_of(devices)) {}

  /// The device, or the first of several.
  [[nodiscard]] const Device& device() const { return device_; }

 protected:
  /// The `executor` owns the `ranks`.
  Target(Device device, std::shared_ptr<const detail::Executor> executor,
         detail::OtherRanks* ranks = nullptr)
      : device_(std::move(device)), executor_(std::move(executor)), ranks_(ranks) {}

 private:
  friend class detail::Call;

  Device device_;
  std::shared_ptr<const detail::Executor> executor_;
  detail::OtherRanks* ranks_ = nullptr;
};

namespace detail {

/// What every reducer holds.
class Reducer {
 public:
  Reducer() = default;
  explicit Reducer(Target target) : target_(std::move(target)) {}
  explicit Reducer(Options options) : Reducer({}, std::move(options)) {}
  explicit Reducer(Target target, Options options)
      : target_(std::move(target)), options_(std::move(options)) {
    if (options_.progress || options_.stop || options_.report != nullptr ||
        !options_.checkpoint.path().empty())
      watcher_ = &single_device_executor();
  }

  /// The device, or the first of several.
  [[nodiscard]] const Device& device() const { return target_.device(); }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Options& options() const { return options_; }

 private:
  friend class Call;
  friend struct TuningAccess;

  Target target_;
  Options options_;
  const Executor* watcher_ = nullptr;  // Null unless the options watch; see core/compiled.hpp.
};

}  // namespace detail
}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/schedule/call.hpp"
#endif
