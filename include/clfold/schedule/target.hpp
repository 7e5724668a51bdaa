// Where a job runs.
#pragma once

#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/runtime/discovery.hpp"
#include "clfold/schedule/place.hpp"
#include "clfold/schedule/run.hpp"

namespace clfold {
namespace detail {

/// A place to run that is more than one device.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  [[nodiscard]] virtual std::unique_ptr<Run> start(const Options& options,
                                                   const Job& job) const = 0;

  /// Whether other processes need the result too.
  [[nodiscard]] virtual bool has_ranks() const { return false; }

  /// Told of a call that has no elements.
  virtual void skip() const {}

  /// Throws on all ranks unless all have come here with the same `arguments`.
  virtual void agree(std::string_view /*arguments*/) const {}

  /// From a `catch` block: told of an error that others who share the call may not have seen.
  virtual void share_error() const {}
};

class DeviceList final : public Executor {
 public:
  explicit DeviceList(std::vector<Device> devices) : devices_(std::move(devices)) {}

  [[nodiscard]] std::unique_ptr<Run> start(const Options& options, const Job& job) const override {
    return supervise_several(devices_, options, job);
  }

 private:
  std::vector<Device> devices_;
};

inline const Device& first_device(const std::vector<Device>& devices) {
  if (devices.empty()) fail<InvalidArgument>({"the list of devices is empty"});
  return devices.front();
}

struct TargetAccess;

}  // namespace detail

/// Where a reducer runs. A `Device`, a list of them and an `mpi::Cluster` convert to it.
class Target {
 public:
  /// The default device.
  Target() : Target(clfold::device()) {}
  Target(Device device) : device_(std::move(device)) {}

  /// The devices share each call's work. A template, so that only its users compile the threads.
  Target(const std::vector<Device>& devices)
      : Target(detail::first_device(devices), std::make_shared<detail::DeviceList>(devices)) {}

  /// The device, or the first of several.
  [[nodiscard]] const Device& device() const { return device_; }

 protected:
  Target(Device device, std::shared_ptr<const detail::Executor> executor)
      : device_(std::move(device)), executor_(std::move(executor)) {}

 private:
  friend struct detail::TargetAccess;

  Device device_;
  std::shared_ptr<const detail::Executor> executor_;
};

namespace detail {

struct TargetAccess {
  static const Executor* executor(const Target& target) { return target.executor_.get(); }
};

inline Supervise supervisor_of(const Options& options) {
  for (const Supervise supervise :
       {options.progress.supervise, options.stop.supervise, options.report.supervise,
        CheckpointAccess::supervise(options.checkpoint)}) {
    if (supervise != nullptr) return supervise;
  }
  return nullptr;
}

/// Whether one runner will get all pieces of a job, once each and in their order.
inline bool is_plain(const Target& target, const Options& options) {
  return TargetAccess::executor(target) == nullptr && supervisor_of(options) == nullptr;
}

inline bool has_ranks(const Target& target) {
  const Executor* executor = TargetAccess::executor(target);
  return executor != nullptr && executor->has_ranks();
}

inline std::unique_ptr<Run> device_run(const Target& target, const Options& options,
                                       const Job& job) {
  if (const Executor* executor = TargetAccess::executor(target))
    return executor->start(options, job);
  if (const Supervise supervise = supervisor_of(options))
    return supervise(target.device(), options, job);
  return plain_run(target.device(), job);
}

/// Defined in host_run.hpp.
CLFOLD_FUNCTION std::unique_ptr<Run> start_run(const Target& target, const Options& options,
                                               const Job& job);

/// One call of a reducer: computes a job, in one step or several.
class Execution {
 public:
  Execution(const Target& target, const Options& options, const Job& job)
      : run_(start_run(target, options, job)) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;

  /// Throws if other ranks go on to a further step.
  ~Execution() noexcept(false) {
    if (std::uncaught_exceptions() == exceptions_) run_->finish();
  }

  /// The result for the first `end` elements. `end` is the job's count or a multiple of 32, and
  /// does not fall from call to call.
  Partial run_to(std::uint64_t end) { return run_->run_to(end); }

 private:
  std::unique_ptr<Run> run_;
  int exceptions_ = std::uncaught_exceptions();
};

/// The options for a further pass of a call, whose earlier ones had `elements` in all. Its progress
/// and report go on from theirs. A checkpoint is of one job, and stays with the first pass.
inline Options for_later_pass(Options options, std::uint64_t elements) {
  options.checkpoint = {};
  options.progress.earlier = elements;
  options.report.adds = true;
  return options;
}

/// What a call does where its source is empty.
inline void execute_nothing(const Target& target, const Options& options) {
  if (Report* report = options.report.to) *report = {};
  if (const Executor* executor = TargetAccess::executor(target)) executor->skip();
}

/// The job's result, or no bytes if it has no elements.
inline Partial execute(const Target& target, const Options& options, const Job& job) {
  if (job.count != 0) return Execution(target, options, job).run_to(job.count);
  execute_nothing(target, options);
  return {};
}

/// What every reducer holds.
class Reducer {
 public:
  Reducer() = default;
  explicit Reducer(Target target, Options options = {})
      : target_(std::move(target)), options_(std::move(options)) {}
  explicit Reducer(Options options) : options_(std::move(options)) {}

  /// The device, or the first of several.
  [[nodiscard]] const Device& device() const { return target_.device(); }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Options& options() const { return options_; }

 protected:
  /// For the numbers, and vectors of them, that act only on the host. No job's identity has them,
  /// so each rank could otherwise get an answer of its own.
  template <class... Arguments>
  void agree_on_all_ranks(const Arguments&... arguments) const {
    if (!has_ranks(target_)) return;
    std::string text = "the arguments";
    const auto add = [&](auto number) {
      append(text, {" ", decimal(static_cast<double>(number))});
    };
    const auto add_all = [&](const auto& argument) {
      if constexpr (requires { argument.size(); }) {
        for (const auto number : argument) add(number);
      } else {
        add(argument);
      }
      text += ';';
    };
    (add_all(arguments), ...);
    TargetAccess::executor(target_)->agree(text);
  }

  /// From a `catch` block. Other ranks would otherwise wait for one whose arguments or map were
  /// bad.
  [[noreturn]] void rethrow_on_all_ranks() const {
    if (const Executor* executor = TargetAccess::executor(target_)) executor->share_error();
    throw;
  }

 private:
  friend struct TuningAccess;

  Target target_;
  Options options_;
};

}  // namespace detail
}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/schedule/host_run.hpp"
#include "clfold/schedule/plain_run.hpp"
#include "clfold/schedule/supervised_run.hpp"
#endif
