// Shares a job among devices, with a thread for each.
#pragma once

#include <cstdint>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "clfold/core/threads.hpp"
#include "clfold/inputs/binding.hpp"
#include "clfold/inputs/opencl/reproducibility.hpp"
#include "clfold/schedule/device_worker.hpp"

CLFOLD_BEGIN_WARM

/// Threads that still waited for a driver when their call returned. Each calling thread joins its
/// own when it ends, which for the main thread is before any driver's static destructors run.
class LateThreads {
 public:
  struct Thread {
    std::thread thread;
    std::shared_ptr<SharedWork> shared;
    const DeviceSlot* slot = nullptr;
  };

  LateThreads(const LateThreads&) = delete;
  LateThreads& operator=(const LateThreads&) = delete;

  static void adopt(Thread late) {
    if (gone) {
      late.thread.join();
    } else {
      own().threads_.push_back(std::move(late));
    }
  }

  /// Whether one still has the device. Waiting for it keeps short calls from piling up threads.
  static bool occupy(const Device& device) {
    if (gone) return false;
    bool found = false;
    std::erase_if(own().threads_, [&](Thread& late) {
      std::unique_lock lock(late.shared->mutex);
      const bool ended = late.slot->ended;
      lock.unlock();
      if (ended) late.thread.join();
      found = found || (!ended && late.slot->share.device == device);
      return ended;
    });
    return found;
  }

 private:
  LateThreads() = default;
  ~LateThreads() {
    gone = true;
    for (Thread& late : threads_) {
      is_forked_child ? late.thread.detach() : late.thread.join();
    }
  }

  static LateThreads& own() {
#ifdef __MINGW32__  // It frees the memory of a `thread_local` before the destructor runs.
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      if (pthread_key_create(&made, [](void* late) { delete static_cast<LateThreads*>(late); }) !=
          0)
        fail<Error>({"the system has no thread-local storage to spare"});
      return made;
    }();
    if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new LateThreads);
    return *static_cast<LateThreads*>(pthread_getspecific(key));
#else
    static thread_local LateThreads late;
    return late;
#endif
  }

  static inline thread_local bool gone = false;  // For calls from static destructors.
  std::vector<Thread> threads_;
};

/// Why the device's arithmetic might change the job's bits, or null.
inline const char* arithmetic_obstacle(const Job& job, const Device& device) {
  for (const Type type : real_types_of(job)) {
    if (type == Type::f32 && !job.map.uses_float && !job.merge.uses_float) continue;
    if (const char* obstacle = why_not_reproducible(device, type)) return obstacle;
  }
  if (const char* obstacle = why_not_reproducible(device, Type::mask)) return obstacle;
  return why_text_not_reproducible(job.map, device);
}

/// Whether devices must keep the promise. One that works alone need not, but its report and
/// checkpoint say so.
enum class PromiseCheck : std::uint8_t { none, flag, promise };

class DeviceScheduler {
 public:
  DeviceScheduler(const std::vector<Device>& devices, const Job& job, PromiseCheck check,
                  Placing placing)
      : job_(job), shared_(std::make_shared<SharedWork>(job)), threads_(devices.size()) {
    require_own_process();
    for (const Device& device : devices) {
      DeviceSlot slot{.share = {device}};
      const char* obstacle = buffer_obstacle(job.map, device);
      // Among several devices, the host leaves to the others what needs a driver.
      if (device.is_host() && devices.size() > 1 && needs_driver(job) != nullptr)
        obstacle = "the map needs an OpenCL driver";
      if (obstacle == nullptr) slot.place = place_on(device, job, placing);
      // The host stands in for such a device for good, unless it passes its self-test.
      const bool is_vouched_for =
          slot.place == Place::host ||
          (slot.place == Place::automatic && DeviceAccess::state(device).uses_host_memory);
      if (obstacle == nullptr && check == PromiseCheck::promise && !is_vouched_for) {
        obstacle = arithmetic_obstacle(job, device);
        if (obstacle != nullptr && !DeviceAccess::is_unnamed(device)) {
          fail<DeviceError>({"\"", device.name(), "\" cannot share this job: ", obstacle});
        }
      }
      if (obstacle != nullptr) {
        slot.share.status = Share::Status::left_out;
        slot.share.reason = obstacle;
        slot.ended = true;
      }
      if (obstacle == nullptr && check == PromiseCheck::flag && !is_vouched_for) {
        const char* fault = arithmetic_obstacle(job, device);
        keeps_promise_ = fault == nullptr;
        if (!keeps_promise_) slot.share.reason = cat({"it does not keep the promise: ", fault});
      }
      shared_->slots.push_back(std::move(slot));
    }
  }

  DeviceScheduler(const DeviceScheduler&) = delete;
  DeviceScheduler& operator=(const DeviceScheduler&) = delete;

  /// Waits for every thread that holds the job, and for no other.
  ~DeviceScheduler() {
    std::unique_lock lock(shared_->mutex);
    shared_->closed = true;
    for (DeviceSlot& slot : shared_->slots) slot.stop();
    shared_->changed.notify_all();
    for (std::size_t i = 0; i < threads_.size(); ++i) {
      if (!threads_[i].joinable()) continue;
      const DeviceSlot& slot = shared_->slots[i];
      shared_->changed.wait(lock, [&] { return slot.ended || slot.loose; });
      const bool ended = slot.ended;
      lock.unlock();
      if (ended) {
        threads_[i].join();
      } else {
        LateThreads::adopt({std::move(threads_[i]), shared_, &slot});
      }
      lock.lock();
    }
  }

  /// Adds to `done` what it lacks of `range`. Calls `look()` after each piece and at least every
  /// 50 ms. After an exception the team is spent.
  template <class Look>
  void compute(PartialResults& done, Part range, const Look& look) {
    look();
    std::unique_lock lock(shared_->mutex);
    for (Part gap = done.first_gap(range); gap.count != 0;
         gap = done.first_gap({gap.end(), range.end() - gap.end()})) {
      shared_->pending.add(gap);
    }
    shared_->changed.notify_all();
    while (done.first_gap(range).count != 0) {
      const std::chrono::milliseconds patience(start_threads() ? 50 : 1);
      shared_->changed.wait_for(lock, patience, [&] {
        return !shared_->delivered.empty() || shared_->fault || all_ended();
      });
      if (shared_->fault) std::rethrow_exception(shared_->fault);
      if (shared_->delivered.empty() && all_ended()) fail_all();
      for (DeviceSlot& slot : shared_->slots) {
        if (slot.stop_at != 0 && now() > slot.stop_at) slot.stop();
      }
      std::vector<PartialResults::Tree> trees = std::exchange(shared_->delivered, {});
      shared_->delivered_bytes = 0;
      lock.unlock();
      for (PartialResults::Tree& tree : trees) done.add(tree.part, std::move(tree.partial));
      look();
      lock.lock();
    }
  }

  [[nodiscard]] bool keeps_promise() const { return keeps_promise_; }

  /// What was computed so far does not count in the report.
  void forget_shares() {
    const std::lock_guard lock(shared_->mutex);
    for (DeviceSlot& slot : shared_->slots) slot.share.elements = 0;
    shared_->on_host = 0;
  }

  [[nodiscard]] std::uint64_t on_host() const {
    const std::lock_guard lock(shared_->mutex);
    return shared_->on_host;
  }

  [[nodiscard]] std::vector<Share> shares() const {
    const std::lock_guard lock(shared_->mutex);
    std::vector<Share> shares;
    for (const DeviceSlot& slot : shared_->slots) shares.push_back(slot.share);
    return shares;
  }

 private:
  static void work(const std::shared_ptr<SharedWork>& shared, DeviceSlot* slot, const Job* job) {
    DeviceWorker(*shared, *slot).work(job);
  }

  /// Returns whether all have been started.
  bool start_threads() {
    bool all = true;
    for (std::size_t i = 0; i < threads_.size(); ++i) {
      DeviceSlot& slot = shared_->slots[i];
      if (slot.ended || threads_[i].joinable()) continue;
      if (LateThreads::occupy(slot.share.device)) {
        all = false;
      } else {
        threads_[i] = std::thread(work, shared_, &slot, &job_);
      }
    }
    return all;
  }

  [[nodiscard]] bool all_ended() const {
    for (const DeviceSlot& slot : shared_->slots) {
      if (!slot.ended) return false;
    }
    return true;
  }

  /// An error that is not a device's own, such as a `BuildError`, is thrown as it is.
  [[noreturn]] void fail_all() const {
    std::string reasons;
    bool readable = false;
    int code = 0;
    for (const DeviceSlot& slot : shared_->slots) {
      try {
        if (slot.error) std::rethrow_exception(slot.error);
      } catch (const DeviceError& error) {
        if (shared_->slots.size() == 1) throw;
        code = error.code();
      }
      readable = readable || buffer_obstacle(job_.map, slot.share.device) == nullptr;
      append(reasons, {"\n  ", slot.share.device.name(), ": ", slot.share.reason});
    }
    if (!readable) {
      fail<InvalidArgument>(
          {"no device can read the call's buffers; give the reducer their device:", reasons});
    }
    throw DeviceError(cat({"no device can finish the job:", reasons}), code);
  }

  const Job& job_;
  std::shared_ptr<SharedWork> shared_;
  std::vector<std::thread> threads_;
  bool keeps_promise_ = true;
};

CLFOLD_END
