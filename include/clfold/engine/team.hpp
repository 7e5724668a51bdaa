// Shares a job among devices, with a thread for each.
#pragma once

#include <cstdint>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "clfold/engine/binding.hpp"
#include "clfold/engine/text_obstacle.hpp"
#include "clfold/engine/worker.hpp"

namespace clfold::detail {

/// Threads that still waited for a driver when their call returned. Each calling thread joins its
/// own when it ends, which for the main thread is before any driver's static destructors run.
template <class Later = void>
class Stragglers {
 public:
  struct Thread {
    std::thread thread;
    std::shared_ptr<Board<Later>> board;
    const Seat* seat = nullptr;
  };

  Stragglers(const Stragglers&) = delete;
  Stragglers& operator=(const Stragglers&) = delete;

  static void adopt(Thread straggler) {
    if (gone) return straggler.thread.join();
    own().threads_.push_back(std::move(straggler));
  }

  /// Whether one still has the device. Waiting for it keeps short calls from piling up threads.
  static bool occupy(const Device& device) {
    if (gone) return false;
    bool found = false;
    std::erase_if(own().threads_, [&](Thread& straggler) {
      std::unique_lock lock(straggler.board->mutex);
      const bool ended = straggler.seat->ended;
      lock.unlock();
      if (ended) straggler.thread.join();
      found = found || (!ended && straggler.seat->share.device == device);
      return ended;
    });
    return found;
  }

 private:
  Stragglers() = default;
  ~Stragglers() {
    gone = true;
    for (Thread& straggler : threads_) {
      is_forked_child ? straggler.thread.detach() : straggler.thread.join();
    }
  }

  static Stragglers& own() {
    static thread_local Stragglers stragglers;
    return stragglers;
  }

  static inline thread_local bool gone = false;  // For calls from static destructors.
  std::vector<Thread> threads_;
};

/// Why the device's arithmetic might change the job's bits, or null.
template <class Later = void>
const char* arithmetic_obstacle(const Job& job, const Device& device) {
  const Graph* merge = job.method().merge;
  for (const Graph* graph : {&job.map, merge != nullptr ? merge : &job.map}) {
    for (const Type type : {graph->uses_double ? Type::f64 : Type::mask,
                            graph->uses_float ? Type::f32 : Type::mask}) {
      if (const char* obstacle = promise_obstacle(device, type)) return obstacle;
    }
  }
  return text_obstacle<Later>(job.map, device);
}

/// Whether devices must keep the promise. One that works alone need not, but its report and
/// checkpoint say so.
enum class Vetting : std::uint8_t { none, flag, promise };

template <class Later = void>
class Team {
 public:
  Team(const std::vector<Device>& devices, const Job& job, Vetting vetting)
      : job_(job), board_(std::make_shared<Board<Later>>(job)), threads_(devices.size()) {
    require_own_process();
    for (const Device& device : devices) {
      Seat seat{.share = {device}};
      const char* obstacle = buffer_obstacle(job, device);
      if (obstacle == nullptr && vetting == Vetting::promise) {
        obstacle = arithmetic_obstacle<Later>(job, device);
        if (obstacle != nullptr && !DeviceAccess::is_unnamed(device)) {
          fail<DeviceError>({"\"", device.name(), "\" cannot share this job: ", obstacle});
        }
      }
      if (obstacle != nullptr) {
        seat.share.status = Share::Status::left_out;
        seat.share.reason = obstacle;
        seat.ended = true;
      }
      if (obstacle == nullptr && vetting == Vetting::flag) {
        const char* fault = arithmetic_obstacle(job, device);
        keeps_promise_ = fault == nullptr;
        if (!keeps_promise_) seat.share.reason = cat({"it does not keep the promise: ", fault});
      }
      board_->seats.push_back(std::move(seat));
    }
  }

  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// Waits for every thread that holds the job, and for no other.
  ~Team() {
    std::unique_lock lock(board_->mutex);
    board_->closed = true;
    for (Seat& seat : board_->seats) seat.stop();
    board_->changed.notify_all();
    for (std::size_t i = 0; i < threads_.size(); ++i) {
      if (!threads_[i].joinable()) continue;
      const Seat& seat = board_->seats[i];
      board_->changed.wait(lock, [&] { return seat.ended || seat.loose; });
      const bool ended = seat.ended;
      lock.unlock();
      if (ended) {
        threads_[i].join();
      } else {
        Stragglers<Later>::adopt({std::move(threads_[i]), board_, &seat});
      }
      lock.lock();
    }
  }

  /// Adds to `done` what it lacks of `range`. Calls `look()` after each piece and at least every
  /// 50 ms. After an exception the team is spent.
  template <class Look>
  void compute(Forest& done, Part range, const Look& look) {
    look();
    std::unique_lock lock(board_->mutex);
    for (Part gap = done.first_gap(range); gap.count != 0;
         gap = done.first_gap({gap.end(), range.end() - gap.end()})) {
      board_->backlog.add(gap);
    }
    board_->changed.notify_all();
    while (done.first_gap(range).count != 0) {
      const std::chrono::milliseconds patience(start_threads() ? 50 : 1);
      board_->changed.wait_for(lock, patience,
                               [&] { return !board_->delivered.empty() || all_ended(); });
      if (board_->delivered.empty() && all_ended()) fail_all();
      for (Seat& seat : board_->seats) {
        if (seat.stop_at != 0 && now() > seat.stop_at) seat.stop();
      }
      std::vector<Forest::Tree> trees = std::exchange(board_->delivered, {});
      board_->delivered_bytes = 0;
      lock.unlock();
      for (Forest::Tree& tree : trees) done.add(tree.part, std::move(tree.partial));
      look();
      lock.lock();
    }
  }

  [[nodiscard]] bool keeps_promise() const { return keeps_promise_; }

  /// What was computed so far does not count in the report.
  void forget_shares() {
    const std::lock_guard lock(board_->mutex);
    for (Seat& seat : board_->seats) seat.share.elements = 0;
  }

  [[nodiscard]] std::vector<Share> shares() const {
    const std::lock_guard lock(board_->mutex);
    std::vector<Share> shares;
    for (const Seat& seat : board_->seats) shares.push_back(seat.share);
    return shares;
  }

 private:
  /// Returns whether all have been started.
  bool start_threads() {
    bool all = true;
    for (std::size_t i = 0; i < threads_.size(); ++i) {
      Seat& seat = board_->seats[i];
      if (seat.ended || threads_[i].joinable()) continue;
      if (Stragglers<Later>::occupy(seat.share.device)) {
        all = false;
      } else {
        threads_[i] = std::thread(
            [board = board_, &seat, job = &job_] { Worker<Later>(*board, seat).work(job); });
      }
    }
    return all;
  }

  [[nodiscard]] bool all_ended() const {
    for (const Seat& seat : board_->seats) {
      if (!seat.ended) return false;
    }
    return true;
  }

  /// An error that is not a device's own, such as a `BuildError`, is thrown as it is.
  [[noreturn]] void fail_all() const {
    std::string reasons;
    bool readable = false;
    int code = 0;
    for (const Seat& seat : board_->seats) {
      try {
        if (seat.error) std::rethrow_exception(seat.error);
      } catch (const DeviceError& error) {
        if (board_->seats.size() == 1) throw;
        code = error.code();
      }
      readable = readable || buffer_obstacle(job_, seat.share.device) == nullptr;
      append(reasons, {"\n  ", seat.share.device.name(), ": ", seat.share.reason});
    }
    if (!readable) {
      fail<InvalidArgument>(
          {"no device can read the call's buffers; give the reducer their device:", reasons});
    }
    throw DeviceError(cat({"no device can finish the job:", reasons}), code);
  }

  const Job& job_;
  std::shared_ptr<Board<Later>> board_;
  std::vector<std::thread> threads_;
  bool keeps_promise_ = true;
};

}  // namespace clfold::detail
