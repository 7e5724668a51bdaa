// Remembers which bytes of an allocation a queued command has left wrong because of a fault.
//
// Nobody need wait for a command, so its fault must also come out of the buffers that it writes.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "clfold/runtime/api.hpp"

CLFOLD_BEGIN_WARM

/// A command that the driver has, and that may turn out to have met a fault.
class PendingWrite {
 public:
  /// If it has ended, this resolves its marks. It does not wait.
  virtual void look() = 0;

 protected:
  ~PendingWrite() = default;
};

struct ByteRange {
  std::size_t first = 0;
  std::size_t end = 0;
};

class FaultMarks {
 public:
  /// Has a `fault`, or else a `command` that may yet find one.
  struct Mark {
    std::exception_ptr fault{};
    std::weak_ptr<PendingWrite> command{};
    const PendingWrite* identity = nullptr;     // Of that command, also while it is destroyed.
    cl_command_queue in_order_queue = nullptr;  // Whose later commands fail with it anyway.
    std::size_t end = 0;
  };

  /// Throws the fault that has left any of these bytes wrong. A reader that is itself a command of
  /// an in-order queue names that, which spares questions to the driver.
  void check(ByteRange bytes, cl_command_queue in_order_queue = nullptr) {
    if (!has_marks_) return;
    const auto commands = pending(bytes, in_order_queue);
    for (const auto& weak : commands) {
      if (const auto command = weak.lock()) command->look();
    }
    if (!commands.empty()) pending(bytes, in_order_queue);
  }

  /// Replaces the marks of these bytes.
  void set(ByteRange bytes, Mark mark) {
    note_write();
    if (bytes.first == bytes.end) return;
    mark.end = bytes.end;
    const std::lock_guard lock(mutex_);
    erase(bytes);
    marks_.emplace(bytes.first, std::move(mark));
    has_marks_ = true;
  }

  /// Precedes a write of all these bytes.
  void clear(ByteRange bytes) {
    note_write();
    if (!has_marks_ || bytes.first == bytes.end) return;
    const std::lock_guard lock(mutex_);
    erase(bytes);
    has_marks_ = !marks_.empty();
  }

  /// What is left of a command's marks takes its fault, or goes if that is null.
  void resolve(ByteRange bytes, const PendingWrite* command, const std::exception_ptr& fault) {
    const std::lock_guard lock(mutex_);
    for (auto at = marks_.lower_bound(bytes.first); at != marks_.end() && at->first < bytes.end;) {
      Mark& mark = at->second;
      const bool is_own = mark.identity == command;
      if (is_own && fault) mark = {.fault = fault, .end = mark.end};
      at = is_own && !fault ? marks_.erase(at) : std::next(at);
    }
    has_marks_ = !marks_.empty();
  }

  /// Precedes any write. The details of a fault can be found only from unchanged inputs.
  void note_write() { ++writes_; }
  /// The user has the handle, and so may write at any time.
  void note_foreign_use() { is_foreign_ = true; }
  [[nodiscard]] std::uint64_t writes() const { return writes_; }
  [[nodiscard]] bool is_unchanged_since(std::uint64_t writes) const {
    return !is_foreign_ && writes_ == writes;
  }

 private:
  using Marks = std::map<std::size_t, Mark>;  // By their first bytes. None overlap.

  Marks::iterator first_ending_after(std::size_t byte) {
    const auto next = marks_.upper_bound(byte);
    return next != marks_.begin() && std::prev(next)->second.end > byte ? std::prev(next) : next;
  }

  /// The commands to ask about these bytes. Throws a fault that is known.
  std::vector<std::weak_ptr<PendingWrite>> pending(ByteRange bytes, cl_command_queue skipped) {
    std::vector<std::weak_ptr<PendingWrite>> commands;
    const std::lock_guard lock(mutex_);
    for (auto at = first_ending_after(bytes.first);
         at != marks_.end() && std::max(at->first, bytes.first) < bytes.end; ++at) {
      const Mark& mark = at->second;
      if (mark.fault) std::rethrow_exception(mark.fault);
      if (skipped == nullptr || mark.in_order_queue != skipped) commands.push_back(mark.command);
    }
    return commands;
  }

  void erase(ByteRange bytes) {
    for (auto at = first_ending_after(bytes.first); at != marks_.end() && at->first < bytes.end;) {
      Mark& mark = at->second;
      if (mark.end > bytes.end) marks_.emplace(bytes.end, mark);
      mark.end = bytes.first;
      at = at->first < bytes.first ? std::next(at) : marks_.erase(at);
    }
  }

  std::atomic<bool> has_marks_ = false;
  std::atomic<bool> is_foreign_ = false;
  std::atomic<std::uint64_t> writes_ = 0;
  std::mutex mutex_;
  Marks marks_;
};

CLFOLD_END
