// Runs a job on a team of devices, while the caller's thread sees to progress, cancellation, the
// checkpoint and the report.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "clfold/engine/journal.hpp"
#include "clfold/engine/run.hpp"
#include "clfold/engine/team.hpp"

namespace clfold::detail {

/// Serves `Options::progress` and `Options::stop`.
class Watch {
 public:
  Watch(const Options& options, std::uint64_t total) : options_(options), total_(total) {}

  /// A run to a tolerance may end before its total.
  void finish(std::uint64_t done) {
    if (told_ != done || done != total_) options_.progress({done, total_, now() - origin_, 0});
  }

  void look(std::uint64_t done) {
    const double time = now();
    // The speed counts from the first new result, which leaves out the build and a checkpoint.
    if (looks_ == 0 || (looks_ == 1 && done != base_)) {
      ++looks_;
      base_ = done;
      base_time_ = time;
    }
    if (done == total_ ? told_ != total_ : time >= due_) {
      due_ = time + 0.1;
      told_ = done;
      options_.progress({done, total_, time - origin_, seconds_left(done, time)});
    }
    if (done != total_ && options_.stop.requested()) {
      fail<Cancelled>({"the call was cancelled after ", done, " of ", total_, " elements"});
    }
  }

 private:
  [[nodiscard]] double seconds_left(std::uint64_t done, double time) const {
    if (done == total_) return 0;
    if (done <= base_) return std::numeric_limits<double>::infinity();
    return (time - base_time_) * static_cast<double>(total_ - done) /
           static_cast<double>(done - base_);
  }

  const Options& options_;
  std::uint64_t total_;
  std::uint64_t told_ = 0;
  int looks_ = 0;
  std::uint64_t base_ = 0;
  double base_time_ = 0;
  double origin_ = now();
  double due_ = 0;
};

template <class Later = void>
class Supervisor : public Run {
 public:
  Supervisor(std::vector<Device> devices, Options options, const Job& job, Vetting vetting)
      : devices_(std::move(devices)),
        options_(std::move(options)),
        done_(job),
        team_(devices_, job, vetting),
        watch_(options_, job.count) {}

  Partial run_to(std::uint64_t end) override {
    try {
      const Partial* known = recall(end);
      if (known == nullptr) {
        team_.compute(done_, {0, end}, [&] { look(done_.size()); });
      } else {
        look(larger(done_.size(), end));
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
    if (!journal_) {
      std::unique_ptr<Journal> journal =
          open(options_.checkpoint, done_.job(), devices_, team_.keeps_promise());
      for (Part part = journal->doubted(); part.count != 0; part = journal->doubted()) {
        Forest again(done_.job());
        team_.compute(again, part, [&] { watch_.look(0); });
        journal->confirm(again.total());
      }
      team_.forget_shares();
      journal->resume(done_);
      journal_ = std::move(journal);
      resumed_ = saved_ = done_.size();
    }
    return journal_->recall(end);
  }

  /// The result of a step that has just been computed.
  Partial record(std::uint64_t end) {
    Partial total = done_.total();
    if (journal_) {
      journal_->record(end, total);
      if (has_unsaved_work() || !done_.job().method().in_any_order) save();
    }
    return total;
  }

  void look(std::uint64_t done) {
    if (has_unsaved_work() && journal_->is_due()) save();
    reached_ = done;
    watch_.look(done);
  }

  void report() const {
    if (options_.report.to != nullptr) *options_.report.to = {team_.shares(), resumed_};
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
  Forest done_;
  Team<Later> team_;

 private:
  [[nodiscard]] bool has_unsaved_work() const { return journal_ && done_.size() != saved_; }

  void save() {
    journal_->save(done_);
    saved_ = done_.size();
  }

  Watch watch_;
  std::unique_ptr<Journal> journal_;
  std::uint64_t resumed_ = 0;
  std::uint64_t saved_ = 0;
  std::uint64_t reached_ = 0;
};

template <class Later>
std::unique_ptr<Run> supervise_one(const Device& device, const Options& options, const Job& job) {
  const bool tells = options.report.to != nullptr || !options.checkpoint.path().empty();
  return std::make_unique<Supervisor<Later>>(std::vector{device}, options, job,
                                             tells ? Vetting::flag : Vetting::none);
}

}  // namespace clfold::detail
