// Reads and writes a checkpoint's file, which it holds locked.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "clfold/checkpoint/format.hpp"
#include "clfold/core/clock.hpp"
#include "clfold/core/file_lock.hpp"

CLFOLD_BEGIN_WARM

class CheckpointStore {
 public:
  CheckpointStore(std::string path, double interval)
      : path_(std::move(path)), interval_(interval), lock_(cat({follow_links(path_), ".lock"})) {}

  /// Nothing if there is no file yet.
  [[nodiscard]] std::optional<SavedWork> read(std::uint64_t most_bytes) const {
    std::string bytes;
    const int error =
        read_file(path_, bytes,
                  static_cast<std::size_t>(std::min<std::uint64_t>(most_bytes, bytes.max_size())));
    if (error == ENOENT) return {};
    if (error != 0)
      fail<InvalidArgument>({"cannot read the checkpoint \"", path_, "\": ", error_text(error)});
    return CheckpointFormat::decode(std::move(bytes), path_);
  }

  template <class Failure>
  void write(const SavedWork& work) {
    const double start = now();
    require_lock<Failure>();
    const int error =
        write_file_atomically(follow_links(path_), CheckpointFormat::encode(work), Sync::yes);
    if (error != 0) fail_to_write<Failure>(error);
    // A slow disk is kept busy a quarter of the time at most.
    due_ = start + std::max(interval_, 4 * (now() - start));
  }

  [[nodiscard]] bool is_due() const { return now() >= due_; }
  [[nodiscard]] bool is_locked() const { return lock_.error() == 0; }

  /// Without the lock, which a missing or read-only folder denies, nothing can be written.
  template <class Failure>
  void require_lock() const {
    if (!is_locked()) fail_to_write<Failure>(lock_.error());
  }

  void require_unused() const {
    if (lock_.error() == EBUSY) refuse("is in use by another process or call");
  }

  /// Refuses a file that cannot be of our job. An older one whose digests differ may be of the same
  /// job, traced differently. For such a file this says what differs, and for any other it is null.
  [[nodiscard]] const char* compare_job(const SavedWork& found, const JobIdentity& ours) const {
    const JobIdentity& theirs = found.job;
    if (theirs.type != ours.type)
      refuse_job(cat({"its type is ", theirs.type, ", not ", ours.type}));
    if (theirs.count != ours.count)
      refuse_job(cat({"it has ", theirs.count, " elements, not ", ours.count}));
    const char* difference = nullptr;
    if (theirs.map != ours.map) difference = "its source, map, parameters or tables differ";
    if (theirs.operation != ours.operation) difference = "its operation differs";
    if (difference != nullptr && found.version == checkpoint_version) refuse_job(difference);
    return difference;
  }

  void require_promise(bool theirs, bool ours) const {
    if (theirs == ours) return;
    refuse(cat({"was written on a device that ",
                theirs ? "keeps the promise, and this one does not"
                       : "does not keep the promise, and this run does",
                "; their results must not be mixed"}));
  }

  [[noreturn]] void refuse(const std::string& why) const {
    fail<InvalidArgument>({"the checkpoint \"", path_, "\" ", why});
  }
  [[noreturn]] void refuse_job(const std::string& why) const {
    refuse(cat({"is from another job: ", why}));
  }
  /// For an older file whose results, computed again, came out differently.
  [[noreturn]] void refuse_results(const char* difference) const {
    refuse(cat({"is from another job (", difference,
                "), or holds results that have since been corrected; delete it to start afresh"}));
  }

 private:
  template <class Failure>
  [[noreturn]] void fail_to_write(int error) const {
    fail<Failure>({"cannot write the checkpoint \"", path_, "\": ", error_text(error)});
  }

  std::string path_;
  double interval_;
  FileLock lock_;
  double due_ = 0;
};

CLFOLD_END
