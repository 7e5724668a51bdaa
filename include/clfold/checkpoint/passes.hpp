// The checkpoint of a call whose passes each depend on the results of those before. It keeps the
// result of every finished pass, so that the call, made again, takes the same course at once.
#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "clfold/checkpoint/file.hpp"
#include "clfold/checkpoint/series.hpp"

CLFOLD_BEGIN_WARM

/// Lives as long as the call. Its first pass names it.
///
/// The passes of an older file are taken over one by one as the call meets them, since only then is
/// it known whether a correction applies. Those that it does not meet are dropped.
class SavedPasses final : public SeriesCheckpoint {
 public:
  SavedPasses(std::string path, double interval, JobIdentity first, bool keeps_promise)
      : store_(std::move(path), interval) {
    first.operation = checksum(cat({"passes ", first.operation}));
    if (std::optional<SavedWork> found = store_.read(most_bytes))
      accept(std::move(*found), first, keeps_promise);
    store_.require_unused();
    work_.job = std::move(first);
    work_.keeps_promise = keeps_promise;
    for (const SavedWork::Pass& pass : work_.passes) note(pass);
  }

  /// Takes over what an older file has for this pass. The first must agree with the file's first,
  /// unless the digests say that the job is the same.
  void adopt(std::uint64_t digest, const Job& job, Recomputer& devices) {
    auto saved = older_.extract(digest);
    if (difference_ == nullptr && saved.empty()) return;
    if (difference_ == nullptr && !is_corrected_since(older_version_, job)) {
      keep(digest, std::move(saved.mapped()));
      return;
    }
    PartialResults again(job);
    devices.compute(again, {0, job.count});
    Partial fresh = again.total();
    if (difference_ != nullptr && !job.savable->agrees(older_first_, fresh))
      store_.refuse_results(difference_);
    difference_ = nullptr;
    keep(digest, std::move(fresh));
    if (store_.is_locked()) is_saved_ = false;
  }

  [[nodiscard]] const Partial* find(std::uint64_t digest, const Job& job) {
    const auto place = places_.find(digest);
    if (place == places_.end()) {
      // Find out now, and not after an hour, whether it can be written.
      store_.require_lock<InvalidArgument>();
      if (!is_catching_up() && !std::exchange(has_written_, true))
        store_.write<InvalidArgument>(work_);
      return nullptr;
    }
    const Partial& result = work_.passes[place->second].result;
    if (!job.savable->is_sound(result)) store_.refuse_job("its results have another size");
    return &result;
  }

  void add(std::uint64_t digest, const Partial& result) {
    keep(digest, result);
    is_saved_ = false;
    if (!is_catching_up() && store_.is_due()) save();
  }

  void save() override {
    if (is_catching_up() && std::uncaught_exceptions() != exceptions_) return;
    if (!is_saved_) store_.write<Error>(work_);
    is_saved_ = true;
  }

 private:
  static constexpr std::uint64_t most_bytes = 1U << 30U;

  void accept(SavedWork found, const JobIdentity& first, bool keeps_promise) {
    const char* difference = store_.compare_job(found, first);
    if (!found.trees.empty() || !found.totals.empty()) store_.refuse_job("its operation differs");
    store_.require_promise(found.keeps_promise, keeps_promise);
    if (found.version == checkpoint_version) {
      work_ = std::move(found);
      return;
    }
    if (found.passes.empty()) return;
    difference_ = difference;
    if (difference != nullptr) older_first_ = found.passes.front().result;
    older_version_ = found.version;
    older_count_ = found.passes.size();
    for (SavedWork::Pass& pass : found.passes) older_[pass.digest] = std::move(pass.result);
  }

  /// An older file stays as it is until the call has as many passes, or ends without an exception.
  [[nodiscard]] bool is_catching_up() const { return work_.passes.size() < older_count_; }

  void keep(std::uint64_t digest, Partial result) {
    if (bytes_ + 2 * result.size() + 1024 > most_bytes) store_.refuse("would exceed 1 GiB");
    note(work_.passes.emplace_back(SavedWork::Pass{digest, std::move(result)}));
  }

  void note(const SavedWork::Pass& pass) {
    places_[pass.digest] = count_++;
    bytes_ += 2 * pass.result.size() + 32;
  }

  CheckpointStore store_;
  SavedWork work_;
  std::map<std::uint64_t, std::size_t> places_;
  std::size_t count_ = 0;
  std::uint64_t bytes_ = 0;
  bool has_written_ = false;
  bool is_saved_ = true;
  int exceptions_ = std::uncaught_exceptions();

  std::map<std::uint64_t, Partial> older_;  // By digest, until the call meets them.
  std::size_t older_count_ = 0;
  std::uint64_t older_version_ = 0;
  const char* difference_ = nullptr;  // Between the digests, until the first pass has agreed.
  Partial older_first_;
};

/// What one pass sees of them. It is saved whole or not at all.
class PassFile final : public CheckpointFile {
 public:
  PassFile(SavedPasses& passes, const Job& job, const JobIdentity& name)
      : passes_(passes),
        job_(job),
        digest_(checksum(cat({name.type, " ", name.count, " ", name.operation, " ", name.map}))) {}

  void resume(PartialResults& /*done*/, Recomputer& devices) override {
    passes_.adopt(digest_, job_, devices);
  }
  [[nodiscard]] const Partial* recall(std::uint64_t /*end*/) const override {
    return passes_.find(digest_, job_);
  }
  void record(std::uint64_t /*end*/, const Partial& total) override { passes_.add(digest_, total); }
  [[nodiscard]] bool is_due() const override { return false; }
  void save(const PartialResults& /*done*/) override {}

 private:
  SavedPasses& passes_;
  const Job& job_;
  std::uint64_t digest_;
};

CLFOLD_END
