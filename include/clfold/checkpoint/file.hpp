// Keeps a call's finished work in its checkpoint file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "clfold/checkpoint/format.hpp"
#include "clfold/core/clock.hpp"
#include "clfold/core/file_lock.hpp"
#include "clfold/ir/released_digest.hpp"

namespace clfold::detail {

class CheckpointFile {
 public:
  CheckpointFile() = default;
  CheckpointFile(const CheckpointFile&) = delete;
  CheckpointFile& operator=(const CheckpointFile&) = delete;
  virtual ~CheckpointFile() = default;

  /// The next saved run that release 1.0 may have got wrong. Its count is 0 if there is none.
  [[nodiscard]] virtual Part doubted() const = 0;

  /// Takes that run's result as computed now, and refuses the file if it differs.
  virtual void confirm(const Partial& partial) = 0;

  /// Moves what the file held to `done`.
  virtual void resume(PartialResults& done) = 0;

  /// The result for the first `end` elements if an earlier run passed that step, or null. With it
  /// a run to a tolerance makes each of its decisions as an unbroken one would.
  [[nodiscard]] virtual const Partial* recall(std::uint64_t end) const = 0;

  /// Notes the result of a step, for the next `save`.
  virtual void record(std::uint64_t end, const Partial& total) = 0;

  [[nodiscard]] virtual bool is_due() const = 0;
  virtual void save(const PartialResults& done) = 0;
};

template <class Later = void>
class OpenCheckpointFile final : public CheckpointFile {
 public:
  OpenCheckpointFile(std::string path, double interval, const Job& job,
                     const std::vector<Device>& devices, bool keeps_promise)
      : path_(std::move(path)),
        interval_(interval),
        method_(job.method()),
        lock_(cat({follow_links(path_), ".lock"})) {
    require_suitable(job);
    work_.job = identify<GraphDigest<Later>>(job, devices);
    work_.keeps_promise = keeps_promise;
    std::string bytes;
    const int error = read_file(
        path_, bytes, static_cast<std::size_t>(smaller(largest_file(), bytes.max_size())));
    if (error == 0) {
      accept(CheckpointFormat<Later>::decode(std::move(bytes), path_), job, devices);
    } else if (error != ENOENT) {
      fail<InvalidArgument>({"cannot read the checkpoint \"", path_, "\": ", error_text(error)});
    }
    if (lock_.error() == EBUSY && !is_finished()) {
      fail<InvalidArgument>(
          {"the checkpoint \"", path_, "\" is in use by another process or call"});
    }
  }

  [[nodiscard]] Part doubted() const override {
    return unconfirmed_ == 0 ? Part{} : work_.trees[unconfirmed_ - 1].part;
  }

  void confirm(const Partial& partial) override {
    if (work_.trees[--unconfirmed_].partial == partial) return;
    fail<InvalidArgument>({"the checkpoint \"", path_,
                           "\" holds wrong results: release 1.0 wrote it, and ", fault_,
                           "; delete it to start afresh"});
  }

  void resume(PartialResults& done) override {
    const bool finished = is_finished();
    for (PartialResults::Tree& tree : work_.trees)
      done.add(tree.part, std::exchange(tree.partial, {}));
    // A finished job needs no writing, unless that spares the next run its checks. For any other,
    // find out now and not after an hour.
    if (!finished) {
      write<InvalidArgument>(done);
    } else if (fault_ != nullptr && lock_.error() == 0) {
      write<Error>(done);
    }
  }

  [[nodiscard]] const Partial* recall(std::uint64_t end) const override {
    for (const PartialResults::Tree& total : work_.totals) {
      if (total.part.count == end) return &total.partial;
    }
    if (method_.in_any_order) return nullptr;
    for (const auto* saved : {&work_.trees, &work_.totals}) {
      if (!saved->empty() && saved->back().part.end() > end) {
        fail<InvalidArgument>({"the checkpoint \"", path_, "\" ran without a tolerance past the ",
                               end, " samples at which this call would look at one"});
      }
    }
    return nullptr;
  }

  void record(std::uint64_t end, const Partial& total) override {
    if (end >= row_size && !method_.in_any_order) work_.totals.push_back({{0, end}, total});
  }

  [[nodiscard]] bool is_due() const override { return now() >= due_; }

  void save(const PartialResults& done) override { write<Error>(done); }

 private:
  /// Far more than the trees and totals of any job, but no burden if the path is a wrong one.
  [[nodiscard]] std::uint64_t largest_file() const {
    return (16U << 20U) + std::uint64_t{4096} * method_.partial_bytes;
  }

  [[nodiscard]] bool is_finished() const {
    std::uint64_t count = 0;
    for (const PartialResults::Tree& tree : work_.trees) count += tree.part.count;
    if (!method_.in_any_order || !work_.totals.empty())
      count = work_.totals.empty() ? 0 : work_.totals.back().part.count;
    return count == work_.job.count;
  }

  void require_suitable(const Job& job) const {
    const char* obstacle = nullptr;
    if (method_.partial_bytes == 0) obstacle = "a reduction to one result, a histogram or a tally";
    for (const Array& array : job.map.arrays) {
      if (!array.is_table) obstacle = "a generated source (indices, midpoints or samples)";
    }
    if (obstacle != nullptr) {
      fail<InvalidArgument>({"the checkpoint \"", path_, "\" needs ", obstacle});
    }
  }

  void accept(SavedWork found, const Job& job, const std::vector<Device>& devices) {
    const bool released = found.version == 1;
    const JobIdentity& theirs = found.job;
    const JobIdentity ours = released ? identify<ReleasedDigest<Later>>(job, devices) : work_.job;
    if (theirs.type != ours.type) refuse(cat({"its type is ", theirs.type, ", not ", ours.type}));
    if (theirs.count != ours.count) {
      refuse(cat({"it has ", theirs.count, " elements, not ", ours.count}));
    }
    if (theirs.operation != ours.operation) refuse("its operation differs");
    if (theirs.map != ours.map) refuse("its source, map, parameters or tables differ");
    for (const auto* saved : {&found.trees, &found.totals}) {
      for (const PartialResults::Tree& tree : *saved) {
        const bool is_pooled = method_.in_any_order && !released && saved == &found.trees &&
                               &tree != found.trees.data();
        if (is_pooled ? !tree.partial.empty() : !job.is_sound(tree.partial))
          refuse("its results have another size");
      }
    }
    if (!released && found.keeps_promise != work_.keeps_promise) {
      fail<InvalidArgument>({"the checkpoint \"", path_, "\" was written on a device that ",
                             found.keeps_promise ? "keeps the promise, and this one does not"
                                                 : "does not keep the promise, and this run does",
                             "; their results must not be mixed"});
    }
    fault_ = released ? released_fault(job.map) : nullptr;
    unconfirmed_ = fault_ != nullptr ? found.trees.size() : 0;
    work_.trees = std::move(found.trees);
    work_.totals = std::move(found.totals);
    if (fault_ != nullptr) keep_totals_within_trees();
  }

  /// The last few elements are in a total alone, so they too are computed again.
  void keep_totals_within_trees() {
    const std::uint64_t end = work_.trees.empty() ? 0 : work_.trees.back().part.end();
    while (!work_.totals.empty() && work_.totals.back().part.count > end) work_.totals.pop_back();
  }

  [[noreturn]] void refuse(const std::string& why) const {
    fail<InvalidArgument>({"the checkpoint \"", path_, "\" is from another job: ", why});
  }

  /// A fold's tree of less than a row is left out: its idle lanes differ between devices.
  template <class Failure>
  void write(const PartialResults& done) {
    const double start = now();
    work_.trees.assign(done.trees().begin(), done.trees().end());
    if (!method_.in_any_order && !work_.trees.empty() && work_.trees.back().part.count < row_size)
      work_.trees.pop_back();
    const std::string bytes = CheckpointFormat<Later>::encode(work_);
    for (PartialResults::Tree& tree : work_.trees) Partial().swap(tree.partial);
    const int error = lock_.error() != 0
                          ? lock_.error()
                          : write_file_atomically(follow_links(path_), bytes, Sync::yes);
    if (error != 0) {
      fail<Failure>({"cannot write the checkpoint \"", path_, "\": ", error_text(error)});
    }
    // A slow disk is kept busy a quarter of the time at most.
    due_ = start + larger(interval_, 4 * (now() - start));
  }

  std::string path_;
  double interval_;
  Method method_;
  FileLock lock_;
  SavedWork work_;  // Once resumed, its trees have no partials.
  const char* fault_ = nullptr;
  std::size_t unconfirmed_ = 0;  // Trees. The last is mostly the smallest, and is checked first.
  double due_ = 0;
};

template <class Later>
std::unique_ptr<CheckpointFile> open_checkpoint(const std::string& path, double interval,
                                                const Job& job, const std::vector<Device>& devices,
                                                bool keeps_promise) {
  return std::make_unique<OpenCheckpointFile<Later>>(path, interval, job, devices, keeps_promise);
}

}  // namespace clfold::detail
