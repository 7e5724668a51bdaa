// Runs a job on one or several devices, while the caller's thread sees to progress, cancellation,
// the checkpoint and the report.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/checkpoint/passes.hpp"
#include "clfold/schedule/call.hpp"
#include "clfold/schedule/device_scheduler.hpp"
#include "clfold/schedule/run.hpp"

CLFOLD_BEGIN_WARM

class SupervisedRun : public Run {
 public:
  SupervisedRun(std::vector<Device> devices, Pass& pass, PromiseCheck check)
      : devices_(std::move(devices)),
        pass_(pass),
        job_(pass.job),
        done_(job_),
        scheduler_(devices_, job_, check,
                   Placing(pass.call.options(), devices_.size() > 1 || pass.call.has_ranks())) {}

  Partial run_to(std::uint64_t end) override {
    try {
      if (const Partial* known = recall(end)) {
        look(std::max(done_.size(), end));
        return *known;
      }
      scheduler_.compute(done_, {0, end}, [&] { look(done_.size()); });
      return record(end);
    } catch (...) {
      salvage();
      throw;
    }
  }

  [[nodiscard]] Report report() const override {
    return {scheduler_.shares(), resumed_ * job_.weight, scheduler_.on_host()};
  }

 protected:
  /// The step's result if the checkpoint has it, or null.
  const Partial* recall(std::uint64_t end) {
    if (!pass_.has_checkpoint()) return nullptr;
    if (!file_) {
      Owned<CheckpointFile> file = open_checkpoint();
      Devices devices(*this);
      file->resume(done_, devices);
      scheduler_.forget_shares();
      file_ = std::move(file);
      resumed_ = saved_ = done_.size();
    }
    const Partial* known = file_->recall(end);
    if (known != nullptr && pass_.series() != nullptr) resumed_ = end;
    return known;
  }

  /// The result of a step that has just been computed.
  Partial record(std::uint64_t end) {
    Partial total = done_.total();
    if (file_) {
      file_->record(end, total);
      if (has_unsaved_work() || !job_.joins_in_any_order()) save();
    }
    return total;
  }

  void look(std::uint64_t done) {
    if (has_unsaved_work() && file_->is_due()) save();
    pass_.observe(done);
  }

  /// Keeps what can be kept of a call that throws.
  void salvage() {
    try {
      if (has_unsaved_work()) save();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report.
    }
  }

  std::vector<Device> devices_;
  Pass& pass_;
  const Job& job_;
  PartialResults done_;
  DeviceScheduler scheduler_;

 private:
  /// Saved work that is computed again counts as resumed. Meanwhile the progress stays at 0.
  struct Devices final : Recomputer {
    explicit Devices(SupervisedRun& owner) : run(owner) {}
    void compute(PartialResults& done, Part range) override {
      run.scheduler_.compute(done, range, [this] { run.pass_.observe(0); });
    }
    SupervisedRun& run;
  };

  [[nodiscard]] Owned<CheckpointFile> open_checkpoint() const {
    const Checkpoint& checkpoint = pass_.call.options().checkpoint;
    const bool keeps_promise = scheduler_.keeps_promise();
    Owned<SeriesCheckpoint>* series = pass_.series();
    if (series == nullptr) {
      return Owned<CheckpointFile>(new OpenCheckpointFile(checkpoint.path(), checkpoint.interval(),
                                                          job_, devices_, keeps_promise));
    }
    const JobIdentity name = identify(job_, devices_);
    if (!*series)
      series->reset(new SavedPasses(checkpoint.path(), checkpoint.interval(), name, keeps_promise));
    return Owned<CheckpointFile>(new PassFile(static_cast<SavedPasses&>(**series), job_, name));
  }

  [[nodiscard]] bool has_unsaved_work() const { return file_ && done_.size() != saved_; }

  void save() {
    file_->save(done_);
    saved_ = done_.size();
  }

  Owned<CheckpointFile> file_;
  std::uint64_t resumed_ = 0;
  std::uint64_t saved_ = 0;
};

// mpi.hpp includes this header in either mode.
#if CLFOLD_HAS_DEFINITIONS

CLFOLD_FUNCTION const Executor& single_device_executor() {
  struct OneDevice final : Executor {
    [[nodiscard]] Owned<Run> start(Pass& pass) const override {
      const bool tells = pass.call.options().report != nullptr || pass.has_checkpoint();
      return Owned<Run>(new SupervisedRun({pass.call.device()}, pass,
                                          tells ? PromiseCheck::flag : PromiseCheck::none));
    }
  };
  static const Executor& executor = *new OneDevice;  // Static destructors may make calls too.
  return executor;
}

CLFOLD_FUNCTION std::shared_ptr<const Executor> executor_of(std::vector<Device> devices) {
  struct SeveralDevices final : Executor {
    explicit SeveralDevices(std::vector<Device> given) : all(std::move(given)) {}
    [[nodiscard]] Owned<Run> start(Pass& pass) const override {
      return Owned<Run>(new SupervisedRun(all, pass, PromiseCheck::promise));
    }
    std::vector<Device> all;
  };
  return Owned<const Executor>(new SeveralDevices(std::move(devices)));
}

#endif

CLFOLD_END
