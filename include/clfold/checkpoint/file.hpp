// Keeps a call's finished work in its checkpoint file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "clfold/checkpoint/recompute.hpp"
#include "clfold/checkpoint/store.hpp"

CLFOLD_BEGIN_WARM

class CheckpointFile {
 public:
  CheckpointFile() = default;
  CheckpointFile(const CheckpointFile&) = delete;
  CheckpointFile& operator=(const CheckpointFile&) = delete;
  virtual ~CheckpointFile() = default;

  /// Moves what the file held to `done`. What an older file cannot vouch for is computed again
  /// first, and until that has ended the file stays as it is.
  virtual void resume(PartialResults& done, Recomputer& devices) = 0;

  /// The result for the first `end` elements if an earlier run passed that step, or null. With it
  /// a run to a tolerance makes each of its decisions as an unbroken one would.
  [[nodiscard]] virtual const Partial* recall(std::uint64_t end) const = 0;

  /// Notes the result of a step, for the next `save`.
  virtual void record(std::uint64_t end, const Partial& total) = 0;

  [[nodiscard]] virtual bool is_due() const = 0;
  virtual void save(const PartialResults& done) = 0;
};

class OpenCheckpointFile final : public CheckpointFile {
 public:
  OpenCheckpointFile(std::string path, double interval, const Job& job,
                     const std::vector<Device>& devices, bool keeps_promise)
      : store_(std::move(path), interval), job_(job) {
    require_suitable(job);
    work_.job = identify<GraphDigest>(job, devices);
    work_.keeps_promise = keeps_promise;
    if (std::optional<SavedWork> found = store_.read(largest_file()))
      accept(std::move(*found), job, devices);
    if (!is_finished()) store_.require_unused();
  }

  void resume(PartialResults& done, Recomputer& devices) override {
    const bool finished = is_finished();
    if (must_recompute_) {
      if (!finished) store_.require_lock<InvalidArgument>();
      if (!Recomputation(job_, devices, difference_ != nullptr).run(work_, done))
        store_.refuse_results(difference_);
    } else {
      for (PartialResults::Tree& tree : work_.trees)
        done.add(tree.part, std::exchange(tree.partial, {}));
    }
    // A finished job needs no writing, unless that spares the next run its work. For any other,
    // find out now and not after an hour.
    if (!finished) {
      write<InvalidArgument>(done);
    } else if (must_recompute_ && store_.is_locked()) {
      write<Error>(done);
    }
  }

  [[nodiscard]] const Partial* recall(std::uint64_t end) const override {
    for (const PartialResults::Tree& total : work_.totals) {
      if (total.part.count == end) return &total.partial;
    }
    if (job_.joins_in_any_order()) return nullptr;
    for (const auto* saved : {&work_.trees, &work_.totals}) {
      if (!saved->empty() && saved->back().part.end() > end) {
        store_.refuse(cat({"ran without a tolerance past the ", end,
                           " samples at which this call would look at one"}));
      }
    }
    return nullptr;
  }

  void record(std::uint64_t end, const Partial& total) override {
    if (end >= row_size && !job_.joins_in_any_order()) work_.totals.push_back({{0, end}, total});
  }

  [[nodiscard]] bool is_due() const override { return store_.is_due(); }

  void save(const PartialResults& done) override { write<Error>(done); }

 private:
  /// Far more than the trees and totals of any job, but no burden if the path is a wrong one.
  [[nodiscard]] std::uint64_t largest_file() const {
    return (16U << 20U) + std::uint64_t{4096} * job_.signature().partial_bytes;
  }

  [[nodiscard]] bool is_finished() const {
    std::uint64_t count = 0;
    for (const PartialResults::Tree& tree : work_.trees) count += tree.part.count;
    if (!job_.joins_in_any_order() || !work_.totals.empty())
      count = work_.totals.empty() ? 0 : work_.totals.back().part.count;
    return count == work_.job.count;
  }

  void require_suitable(const Job& job) const {
    const char* obstacle = nullptr;
    if (job.savable == nullptr || job.signature().partial_bytes == 0)
      obstacle = "a reduction to one result, a histogram or a tally";
    for (const Array& array : job.map.arrays) {
      if (!array.is_table) obstacle = "a generated source (indices, midpoints or samples)";
    }
    if (obstacle != nullptr) store_.refuse(cat({"needs ", obstacle}));
  }

  void accept(SavedWork found, const Job& job, const std::vector<Device>& devices) {
    difference_ = store_.compare_job(
        found, found.version == 1 ? identify<TracedOrderDigest>(job, devices) : work_.job);
    if (!found.passes.empty()) store_.refuse_job("its operation differs");
    if (found.version > 1) store_.require_promise(found.keeps_promise, work_.keeps_promise);
    must_recompute_ = difference_ != nullptr || is_corrected_since(found.version, job);
    if (!must_recompute_) require_sound(found, job);
    work_.version = found.version;
    work_.trees = std::move(found.trees);
    work_.totals = std::move(found.totals);
  }

  void require_sound(const SavedWork& found, const Job& job) const {
    for (const auto* saved : {&found.trees, &found.totals}) {
      for (const PartialResults::Tree& tree : *saved) {
        const bool is_in_first =
            is_pooled(found, job_) && saved == &found.trees && &tree != found.trees.data();
        if (is_in_first ? !tree.partial.empty() : !job.savable->is_sound(tree.partial))
          store_.refuse_job("its results have another size");
      }
    }
  }

  /// A fold's tree of less than a row is left out: its idle lanes differ between devices.
  template <class Failure>
  void write(const PartialResults& done) {
    work_.trees.assign(done.trees().begin(), done.trees().end());
    if (!job_.joins_in_any_order() && !work_.trees.empty() &&
        work_.trees.back().part.count < row_size)
      work_.trees.pop_back();
    store_.write<Failure>(work_);
    for (PartialResults::Tree& tree : work_.trees) Partial().swap(tree.partial);
  }

  CheckpointStore store_;
  const Job& job_;
  SavedWork work_;                    // Once resumed, its trees have no partials.
  const char* difference_ = nullptr;  // Between the digests of an older file and ours.
  bool must_recompute_ = false;
};

CLFOLD_END
