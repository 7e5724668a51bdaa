// The thread that feeds one device, and what the threads of a call share.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "clfold/jobs/partial_results.hpp"
#include "clfold/runtime/driver_wait.hpp"
#include "clfold/runtime/pooled.hpp"
#include "clfold/runtime/stop_flag.hpp"
#include "clfold/schedule/pacer.hpp"
#include "clfold/schedule/pending_ranges.hpp"
#include "clfold/schedule/place.hpp"
#include "clfold/schedule/report.hpp"

CLFOLD_BEGIN_WARM

/// One device's place in a call.
struct DeviceSlot {
  Share share;
  Place place = Place::device;
  Part part{};         // What it is computing, until it or another device delivers that.
  double since = 0;    // When it took `part`.
  double speed = 0;    // Elements a second; 0 until it is ready.
  bool loose = false;  // Its thread has let go of the job.
  bool ended = false;
  std::exception_ptr error{};
  StopFlag* flag = nullptr;  // While a launch that watches it is under way.
  double stop_at = 0;        // When `part` should give way to smaller pieces; 0 for never.
  double stopped = 0;        // When the flag was raised, which voids the launch's result.

  void stop() {
    if (flag == nullptr || stopped != 0) return;
    flag->raise();
    stopped = now();
  }
};

/// Lives as long as the last thread of a call. `mutex` guards all that changes.
struct SharedWork {
  explicit SharedWork(const Job& job)
      : pending(job.count), arrays(job.map.arrays), borrows(job.writes_buffers) {
    for (const Array& array : arrays) {
      borrows = borrows || array.seam != nullptr || array.memory != nullptr ||
                (array.host != nullptr && (!array.is_table || !array.owner));
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::vector<DeviceSlot> slots;
  PendingRanges pending;
  std::vector<PartialResults::Tree> delivered;
  std::size_t delivered_bytes = 0;
  std::exception_ptr fault;   // Of the map, and so of all devices.
  std::uint64_t on_host = 0;  // Of the elements that were delivered.
  bool closed = false;

  double origin = now();
  std::vector<Array> arrays;  // Keeps tables for a launch that outlives the call.
  bool borrows;               // Launches touch the caller's memory, so they must not outlive it.
};

class DeviceWorker final : DriverWait {
 public:
  DeviceWorker(SharedWork& shared, DeviceSlot& slot) : shared_(shared), slot_(slot) {}

  /// Computes pieces until the shared closes or the device fails.
  void work(const Job* job) noexcept {
    current = this;
    try {
      const Device& device = slot_.share.device;
      if (slot_.place == Place::device && !is_direct(*job, device))
        wait_for_driver(Wait::build, [&] { (void)device.queue(); });  // Opens the context.
      const Owned<Runner> runner = runner_for(*job, device, slot_.place);
      // A piece that is half written cannot be computed again: it may be its own source.
      weight_ = job->weight;
      may_repeat_ = !job->writes_buffers;
      in_order_ = job->needs_order;
      compute(*runner, Pacer(*job, device));
    } catch (const MapFault&) {
      const std::lock_guard lock(shared_.mutex);
      shared_.fault = std::current_exception();
    } catch (const std::exception& error) {
      give_up(error.what());
    } catch (...) {
      give_up("an exception that is no std::exception");
    }
    const std::lock_guard lock(shared_.mutex);
    slot_.flag = nullptr;
    flag_.reset();
    slot_.ended = true;
    shared_.changed.notify_all();
  }

 private:
  /// Long enough to hide the cost of a launch, short enough not to be noticed at the end.
  static constexpr double shortest_seconds = 0.002;

  bool detach(Wait wait) override {
    if (wait == Wait::launch && shared_.borrows) return false;
    const std::lock_guard lock(shared_.mutex);
    slot_.loose = true;
    if (shared_.closed) shared_.changed.notify_all();
    return true;
  }

  void reattach() override {
    const std::lock_guard lock(shared_.mutex);
    if (shared_.closed) throw Cancelled("the call has returned");
    slot_.loose = false;
  }

  const Memory* stop_flag() override {
    StopFlag& flag = lowered_flag();
    const Memory* memory = flag.memory(slot_.share.device);
    publish(flag);
    return memory;
  }

  void watch_on_host() override { publish(lowered_flag()); }

  StopFlag& lowered_flag() {
    if (!flag_) flag_.emplace(DeviceAccess::state(slot_.share.device).memo, "stop flag");
    (*flag_)->lower();
    return **flag_;
  }

  void publish(StopFlag& flag) {
    const std::lock_guard lock(shared_.mutex);
    slot_.flag = &flag;
    if (shared_.closed) slot_.stop();
  }

  /// Tells the runner what is left, which may make it wait for its program.
  void prepare_piece(std::unique_lock<std::mutex>& lock, Runner& runner, Pacer& pacer) const {
    const std::uint64_t left = shared_.pending.size();
    lock.unlock();
    runner.expect(left);
    pacer.cap(runner.capacity());
    lock.lock();
  }

  bool was_stopped() override {
    const std::lock_guard lock(shared_.mutex);
    return slot_.stopped != 0;
  }

  void compute(Runner& runner, Pacer pacer) {
    std::unique_lock lock(shared_.mutex);
    prepare_piece(lock, runner, pacer);
    slot_.speed = static_cast<double>(pacer.limit()) / Pacer::target_seconds;
    double elements = 0;
    double seconds = 0;
    double patience = 3 * Pacer::target_seconds;
    for (std::uint64_t pieces = 0; take_piece(lock, pacer, runner.capacity(), pieces);
         ++pieces, prepare_piece(lock, runner, pacer)) {
      const Part part = slot_.part;
      slot_.stop_at = may_repeat_ && part.count > pacer.least()
                          ? slot_.since + patience + 6 * runner.fixed_seconds()
                          : 0;
      lock.unlock();
      Partial partial = runner.run(part);
      const double taken = now() - slot_.since;
      lock.lock();
      slot_.flag = nullptr;
      if (slot_.stopped != 0) {
        // A launch that is slow to stop has a slow element, which no smaller piece would avoid.
        patience += 2 * (now() - std::exchange(slot_.stopped, 0));
        pacer.back_off();
        put_back();
        continue;
      }
      pacer.observe(part.count, taken, runner.fixed_seconds());
      // The first launch may have included compiling, so the second forgets it.
      const double memory = pieces < 2 ? 0 : 0.5;
      elements = elements * memory + static_cast<double>(part.count);
      seconds = seconds * memory + std::max(taken, 1e-6);
      slot_.speed = elements / seconds;
      if (runner.is_on_host()) shared_.on_host += slot_.part.count * weight_;
      if (slot_.part.count != 0) deliver(std::move(partial));
    }
  }

  /// Waits for a piece, or returns false once the shared is closed.
  bool take_piece(std::unique_lock<std::mutex>& lock, const Pacer& pacer, std::uint64_t capacity,
                  std::uint64_t pieces) {
    while (!shared_.closed) {
      // Large results must not pile up while the caller's thread writes a checkpoint.
      if (shared_.delivered_bytes < 16U << 20U) {
        slot_.part =
            shared_.pending.size() != 0
                ? shared_.pending.take(piece_size(pacer, pieces), in_order_ || pacer.is_wary())
                : overdue_piece(capacity);
      }
      if (slot_.part.count != 0) {
        slot_.since = now();
        if (pieces == 0) slot_.share.start = slot_.share.end = slot_.since - shared_.origin;
        return true;
      }
      shared_.changed.wait_for(lock, std::chrono::duration<double>(shortest_seconds));
    }
    return false;
  }

  /// Half of this device's fair part of what is left, so that all devices finish together.
  [[nodiscard]] std::uint64_t piece_size(const Pacer& pacer, std::uint64_t pieces) const {
    if (shared_.slots.size() == 1) return pacer.limit();
    // Until it is measured, the speed is a guess that may be far too high.
    if (pieces == 0) return std::max(pacer.limit() / 64, pacer.least());
    double speeds = 0;
    for (const DeviceSlot& slot : shared_.slots) {
      if (!slot.ended) speeds += slot.speed != 0 ? slot.speed : slot_.speed;
    }
    const double seconds = static_cast<double>(shared_.pending.size()) / speeds / 2;
    const double size = std::min(slot_.speed * std::max(seconds, shortest_seconds),
                                 static_cast<double>(pacer.limit()));
    return std::max(static_cast<std::uint64_t>(size), pacer.least());
  }

  /// Another device's piece, if this one could have computed it twice by now.
  [[nodiscard]] Part overdue_piece(std::uint64_t capacity) const {
    if (shared_.borrows) return {};  // The call would have to wait for the first launch anyway.
    for (const DeviceSlot& slot : shared_.slots) {
      const double needed = static_cast<double>(slot.part.count) / slot_.speed;
      if (slot.part.count != 0 && slot.part.count <= capacity &&
          now() - slot.since > 2 * needed + shortest_seconds) {
        return slot.part;
      }
    }
    return {};
  }

  void deliver(Partial partial) {
    const Part part = slot_.part;
    shared_.delivered_bytes += partial.size();
    shared_.delivered.push_back({part, std::move(partial)});
    for (DeviceSlot& slot : shared_.slots) {
      if (slot.part.first == part.first) slot.part = {};
    }
    slot_.share.elements += part.count * weight_;
    slot_.share.end = now() - shared_.origin;
    shared_.changed.notify_all();
  }

  void give_up(const char* reason) {
    const std::lock_guard lock(shared_.mutex);
    slot_.error = std::current_exception();
    slot_.share.status = Share::Status::failed;
    slot_.share.reason = reason;
    put_back();
  }

  /// Returns the piece to the pending, unless another device has it too.
  void put_back() {
    const Part part = std::exchange(slot_.part, {});
    for (const DeviceSlot& slot : shared_.slots) {
      if (slot.part.count != 0 && slot.part.first == part.first) return;
    }
    shared_.pending.add(part);
  }

  SharedWork& shared_;
  DeviceSlot& slot_;
  bool may_repeat_ = false;
  bool in_order_ = false;
  std::uint64_t weight_ = 1;
  std::optional<Pooled<StopFlag>> flag_;
};

CLFOLD_END
