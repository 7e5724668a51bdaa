// The checkpoint of a call whose passes each depend on the results of those before. It keeps the
// result of every finished pass, so that the call, made again, takes the same course at once.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "clfold/checkpoint/file.hpp"

namespace clfold::detail {

/// Lives as long as the call. Its first pass names it.
template <class Later = void>
class SavedPasses {
 public:
  SavedPasses(std::string path, double interval, JobIdentity first, bool keeps_promise)
      : store_(std::move(path), interval) {
    first.operation = checksum(cat({"passes ", first.operation}));
    if (std::optional<SavedWork> found = store_.read(most_bytes)) {
      store_.require_job(found->job, first);
      store_.require_promise(found->keeps_promise, keeps_promise);
      work_ = std::move(*found);
    }
    store_.require_unused();
    work_.job = std::move(first);
    work_.keeps_promise = keeps_promise;
    for (const SavedWork::Pass& pass : work_.passes) note(pass);
  }

  [[nodiscard]] const Partial* find(std::uint64_t digest, const Job& job) {
    const auto place = places_.find(digest);
    if (place == places_.end()) {
      // Find out now, and not after an hour, whether it can be written.
      if (!std::exchange(has_written_, true)) store_.template write<InvalidArgument>(work_);
      return nullptr;
    }
    const Partial& result = work_.passes[place->second].result;
    if (!job.is_sound(result)) store_.refuse_job("its results have another size");
    return &result;
  }

  void add(std::uint64_t digest, const Partial& result) {
    if (bytes_ + 2 * result.size() + 1024 > most_bytes) store_.refuse("would exceed 1 GiB");
    note(work_.passes.emplace_back(SavedWork::Pass{digest, result}));
    is_saved_ = false;
    if (store_.is_due()) save();
  }

  void save() {
    if (!is_saved_) store_.template write<Error>(work_);
    is_saved_ = true;
  }

 private:
  static constexpr std::uint64_t most_bytes = 1U << 30U;

  void note(const SavedWork::Pass& pass) {
    places_[pass.digest] = count_++;
    bytes_ += 2 * pass.result.size() + 32;
  }

  CheckpointStore<Later> store_;
  SavedWork work_;
  std::map<std::uint64_t, std::size_t> places_;
  std::size_t count_ = 0;
  std::uint64_t bytes_ = 0;
  bool has_written_ = false;
  bool is_saved_ = true;
};

/// What one pass sees of them. It is saved whole or not at all.
template <class Later = void>
class PassFile final : public CheckpointFile {
 public:
  PassFile(SavedPasses<Later>& passes, const Job& job, const JobIdentity& name)
      : passes_(passes),
        job_(job),
        digest_(checksum(cat({name.type, " ", name.count, " ", name.operation, " ", name.map}))) {}

  [[nodiscard]] Part doubted() const override { return {}; }
  void confirm(const Partial& /*partial*/) override {}
  void resume(PartialResults& /*done*/) override {}
  [[nodiscard]] const Partial* recall(std::uint64_t /*end*/) const override {
    return passes_.find(digest_, job_);
  }
  void record(std::uint64_t /*end*/, const Partial& total) override { passes_.add(digest_, total); }
  [[nodiscard]] bool is_due() const override { return false; }
  void save(const PartialResults& /*done*/) override {}

 private:
  SavedPasses<Later>& passes_;
  const Job& job_;
  std::uint64_t digest_;
};

}  // namespace clfold::detail
