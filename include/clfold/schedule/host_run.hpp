// Runs a job's steps on the host for as long as they are small, and then on its devices.
#pragma once

#include <cstdint>
#include <memory>

#include "clfold/jobs/partial_results.hpp"
#include "clfold/schedule/progress_watch.hpp"
#include "clfold/schedule/target.hpp"

namespace clfold::detail {

/// Why only a device can do the job, or null.
inline const char* host_obstacle(const Target& target, const Options& options, const Job& job) {
  if (!job.suits_host)
    return "a tally, a reverse gradient, results by line or key, or a call that orders or writes "
           "elements";
  if (has_ranks(target)) return "a call on a cluster";
  if (!options.checkpoint.path().empty()) return "a call with a checkpoint";
  if (job.map.foreign) return "opencl(...) text";
  for (const Array& array : job.map.arrays) {
    if (array.host == nullptr || array.seam != nullptr) return "a call that reads a buffer";
  }
  const Graph* merge = job.method().merge;
  for (const Graph* graph : {&job.map, merge != nullptr ? merge : &job.map}) {
    for (const Node& node : graph->nodes) {
      if (node.code == Code::driver) return "fast:: functions";
      if (row_of(node.code).role == Role::effect && node.code != Code::raise)
        return "a map that writes to a buffer";
    }
  }
  return nullptr;
}

class HostRun final : public Run {
 public:
  HostRun(const Target& target, Options options, const Job& job)
      : target_(target),
        options_(std::move(options)),
        done_(job),
        watch_(options_, job.count * job.weight) {}

  Partial run_to(std::uint64_t end) override {
    const bool is_forced = options_.place == Place::host;
    if (!later_ && (is_forced || is_for_host(target_.device(), effort(end - done_.size())))) {
      try {
        if (compute(end, is_forced)) return done_.total();
      } catch (...) {
        report();
        throw;
      }
    }
    if (!later_) {
      // The devices do again what the host has done, which was little.
      if (Report* report = options_.report.to) *report = options_.report.adds ? before_ : Report{};
      later_ = device_run(target_, options_, done_.job());
    }
    return later_->run_to(end);
  }

  void finish() override {
    if (later_) later_->finish();
    if (!later_ && is_watched_) watch_.finish(done_.size() * done_.job().weight);
  }

 private:
  /// From measurements on an EPYC and a Xeon.
  [[nodiscard]] Effort effort(std::uint64_t count) const {
    const Job& job = done_.job();
    const Graph* merge = job.method().merge;
    const double derived = job.map.has_derivatives() ? 3 : 1;
    const double each =
        derived * (job.map.cost + job.map.sweep.cost) + (merge != nullptr ? merge->cost : 8);
    const auto elements = static_cast<double>(count);
    const double operations = (elements + row_size) * each * static_cast<double>(job.results());
    const double preparing =
        runner_ ? 0 : (job.map.size + job.map.sweep.size) * derived * derived * 40e-9;
    double bytes = 0;
    for (const Array& array : job.map.arrays)
      bytes += array.is_table ? 0 : static_cast<double>(array.bytes(count));
    return {(preparing + operations * 0.2e-9 + elements * 0.2e-9) * host_handicap, operations,
            bytes, job.map.nodes.size()};
  }

  /// Returns false if it gives up, since loops have been far longer than was thought.
  bool compute(std::uint64_t end, bool is_forced) {
    const Job& job = done_.job();
    if (is_watched_ && !runner_) watch_.look(0);
    if (!runner_) runner_ = job.prepare_on_host();
    for (Part gap = done_.first_gap({0, end}); gap.count != 0; gap = done_.first_gap({0, end})) {
      if (gap.first != 0 && job.map.has_loop && !is_forced && now() > start_ + 0.5) return false;
      const Part part = first_subtree(gap, runner_->capacity(), job.count);
      done_.add(part, runner_->run(part));
      if (is_watched_ && is_forced) watch_.look(done_.size() * job.weight);
    }
    report();
    return true;
  }

  void report() const {
    const std::uint64_t elements = done_.size() * done_.job().weight * options_.progress.weight;
    Report* report = options_.report.to;
    if (report == nullptr) return;
    *report = before_;
    note_host_work(*report, target_.device(), elements, now() - start_);
  }

  const Target& target_;
  Options options_;
  PartialResults done_;
  bool is_watched_ = supervisor_of(options_) != nullptr;
  ProgressWatch watch_;
  double start_ = now();
  Report before_ =
      options_.report.adds && options_.report.to != nullptr ? *options_.report.to : Report{};
  std::unique_ptr<Runner> runner_;
  std::unique_ptr<Run> later_;
};

CLFOLD_FUNCTION std::unique_ptr<Run> start_run(const Target& target, const Options& options,
                                               const Job& job) {
  const Place place = place_of(options);
  const char* obstacle = place == Place::device ? "" : host_obstacle(target, options, job);
  if (place == Place::host && obstacle != nullptr)
    fail<InvalidArgument>({"Place::host cannot serve ", obstacle, ", which needs a device"});
  if (place == Place::host && !host_keeps_promise())
    fail<InvalidArgument>(
        {"Place::host would change the bits: this thread flushes denormals, rounds otherwise than "
         "to the nearest, or was built with -ffast-math"});
  // Only a device can be stopped inside a loop.
  const bool has_loop = job.map.has_loop || job.map.sweep.has_loop;
  const bool may_choose =
      obstacle == nullptr && TargetAccess::executor(target) == nullptr &&
      (options.stop.supervise == nullptr || !has_loop) &&
      may_stand_in(target.device(), job.map.uses_double || job.type == Type::f64);
  if (place != Place::host && !may_choose) return device_run(target, options, job);
  return std::unique_ptr<Run>(new HostRun(target, options, job));
}

}  // namespace clfold::detail
