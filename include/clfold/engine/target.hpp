// Where a job runs.
#pragma once

#include <utility>

#include "clfold/engine/forest.hpp"
#include "clfold/engine/pacer.hpp"
#include "clfold/runtime/discovery.hpp"

namespace clfold {

/// Where a reducer runs. A `Device` converts to it.
class Target {
 public:
  /// The default device.
  Target() : Target(clfold::device()) {}
  Target(Device device) : device_(std::move(device)) {}

  [[nodiscard]] const Device& device() const { return device_; }

 private:
  Device device_;
};

namespace detail {

/// One call of a reducer: computes a job, in one step or several.
class Execution {
 public:
  Execution(const Target& target, const Options& /*options*/, const Job& job)
      : done_(job),
        runner_(job.prepare(target.device())),
        pacer_(job, target.device(), runner_->capacity()) {}

  /// The result for the first `end` elements. `end` is the job's count or a multiple of 32, and
  /// does not fall from call to call.
  CLFOLD_NOINLINE Partial run_to(std::uint64_t end) {
    for (Part gap = done_.first_gap({0, end}); gap.count != 0; gap = done_.first_gap({0, end})) {
      const Part part = first_subtree(gap, pacer_.limit(), done_.job().count);
      const double start = now();
      done_.add(part, runner_->run(part));
      pacer_.observe(part.count, now() - start);
    }
    return done_.total();
  }

 private:
  Forest done_;
  std::unique_ptr<Runner> runner_;
  Pacer pacer_;
};

/// The result of a job that has elements.
inline Partial execute(const Target& target, const Options& options, const Job& job) {
  return Execution(target, options, job).run_to(job.count);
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

 private:
  Target target_;
  Options options_;
};

}  // namespace detail
}  // namespace clfold
