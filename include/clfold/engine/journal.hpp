// Keeps a call's finished work in its checkpoint file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "clfold/core/files.hpp"
#include "clfold/engine/checkpoint_format.hpp"
#include "clfold/engine/pacer.hpp"

namespace clfold::detail {

class Journal {
 public:
  Journal() = default;
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  virtual ~Journal() = default;

  /// Adds what the file held to `done`.
  virtual void resume(Forest& done) const = 0;

  /// The result for the first `end` elements if an earlier run passed that step, or null. With it
  /// a run to a tolerance makes each of its decisions as an unbroken one would.
  [[nodiscard]] virtual const Partial* recall(std::uint64_t end) const = 0;

  /// Notes the result of a step, for the next `save`.
  virtual void record(std::uint64_t end, const Partial& total) = 0;

  [[nodiscard]] virtual bool is_due() const = 0;
  virtual void save(const Forest& done) = 0;
};

template <class Later = void>
class FileJournal final : public Journal {
 public:
  FileJournal(Checkpoint checkpoint, const Job& job, const std::vector<Device>& devices)
      : checkpoint_(std::move(checkpoint)) {
    require_suitable(job);
    work_.job = identify<Later>(job, devices);
    std::string bytes;
    const int error = read_file(path(), bytes, largest_file(job));
    if (error == 0) {
      accept(CheckpointFormat<Later>::decode(bytes, path()), job.method().partial_bytes);
    } else if (error != ENOENT) {
      fail<InvalidArgument>({"cannot read the checkpoint \"", path(), "\": ", error_text(error)});
    }
    // A finished job needs no writing. For any other, find out now and not after an hour.
    if (work_.totals.empty() || work_.totals.back().part.count != job.count)
      write<InvalidArgument>();
  }

  void resume(Forest& done) const override {
    for (const Forest::Tree& tree : work_.trees) done.add(tree.part, tree.partial);
  }

  [[nodiscard]] const Partial* recall(std::uint64_t end) const override {
    for (const Forest::Tree& total : work_.totals) {
      if (total.part.count == end) return &total.partial;
    }
    for (const auto* saved : {&work_.trees, &work_.totals}) {
      if (!saved->empty() && saved->back().part.end() > end) {
        fail<InvalidArgument>({"the checkpoint \"", path(), "\" ran without a tolerance past the ",
                               end, " samples at which this call would look at one"});
      }
    }
    return nullptr;
  }

  void record(std::uint64_t end, const Partial& total) override {
    if (end >= row_size) work_.totals.push_back({{0, end}, total});
  }

  [[nodiscard]] bool is_due() const override { return now() >= due_; }

  /// A tree of less than a row is left out: its idle lanes hold bytes that differ between devices.
  void save(const Forest& done) override {
    work_.trees.assign(done.trees().begin(), done.trees().end());
    if (!work_.trees.empty() && work_.trees.back().part.count < row_size) work_.trees.pop_back();
    write<Error>();
  }

 private:
  [[nodiscard]] const std::string& path() const { return checkpoint_.path(); }

  /// Far more than the trees and totals of any job, but no burden if the path is a wrong one.
  static std::size_t largest_file(const Job& job) {
    return (16U << 20U) + 4096 * job.method().partial_bytes;
  }

  void require_suitable(const Job& job) const {
    const char* obstacle = nullptr;
    if (job.method().partial_bytes == 0) obstacle = "a reduction to one result, or a histogram";
    for (const Array& array : job.map.arrays) {
      if (!array.is_table) obstacle = "a generated source (indices, midpoints or samples)";
    }
    if (obstacle != nullptr) {
      fail<InvalidArgument>({"the checkpoint \"", path(), "\" needs ", obstacle});
    }
  }

  void accept(SavedWork found, std::size_t partial_bytes) {
    const JobIdentity& theirs = found.job;
    const JobIdentity& ours = work_.job;
    if (theirs.type != ours.type) refuse(cat({"its type is ", theirs.type, ", not ", ours.type}));
    if (theirs.count != ours.count) {
      refuse(cat({"it has ", theirs.count, " elements, not ", ours.count}));
    }
    if (theirs.operation != ours.operation) refuse("its operation differs");
    if (theirs.map != ours.map) refuse("its source, map, parameters or tables differ");
    for (const auto* saved : {&found.trees, &found.totals}) {
      for (const Forest::Tree& tree : *saved) {
        if (tree.partial.size() != partial_bytes) refuse("its results have another size");
      }
    }
    work_ = std::move(found);
  }

  [[noreturn]] void refuse(const std::string& why) const {
    fail<InvalidArgument>({"the checkpoint \"", path(), "\" is from another job: ", why});
  }

  template <class Failure>
  void write() {
    const double start = now();
    const int error = write_file_atomically(follow_links(path()),
                                            CheckpointFormat<Later>::encode(work_), Sync::yes);
    if (error != 0) {
      fail<Failure>({"cannot write the checkpoint \"", path(), "\": ", error_text(error)});
    }
    // A slow disk is kept busy a quarter of the time at most.
    due_ = start + larger(checkpoint_.interval(), 4 * (now() - start));
  }

  Checkpoint checkpoint_;
  SavedWork work_;
  double due_ = 0;
};

template <class Later>
std::unique_ptr<Journal> open_journal(const Checkpoint& checkpoint, const Job& job,
                                      const std::vector<Device>& devices) {
  return std::make_unique<FileJournal<Later>>(checkpoint, job, devices);
}

}  // namespace clfold::detail
