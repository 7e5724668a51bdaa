// Lets commands end before the program's static objects are destroyed.
//
// A driver's compiler makes static objects as it works, so they are destroyed before a static
// `Queue` that was there first. By the time that queue waits for a build, the build has crashed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "clfold/queue/task.hpp"
#include "clfold/runtime/builder.hpp"

CLFOLD_BEGIN_WARM

/// Work that will end without the user's help.
struct Unfinished {
  std::size_t count = 0;
  bool may_build = false;
};

/// A queue, as the end of the program sees it.
class AwaitedAtExit {
 public:
  AwaitedAtExit(const AwaitedAtExit&) = delete;
  AwaitedAtExit& operator=(const AwaitedAtExit&) = delete;

  /// Gives up on work that stands still, since a static destructor may be what ends it.
  static void wait_for_all() {
    if (is_forked_child) return;  // It has none of the threads.
    constexpr std::int64_t second = 1'000'000'000;
    constexpr std::int64_t longest_build = 60 * second;
    IdleMeter meter;
    std::int64_t moved = host_nanoseconds();
    std::int64_t metered = moved;
    for (Unfinished work = unfinished(); work.count != 0;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      const std::int64_t now = host_nanoseconds();
      const Unfinished before = std::exchange(work, unfinished());
      if (before.count != work.count) moved = now;
      if (now - metered < second) continue;
      const bool was_idle = meter.was_idle(std::chrono::seconds(1));
      metered = now;
      if (now - moved >= (was_idle && !work.may_build ? second : longest_build)) return;
    }
  }

 protected:
  AwaitedAtExit() = default;
  ~AwaitedAtExit() = default;

  void register_queue() {
    const std::lock_guard lock(registry().mutex);
    place_ = registry().queues.insert(registry().queues.end(), this);
  }

  void unregister_queue() {
    const std::lock_guard lock(registry().mutex);
    registry().queues.erase(place_);
  }

  virtual void add_unfinished(Unfinished& work) = 0;

 private:
  struct Registry {
    std::mutex mutex;
    std::list<AwaitedAtExit*> queues;
  };

  /// Never destroyed, since static queues unregister from it.
  static Registry& registry() {
    static auto* const all = new Registry;
    return *all;
  }

  static Unfinished unfinished() {
    const std::size_t reducing = pool_for(TaskRole::reduction).threads();
    Unfinished work{reducing + pool_for(TaskRole::function).threads(), reducing != 0};
    const std::lock_guard lock(registry().mutex);
    for (AwaitedAtExit* queue : registry().queues) queue->add_unfinished(work);
    return work;
  }

  std::list<AwaitedAtExit*>::iterator place_;
};

/// Initialised on the main thread, whichever thread comes to use a queue. It comes after the
/// builder's, so that queued work can still have its programs built.
inline const bool awaits_queues_at_exit = call_at_thread_exit<AwaitedAtExit::wait_for_all>();

CLFOLD_END
