// Runs a job on one or several devices, while the caller's thread sees to progress, cancellation,
// the checkpoint and the report.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/checkpoint/open.hpp"
#include "clfold/schedule/device_scheduler.hpp"
#include "clfold/schedule/progress_watch.hpp"
#include "clfold/schedule/run.hpp"

namespace clfold::detail {

class SupervisedRun : public Run {
 public:
  SupervisedRun(std::vector<Device> devices, Options options, const Job& job, PromiseCheck check)
      : devices_(std::move(devices)),
        options_(std::move(options)),
        done_(job),
        scheduler_(devices_, job, check),
        watch_(options_, job.count * job.weight) {}

  Partial run_to(std::uint64_t end) override {
    try {
      const Partial* known = recall(end);
      if (known == nullptr) {
        scheduler_.compute(done_, {0, end}, [&] { look(done_.size()); });
      } else {
        look(std::max(done_.size(), end));
      }
      Partial total = known != nullptr ? *known : record(end);
      report();
      return total;
    } catch (...) {
      salvage();
      throw;
    }
  }

  void finish() override { watch_.finish(reached_); }

 protected:
  /// The step's result if the checkpoint has it, or null.
  const Partial* recall(std::uint64_t end) {
    const auto open = CheckpointAccess::opener(options_.checkpoint);
    if (open == nullptr || options_.checkpoint.path().empty()) return nullptr;
    if (!file_) {
      std::unique_ptr<CheckpointFile> file =
          open(options_.checkpoint.path(), options_.checkpoint.interval(),
               CheckpointAccess::shared(options_.checkpoint), done_.job(), devices_,
               scheduler_.keeps_promise());
      Devices devices(*this);
      file->resume(done_, devices);
      scheduler_.forget_shares();
      file_ = std::move(file);
      resumed_ = saved_ = done_.size();
    }
    const Partial* known = file_->recall(end);
    if (known != nullptr && CheckpointAccess::shared(options_.checkpoint) != nullptr)
      resumed_ = end;
    return known;
  }

  /// The result of a step that has just been computed.
  Partial record(std::uint64_t end) {
    Partial total = done_.total();
    if (file_) {
      file_->record(end, total);
      if (has_unsaved_work() || !done_.job().method().in_any_order) save();
    }
    return total;
  }

  void look(std::uint64_t done) {
    if (has_unsaved_work() && file_->is_due()) save();
    reached_ = done * done_.job().weight;
    watch_.look(reached_);
  }

  void report() {
    Report* report = options_.report.to;
    if (report == nullptr) return;
    std::vector<Share> shares = scheduler_.shares();
    const std::uint64_t weight = options_.progress.weight;
    for (Share& share : shares) share.elements *= weight;
    const std::uint64_t resumed = resumed_ * done_.job().weight * weight;
    if (!options_.report.adds || report->shares.size() != shares.size()) {
      *report = {std::move(shares), resumed};
      return;
    }
    if (earlier_.shares.empty()) earlier_ = *report;
    report->resumed = earlier_.resumed + resumed;
    for (std::size_t i = 0; i < shares.size(); ++i) {
      Share& share = report->shares[i];
      share.elements = earlier_.shares[i].elements + shares[i].elements;
      share.end = earlier_.shares[i].end + shares[i].end;
      if (shares[i].status == Share::Status::ok) continue;
      share.status = shares[i].status;
      share.reason = shares[i].reason;
    }
  }

  /// Keeps what can be kept of a call that throws.
  void salvage() {
    report();
    try {
      if (has_unsaved_work()) save();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report.
    }
  }

  std::vector<Device> devices_;
  Options options_;
  PartialResults done_;
  DeviceScheduler scheduler_;

 private:
  /// Saved work that is computed again counts as resumed. Meanwhile the progress stays at 0.
  struct Devices final : Recomputer {
    explicit Devices(SupervisedRun& owner) : run(owner) {}
    void compute(PartialResults& done, Part range) override {
      run.scheduler_.compute(done, range, [this] { run.watch_.look(0); });
    }
    SupervisedRun& run;
  };

  [[nodiscard]] bool has_unsaved_work() const { return file_ && done_.size() != saved_; }

  void save() {
    file_->save(done_);
    saved_ = done_.size();
  }

  ProgressWatch watch_;
  std::unique_ptr<CheckpointFile> file_;
  Report earlier_;  // Of the call's earlier passes.
  std::uint64_t resumed_ = 0;
  std::uint64_t saved_ = 0;
  std::uint64_t reached_ = 0;
};

CLFOLD_FUNCTION std::unique_ptr<Run> supervise_one(const Device& device, const Options& options,
                                                   const Job& job) {
  const bool tells = options.report.to != nullptr || !options.checkpoint.path().empty();
  return std::make_unique<SupervisedRun>(std::vector{device}, options, job,
                                         tells ? PromiseCheck::flag : PromiseCheck::none);
}

CLFOLD_FUNCTION std::unique_ptr<Run> supervise_several(const std::vector<Device>& devices,
                                                       const Options& options, const Job& job) {
  return std::make_unique<SupervisedRun>(devices, options, job, PromiseCheck::promise);
}

}  // namespace clfold::detail
