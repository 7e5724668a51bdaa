// The threads that compute on the host's cores: they call kernels, and run the interpreter.
//
// The caller works too. It offers a share to as many helpers as the work is worth, and takes back
// the shares of those that have not started. So a helper that sleeps, or whose core is busy with
// another process, costs it nothing.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "clfold/core/clock.hpp"
#include "clfold/core/cores.hpp"
#include "clfold/core/function_ref.hpp"
#include "clfold/core/host.hpp"
#include "clfold/core/threads.hpp"

namespace clfold::detail {

/// How some work is spread over the team.
struct TeamPlan {
  unsigned members = 1;         // At most, with the caller.
  double seconds = 0;           // That one thread would need, as estimated.
  std::size_t stack_bytes = 0;  // That a piece may need beyond an ordinary function's.
  bool is_uneven = false;       // The estimate may be far too low, and pieces may differ.

  /// Whether it is over too soon for members to take each other's pieces.
  [[nodiscard]] bool is_brief() const { return !is_uneven && seconds < members * 20e-6; }

  /// Whether a member's part of the data may stay in its core's cache from call to call.
  [[nodiscard]] bool is_cached() const { return !is_uneven && seconds < members * 200e-6; }
};

/// Computes a piece. No two calls at one time have the same `member`, which is below
/// `TeamPlan::members`.
using PieceWork = FunctionRef<void(std::size_t piece, unsigned member)>;

/// One run of the team. Member `m` starts with the `m`th part of the pieces, so that a core meets
/// the same data in call after call.
class alignas(64) TeamTask {
 public:
  TeamTask(const PieceWork& work, std::size_t pieces, unsigned members, const TeamPlan& plan)
      : work_(work),
        pieces_(pieces),
        members_(members),
        is_cached_(plan.is_cached()),
        taken_(plan.is_brief() ? 0 : members) {}

  /// Computes what is left of a `share`.
  void work(unsigned share, unsigned member) noexcept {
    const std::size_t first = first_of(share);
    const std::size_t count = first_of(share + 1) - first;
    if (taken_.empty()) {
      for (std::size_t next = 0; next < count; ++next) compute(first + next, member);
      return;
    }
    std::atomic<std::size_t>& taken = taken_[share].count;
    while (taken < count) {
      if (const std::size_t next = taken++; next < count) compute(first + next, member);
    }
  }

  /// Takes pieces of the others' shares, unless the work is brief.
  void help(unsigned member) noexcept {
    for (unsigned turn = 1; turn < taken_.size(); ++turn) {
      const unsigned share = (member + turn) % members_;
      // Data in another core's cache is slow to fetch, so a member that is on time keeps its own.
      if (!is_cached_ || 2 * taken_[share].count < first_of(share + 1) - first_of(share))
        work(share, member);
    }
  }

  /// Throws what the first piece that failed has thrown.
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct alignas(64) Counter {
    std::atomic<std::size_t> count = 0;
  };

  [[nodiscard]] std::size_t first_of(unsigned share) const { return pieces_ * share / members_; }

  void compute(std::size_t piece, unsigned member) noexcept try {
    if (piece < failed_.load(std::memory_order_relaxed)) work_(piece, member);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (piece > failed_) return;
    failed_ = piece;
    error_ = std::current_exception();
  }

  PieceWork work_;
  std::size_t pieces_;
  unsigned members_;
  bool is_cached_;
  std::atomic<std::size_t> failed_ = ~std::size_t{0};
  std::vector<Counter> taken_;  // Of each share.
  std::mutex mutex_;
  std::exception_ptr error_;
};

/// A thread of the team. It polls for a while after each task, and then sleeps. It lives as long as
/// the process.
class alignas(128) TeamHelper {
 public:
  /// Null if the system has no thread to spare.
  static TeamHelper* start() {
    auto* helper = new TeamHelper;
    if (start_thread(serve, helper)) return helper;
    delete helper;
    return nullptr;
  }

  /// Comes before `is_asleep`, with a fence between them.
  void offer(TeamTask& task, unsigned member) {
    task_ = &task;
    member_ = member;
    state_.store(offered, std::memory_order_release);
  }

  [[nodiscard]] bool is_asleep() const { return is_asleep_; }

  void wake() {
    {
      const std::lock_guard lock(mutex_);
      is_asleep_ = false;
    }
    woken_.notify_one();
  }

  /// Takes the offer back, unless the helper has started on it.
  bool withdraw() { return leave_offered(idle); }

  void wait_until_idle() const {
    const auto is_idle = [this] { return state_.load(std::memory_order_acquire) == idle; };
    if (poll(is_idle)) return;
    while (!is_idle()) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }

  /// For so long a thread waits without sleeping. That covers the gaps in a loop of calls.
  static constexpr double polling_seconds = 1e-3;

 private:
  enum State : std::uint8_t { idle, offered, working };

  /// Whether the condition came to hold.
  template <class Condition>
  static bool poll(const Condition& holds) {
    constexpr int looks_between_clocks = 64;
    constexpr double selfish_seconds = 50e-6;  // After that, other threads may have the core.
    for (double start = 0;;) {
      for (int look = 0; look < looks_between_clocks; ++look) {
        if (holds()) return true;
        pause_processor();
      }
      const double time = now();
      if (start == 0) start = time;
      if (time - start > polling_seconds) return false;
      if (time - start > selfish_seconds) std::this_thread::yield();
    }
  }

  bool leave_offered(State next) {
    State expected = offered;
    return state_.load(std::memory_order_relaxed) == offered &&
           state_.compare_exchange_strong(expected, next);
  }

  static void* serve(void* own) {
    TeamHelper& helper = *static_cast<TeamHelper*>(own);
    take_affinity_of_process();
    const DefaultArithmetic arithmetic;
    for (;;) {
      if (poll([&] { return helper.leave_offered(working); })) {
        helper.task_->work(helper.member_, helper.member_);
        helper.task_->help(helper.member_);
        helper.state_.store(idle, std::memory_order_release);
        continue;
      }
      std::unique_lock lock(helper.mutex_);
      helper.is_asleep_ = true;
      // It polls again even if the offer is gone by the time it wakes, since another may follow.
      if (helper.state_ != offered) helper.woken_.wait(lock, [&] { return !helper.is_asleep_; });
      helper.is_asleep_ = false;
    }
  }

  std::atomic<State> state_ = idle;
  std::atomic<bool> is_asleep_ = false;
  unsigned member_ = 0;
  TeamTask* task_ = nullptr;
  std::mutex mutex_;
  std::condition_variable woken_;
};

class Team {
 public:
  /// The process's own. Never destroyed, since static destructors may make calls too.
  static Team& shared() {
    static Team* team = [] {
      Team* made = new Team(usable_cores());
#ifndef _WIN32
      // A child has none of the threads.
      pthread_atfork(nullptr, nullptr, [] { new (&shared()) Team(shared().size_); });
#endif
      return made;
    }();
    return *team;
  }

  /// With the caller.
  [[nodiscard]] unsigned size() const { return size_; }

  /// For work of so many `seconds`, on at `most` so many threads.
  [[nodiscard]] TeamPlan plan(double seconds, unsigned most = most_threads) const {
    constexpr double least_share = 2e-6;  // Handing one out and taking it back costs as much.
    const unsigned all = std::min(size_, most);
    const auto worthwhile = static_cast<unsigned>(std::min<double>(seconds / least_share, all));
    if (seconds < 4 * least_share) return {1, seconds};
    // With few different counts, calls on the same data mostly give a core the same part of it.
    return {2 * worthwhile >= all ? all : std::bit_floor(worthwhile), seconds};
  }

  /// Computes all pieces with the default rounding and with denormals, as a device does. If some
  /// throw, so does this, with what the first of them threw.
  void run(std::size_t pieces, const TeamPlan& plan, const PieceWork& work) {
    constexpr std::size_t spare_stack = 64U << 10U;  // For the calls on the way, and for signals.
    const DefaultArithmetic arithmetic;
    const bool takes_part = plan.stack_bytes == 0 || plan.stack_bytes + spare_stack <= stack_room();
    const auto members = static_cast<unsigned>(std::min<std::size_t>(plan.members, pieces));
    if (members > 1 || (members == 1 && !takes_part)) {
      run_together(pieces, members, takes_part, plan, work);
      return;
    }
    for (std::size_t piece = 0; piece < pieces; ++piece) work(piece, 0);
  }

  /// While one lives, the team leaves a core to its thread.
  class CoreInUse {
   public:
    CoreInUse() { ++team_.others_; }
    CoreInUse(const CoreInUse&) = delete;
    CoreInUse& operator=(const CoreInUse&) = delete;
    ~CoreInUse() { --team_.others_; }

   private:
    Team& team_ = shared();
  };

 private:
  /// The helpers that one caller has to itself.
  class Crew {
   public:
    /// Up to `wanted`. Callers at one time share the cores evenly.
    Crew(Team& team, unsigned wanted, bool must_have_one) : team_(team) {
      helpers.reserve(wanted);
      const std::lock_guard lock(team.mutex_);
      const unsigned cores = team.size_ - std::min(team.others_.load(), team.size_);
      const unsigned fair = std::max(cores / (team.callers_ + 1), 1U) - (must_have_one ? 0 : 1);
      for (std::size_t seat = 0; helpers.size() < std::min(wanted, fair); ++seat) {
        if (seat == team.seats_.size() && !team.add_seat(must_have_one && helpers.empty())) break;
        Seat& found = team.seats_[seat];
        if (found.crew != nullptr) continue;
        found.crew = this;
        helpers.push_back(found.helper);
      }
      ++team.callers_;
    }
    Crew(const Crew&) = delete;
    Crew& operator=(const Crew&) = delete;
    ~Crew() {
      const std::lock_guard lock(team_.mutex_);
      --team_.callers_;
      for (Seat& seat : team_.seats_) {
        if (seat.crew == this) seat.crew = nullptr;
      }
    }

    std::vector<TeamHelper*> helpers;

   private:
    Team& team_;
  };

  struct Seat {
    TeamHelper* helper;
    const Crew* crew;
  };

  explicit Team(unsigned size) : size_(size) {}

  /// A caller whose stack is too small `needs` a helper, even if all others are at work.
  bool add_seat(bool needs) {
    TeamHelper* helper = needs || seats_.size() + 1 < size_ ? TeamHelper::start() : nullptr;
    if (helper != nullptr) seats_.push_back({helper, nullptr});
    return helper != nullptr;
  }

  void run_together(std::size_t pieces, unsigned members, bool takes_part, const TeamPlan& plan,
                    const PieceWork& work) {
    const unsigned first = takes_part ? 1 : 0;  // The member that the first helper is.
    const Crew crew(*this, members - first, !takes_part);
    const auto count = static_cast<unsigned>(crew.helpers.size());
    if (first + count == 0) {
      fail<DeviceError>(
          {"this thread's stack is too small for the map, and no other thread can ", "be started"});
    }
    TeamTask task(work, pieces, first + count, plan);
    for (unsigned i = 0; i < count; ++i) crew.helpers[i]->offer(task, first + i);
    full_fence();
    const double start = wake(crew, takes_part ? plan.seconds : 1);
    if (takes_part) {
      task.work(0, 0);
      if (start != 0) wake(crew, (now() - start) * count, false);  // The estimate may be wrong.
      task.help(0);
    }
    // Sleepers are woken from the front, so those at the back are the least likely to come.
    for (unsigned i = count; takes_part && i-- > 0;) {
      if (crew.helpers[i]->withdraw()) task.work(first + i, 0);
    }
    for (const TeamHelper* helper : crew.helpers) helper->wait_until_idle();
    task.rethrow();
  }

  /// Waking a thread costs the caller microseconds. So brief work wakes few, and only if it follows
  /// other work so soon that they will still be awake for the next. Returns the time if some are
  /// left asleep, and otherwise 0.
  double wake(const Crew& crew, double seconds, bool is_new = true) {
    constexpr double seconds_for_each = 30e-6;
    double allowed = seconds / seconds_for_each;
    double time = 0;
    for (TeamHelper* helper : crew.helpers) {
      if (!helper->is_asleep()) continue;
      if (time == 0 && is_new) {
        time = now();
        if (time - found_asleep_.exchange(time) < TeamHelper::polling_seconds) allowed += 2;
      }
      if (allowed < 1) return time;
      allowed -= 1;
      helper->wake();
    }
    return 0;
  }

  unsigned size_;
  std::atomic<unsigned> others_ = 0;
  std::atomic<double> found_asleep_ = 0;  // When a caller last found a helper so.
  std::mutex mutex_;                      // For the rest.
  unsigned callers_ = 0;
  std::vector<Seat> seats_;
};

}  // namespace clfold::detail
