// Builds programs in the background, while the host does their work.
#pragma once

#include <algorithm>
#include <chrono>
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
    if (!builder.is_guarded_) builder.is_guarded_ = start_thread(guard, &builder);
    return true;
  }

  static void wait_until_idle() {
    Builder& builder = shared();
    std::unique_lock lock(builder.mutex_);
    builder.ended_.wait(lock, [&] { return builder.is_idle(); });
  }

  /// Drops the orders that wait, and lets those under way end. A driver's compiler makes static
  /// objects as it works, and would crash if they were destroyed.
  static void close() {
    if (is_forked_child) return;  // It has none of the threads.
    Builder& builder = shared();
    std::unique_lock lock(builder.mutex_);
    builder.is_closed_ = true;
    builder.ended_.wait(lock, [&] { return builder.is_idle(); });
  }

 private:
  /// Never destroyed, since static destructors may make calls too.
  static Builder& shared() {
    static auto* const builder = new Builder;
    return *builder;
  }

  [[nodiscard]] bool is_idle() const { return threads_ == 0 && !is_guarded_; }

  /// `exit` on another thread than the first skips `closes_builder_at_exit`, and calls its handlers
  /// from the last to the first. So `close` is registered again and again, to stay ahead of the
  /// compiler's destructors. After the first few builds there are no new ones.
  static void* guard(void* own) {
    constexpr std::chrono::microseconds pause(200);
    constexpr unsigned most_renewals = 30'000;  // Each takes 32 bytes.
    Builder& builder = *static_cast<Builder*>(own);
    std::unique_lock lock(builder.mutex_);
    for (bool goes_on = true; goes_on && !builder.is_closed_;) {
      goes_on = builder.threads_ != 0 && builder.renewals_ < most_renewals;
      builder.renewals_ += goes_on ? 1 : 0;
      std::atexit(close);
      if (goes_on) builder.ended_.wait_for(lock, pause);
    }
    builder.is_guarded_ = false;
    builder.ended_.notify_all();
    return nullptr;
  }

  static void* serve(void* own) {
    Builder& builder = *static_cast<Builder*>(own);
    take_affinity_of_process();
    const DefaultArithmetic arithmetic;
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
  unsigned renewals_ = 0;
  bool is_guarded_ = false;
  bool is_closed_ = false;
};

/// Initialised on the main thread, whichever thread comes to order a build.
inline const bool closes_builder_at_exit = call_at_thread_exit<Builder::close>();

CLFOLD_END
