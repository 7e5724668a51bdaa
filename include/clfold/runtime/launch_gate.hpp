// Keeps launches of one kernel apart where a driver that `confuses_variants` would abort.
//
// Such a driver loads a variant of a kernel for each size of group, for offsets, and for each grid
// that is wider than all before. All contexts share them. When a launch ends, it gives back the
// variant that was used last, which need not be its own. So launches may overlap only if they are
// sure to get the same one.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "clfold/runtime/api.hpp"
#include "clfold/runtime/driver_wait.hpp"

CLFOLD_BEGIN_WARM

/// What decides the variant that a launch gets.
struct Variant {
  using Sizes = std::array<std::size_t, 3>;

  Variant() = default;
  /// A `group` of zeros is left to the driver, which goes by the `items`.
  Variant(const Sizes& items, const Sizes& group, bool has_offset)
      : kind{group[0] != 0 ? group : items, items[2], group[0] != 0, has_offset},
        width(std::max(items[0], items[1])) {}

  bool operator==(const Variant&) const = default;

  /// A variant also serves the narrower grids of its kind.
  [[nodiscard]] Variant or_wider(const Variant& other) const {
    return kind == other.kind && other.width > width ? other : *this;
  }

  struct Kind {
    bool operator==(const Kind&) const = default;
    Sizes sizes{};
    std::size_t depth = 0;
    bool has_group = false;
    bool has_offset = false;
  } kind;
  std::size_t width = 0;
};

/// The launches of one kernel since it was last idle.
class KernelLaunches {
 public:
  [[nodiscard]] bool is_idle() {
    if (!events_.empty() && (events_.size() >= next_pruning_ || has_ended(events_.back()))) {
      std::erase_if(events_, has_ended);
      next_pruning_ = 2 * events_.size() + 16;
    }
    return events_.empty();
  }

  /// Waits for those that a new one must not meet. `queue` is null if it keeps no order.
  void wait_for_conflicts(cl_command_queue queue, const Variant& wanted) {
    static std::atomic<std::uint64_t> launches = 0;
    const std::uint64_t now = ++launches;
    // The driver keeps 128 variants of all kernels.
    if (now - std::exchange(last_launch_, now) > 100) loaded_ = widest_ = {};
    if (!is_idle()) {
      differ_ = differ_ || wanted.or_wider(loaded_) != last_;
      overlap_ = overlap_ || queue == nullptr || queue != queue_;
      if (!differ_ || !overlap_) return;
      wait_for_all();
    }
    loaded_ = widest_;
    differ_ = overlap_ = false;
  }

  void add(cl_command_queue queue, const Variant& wanted, cl_event event) {
    // The launch is under way, so it is too late to fail.
    if (clRetainEvent(event) == CL_SUCCESS) events_.emplace_back(event);
    queue_ = queue;
    last_ = wanted.or_wider(loaded_);
    widest_ = wanted.or_wider(widest_);
  }

 private:
  /// A failure is for the launch's owner to report.
  static cl_int status_of(const Handle<cl_event>& event) {
    cl_int status = CL_COMPLETE;
    clGetEventInfo(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
    return status;
  }
  static bool has_ended(const Handle<cl_event>& event) { return status_of(event) <= CL_COMPLETE; }

  /// Gives up if none starts for half a minute: a raw command may hold them until the caller goes
  /// on.
  void wait_for_all() {
    using Clock = std::chrono::steady_clock;
    Clock::time_point progress = Clock::now();
    for (const Handle<cl_event>& event : events_) {
      for (cl_int status = 0; (status = status_of(event)) > CL_COMPLETE;) {
        if (status != CL_QUEUED) progress = Clock::now();
        if (Clock::now() - progress > std::chrono::seconds(30)) break;
        std::this_thread::sleep_for(std::chrono::microseconds(20));
      }
    }
    events_.clear();
  }

  std::vector<Handle<cl_event>> events_;
  std::size_t next_pruning_ = 16;
  cl_command_queue queue_ = nullptr;
  bool differ_ = false;   // Whether they may have several variants,
  bool overlap_ = false;  // and whether they may run at the same time.
  Variant last_;
  Variant widest_;  // Of the last kind.
  Variant loaded_;  // `widest_` when it was last idle.
  std::uint64_t last_launch_ = 0;
};

/// For the kernels of one program text, on all devices.
class LaunchGate {
 public:
  static std::shared_ptr<LaunchGate> of(std::uint64_t text) {
    struct Gates {
      std::mutex mutex;
      std::vector<std::pair<std::uint64_t, std::weak_ptr<LaunchGate>>> all;
    };
    static Gates& gates = *new Gates;  // Static destructors may launch too.
    const std::lock_guard lock(gates.mutex);
    std::erase_if(gates.all, [](const auto& entry) { return entry.second.expired(); });
    for (const auto& [known, weak] : gates.all) {
      if (auto gate = known == text ? weak.lock() : nullptr) return gate;
    }
    auto gate = std::make_shared<LaunchGate>();
    gates.all.emplace_back(text, gate);
    return gate;
  }

  /// Calls `enqueue`, which returns the event, once that is safe. `kernel` is its name's checksum.
  template <class Enqueue>
  void pass(std::uint64_t kernel, cl_command_queue queue, const Variant& wanted,
            const Enqueue& enqueue) {
    std::unique_lock lock(mutex_, std::defer_lock);
    wait_for_driver(Wait::launch, [&] {
      lock.lock();
      launches_of(kernel).wait_for_conflicts(queue, wanted);
    });
    launches_of(kernel).add(queue, wanted, enqueue());
  }

 private:
  KernelLaunches& launches_of(std::uint64_t kernel) {
    for (auto& [known, launches] : kernels_) {
      if (known == kernel) return launches;
    }
    return kernels_.emplace_back(kernel, KernelLaunches()).second;
  }

  std::mutex mutex_;
  std::vector<std::pair<std::uint64_t, KernelLaunches>> kernels_;
};

CLFOLD_END
