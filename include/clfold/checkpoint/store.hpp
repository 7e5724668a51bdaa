// Reads and writes a checkpoint's file, which it holds locked.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "clfold/checkpoint/format.hpp"
#include "clfold/core/clock.hpp"
#include "clfold/core/file_lock.hpp"

namespace clfold::detail {

template <class Later = void>
class CheckpointStore {
 public:
  CheckpointStore(std::string path, double interval)
      : path_(std::move(path)), interval_(interval), lock_(cat({follow_links(path_), ".lock"})) {}

  /// Nothing if there is no file yet.
  [[nodiscard]] std::optional<SavedWork> read(std::uint64_t most_bytes) const {
    std::string bytes;
    const int error =
        read_file(path_, bytes, static_cast<std::size_t>(smaller(most_bytes, bytes.max_size())));
    if (error == ENOENT) return {};
    if (error != 0)
      fail<InvalidArgument>({"cannot read the checkpoint \"", path_, "\": ", error_text(error)});
    return CheckpointFormat<Later>::decode(std::move(bytes), path_);
  }

  template <class Failure>
  void write(const SavedWork& work) {
    const double start = now();
    const int error = !is_locked()
                          ? lock_.error()
                          : write_file_atomically(follow_links(path_),
                                                  CheckpointFormat<Later>::encode(work), Sync::yes);
    if (error != 0)
      fail<Failure>({"cannot write the checkpoint \"", path_, "\": ", error_text(error)});
    // A slow disk is kept busy a quarter of the time at most.
    due_ = start + larger(interval_, 4 * (now() - start));
  }

  [[nodiscard]] bool is_due() const { return now() >= due_; }
  [[nodiscard]] bool is_locked() const { return lock_.error() == 0; }

  void require_unused() const {
    if (lock_.error() == EBUSY) refuse("is in use by another process or call");
  }

  void require_job(const JobIdentity& theirs, const JobIdentity& ours) const {
    if (theirs.type != ours.type)
      refuse_job(cat({"its type is ", theirs.type, ", not ", ours.type}));
    if (theirs.count != ours.count)
      refuse_job(cat({"it has ", theirs.count, " elements, not ", ours.count}));
    if (theirs.operation != ours.operation) refuse_job("its operation differs");
    if (theirs.map != ours.map) refuse_job("its source, map, parameters or tables differ");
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

 private:
  std::string path_;
  double interval_;
  FileLock lock_;
  double due_ = 0;
};

}  // namespace clfold::detail
