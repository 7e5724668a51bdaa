// A bounded set of threads for jobs that may block, and may wait for each other.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <ctime>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "clfold/core/compiled.hpp"
#include "clfold/core/scalar.hpp"

CLFOLD_BEGIN_WARM

/// Whether the process has used under a tenth of a core since it last asked.
class IdleMeter {
 public:
  bool was_idle(std::chrono::milliseconds span) {
    const std::clock_t before = std::exchange(last_, std::clock());
    return static_cast<double>(last_ - before) / CLOCKS_PER_SEC <
           1e-4 * static_cast<double>(span.count());
  }

 private:
  std::clock_t last_ = std::clock();
};

/// Runs `job->run()`, oldest first. A thread ends when nothing is left for it.
///
/// A fixed bound would deadlock jobs that wait for later ones. So a job that somebody is known to
/// wait for starts at once, and for waits that we cannot see, threads are added while the backlog
/// stands still.
template <class Job>
class ThreadPool {
 public:
  using Backlog = std::list<std::shared_ptr<Job>>;

  /// A job's member `backlog_entry`. The pool's mutex guards it.
  struct BacklogEntry {
    typename Backlog::iterator place{};
    bool is_queued = false;
    bool is_awaited = false;
  };

  /// After each stall of `stall_time`, one more job starts, or `burst` if the process is idle.
  ThreadPool(std::chrono::milliseconds stall_time, unsigned burst)
      : stall_time_(stall_time), burst_(burst) {}

  /// Throws if no thread can be had for the job, now or later.
  void add(const std::shared_ptr<Job>& job) {
    const std::lock_guard lock(mutex_);
    if (running_ == 0) {
      start(job);
      return;
    }
    job->backlog_entry.place = backlog_.insert(backlog_.end(), job);
    job->backlog_entry.is_queued = true;
    if (job->backlog_entry.is_awaited || running_ < limit_ + extra_)
      try_to_start(job->backlog_entry.place);
    if (backlog_.empty() || is_monitored_) return;
    try {
      std::thread([this] { monitor(); }).detach();
      is_monitored_ = true;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next job tries again.
    }
  }

  /// Somebody waits for the job, which may be added only later.
  void prioritise(Job& job) {
    const std::lock_guard lock(mutex_);
    job.backlog_entry.is_awaited = true;
    if (job.backlog_entry.is_queued) try_to_start(job.backlog_entry.place);
  }

  /// With those that have no job left, but still wait for a driver as they end.
  [[nodiscard]] std::size_t threads() const { return threads_; }

 private:
  /// A thread's first `thread_local`, and so the last to be destroyed.
  struct ThreadCounter {
    explicit ThreadCounter(std::atomic<std::size_t>& count) : threads(count) {}
    ThreadCounter(const ThreadCounter&) = delete;
    ThreadCounter& operator=(const ThreadCounter&) = delete;
    ~ThreadCounter() { --threads; }
    std::atomic<std::size_t>& threads;
  };

  void start(std::shared_ptr<Job> job) {
    std::thread([this, job = std::move(job)]() mutable {
#ifdef __MINGW32__  // It frees the memory of a `thread_local` before the destructor runs.
      const ThreadCounter counter(threads_);
#else
      thread_local const ThreadCounter counter(threads_);
#endif
      for (; job; job = next()) std::exchange(job, nullptr)->run();
    }).detach();
    ++running_;
    ++threads_;
  }

  /// Where the system has no more threads, the job stays for one that is running.
  void try_to_start(typename Backlog::iterator place) {
    try {
      start(*place);
      take(place);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  std::shared_ptr<Job> take(typename Backlog::iterator place) {
    if (place == backlog_.begin()) ++advances_;
    std::shared_ptr<Job> job = std::move(*place);
    backlog_.erase(place);
    job->backlog_entry.is_queued = false;
    return job;
  }

  /// The calling thread's next job, or null if it should end.
  std::shared_ptr<Job> next() {
    const std::lock_guard lock(mutex_);
    if (!backlog_.empty() && running_ <= limit_ + extra_) return take(backlog_.begin());
    --running_;
    return nullptr;
  }

  void monitor() {
    IdleMeter meter;
    std::unique_lock lock(mutex_);
    while (!backlog_.empty()) {
      const std::uint64_t before = advances_;
      lock.unlock();
      std::this_thread::sleep_for(stall_time_);
      lock.lock();
      const unsigned count = meter.was_idle(stall_time_) ? burst_ : 1;
      if (advances_ != before) continue;
      extra_ += count;
      for (unsigned i = 0; i < count && !backlog_.empty(); ++i) try_to_start(backlog_.begin());
    }
    extra_ = 0;
    is_monitored_ = false;
  }

  std::chrono::milliseconds stall_time_;
  unsigned burst_;
  std::size_t limit_ = std::max(std::thread::hardware_concurrency(), 16U);
  std::atomic<std::size_t> threads_ = 0;

  std::mutex mutex_;  // Guards the rest.
  Backlog backlog_;
  std::size_t running_ = 0;
  std::size_t extra_ = 0;  // Beyond the limit, until the backlog is gone.
  std::uint64_t advances_ = 0;
  bool is_monitored_ = false;
};

CLFOLD_END
