// Builds programs in the background, while the host does their work.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <functional>
#include <list>
#include <mutex>
#include <utility>

#include "clfold/core/team.hpp"
#include "clfold/runtime/fork.hpp"

CLFOLD_BEGIN_WARM

class Builder {
 public:
  /// Must not throw. If it `is_dropped`, it only tells those who wait for it.
  using Order = std::function<void(bool is_dropped)>;

  /// Returns false if the order will not be carried out, since the process is ending or has no
  /// thread to spare.
  static bool submit(Order order) {
    Builder& builder = shared();
    const std::lock_guard lock(builder.mutex_);
    if (builder.is_closed_) return false;
    // Drivers that can compile several programs at once gain little from more threads than this.
    const unsigned most = std::clamp(Team::shared().size() / 2, 1U, 4U);
    if (builder.threads_ < most && start_thread(serve, &builder)) ++builder.threads_;
    if (builder.threads_ == 0) return false;
    builder.orders_.push_back(std::move(order));
    // `exit` on another thread than the first destroys no `ClosingHook`.
    if (builder.threads_ == 1 && builder.orders_.size() == 1) std::atexit(close);
    return true;
  }

  static void wait_until_idle() {
    Builder& builder = shared();
    std::unique_lock lock(builder.mutex_);
    builder.ended_.wait(lock, [&] { return builder.threads_ == 0; });
  }

  /// Drops the orders that wait, and lets those under way end. A driver's compiler makes static
  /// objects as it works, and would crash if they were destroyed.
  static void close() {
    if (is_forked_child) return;  // It has none of the threads.
    Builder& builder = shared();
    std::unique_lock lock(builder.mutex_);
    builder.is_closed_ = true;
    builder.ended_.wait(lock, [&] { return builder.threads_ == 0; });
  }

 private:
  /// Never destroyed, since static destructors may make calls too.
  static Builder& shared() {
    static auto* const builder = new Builder;
    return *builder;
  }

  static void* serve(void* own) {
    Builder& builder = *static_cast<Builder*>(own);
    take_affinity_of_process();
    const Team::CoreInUse core;
    std::unique_lock lock(builder.mutex_);
    while (!builder.orders_.empty()) {
      Order order = std::move(builder.orders_.front());
      builder.orders_.pop_front();
      const bool is_dropped = builder.is_closed_;
      lock.unlock();
      std::exchange(order, nullptr)(is_dropped);
      lock.lock();
    }
    --builder.threads_;
    builder.ended_.notify_all();
    return nullptr;
  }

  std::mutex mutex_;
  std::condition_variable ended_;
  std::list<Order> orders_;
  unsigned threads_ = 0;
  bool is_closed_ = false;
};

/// `exit` destroys its thread's own objects before any static one.
struct ClosingHook {
  ClosingHook() = default;
  ClosingHook(const ClosingHook&) = delete;
  ClosingHook& operator=(const ClosingHook&) = delete;
  ~ClosingHook() { Builder::close(); }
};

/// Initialised on the main thread, whichever thread comes to order a build.
inline const bool has_closing_hook = []() noexcept {
  thread_local const ClosingHook hook;
  return true;
}();

CLFOLD_END
