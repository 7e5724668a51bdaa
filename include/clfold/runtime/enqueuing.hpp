// Turns the commands of a call to a user's queue, and keeps that call from waiting.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "clfold/runtime/api.hpp"

CLFOLD_BEGIN_WARM

/// The arguments that every `clEnqueue...` call has, and whether the queue keeps an order.
struct Submission {
  cl_command_queue queue;
  cl_uint count;
  const cl_event* wait_list;
  cl_event* event;
  bool in_order;

  /// The queue if it keeps an order, or else null.
  [[nodiscard]] cl_command_queue in_order_queue() const { return in_order ? queue : nullptr; }
};

/// The commands of one call that returns before they have run.
class Enqueuing {
 public:
  /// Thrown where the call would have to wait. A thread of the library then makes it anew.
  struct MustWait {};

  /// Makes an `Enqueuing`, or none, the current one while it lives.
  class Scope {
   public:
    explicit Scope(Enqueuing* own) : outer_(std::exchange(current, own)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { current = outer_; }

   private:
    Enqueuing* outer_;
  };

  static inline thread_local Enqueuing* current = nullptr;

  /// Precedes whatever would wait for a device.
  static void refuse() {
    if (current != nullptr) throw MustWait{};  // NOLINT(hicpp-exception-baseclass)
  }

  /// The wait list of `first` must live until a command has been added.
  explicit Enqueuing(const Submission& first) : first_(first) {}

  [[nodiscard]] cl_command_queue in_order_queue() const { return first_.in_order_queue(); }
  [[nodiscard]] const std::vector<Handle<cl_event>>& events() const { return events_; }

  /// `enqueue(submission)` gives the driver a command, which follows the call's earlier ones.
  template <class Enqueue>
  cl_event add(const Enqueue& enqueue) {
    cl_event before = events_.empty() ? nullptr : events_.back().get();
    cl_event event = nullptr;
    Submission at = first_;
    at.event = &event;
    if (before != nullptr) {
      at.count = at.in_order ? 0 : 1;
      at.wait_list = at.in_order ? nullptr : &before;
    }
    enqueue(at);
    return events_.emplace_back(event).get();
  }

  /// Holds on to what the commands use.
  void keep(std::shared_ptr<const void> owner) {
    constexpr std::size_t usual = 8;
    owners_.reserve(usual);
    owners_.push_back(std::move(owner));
  }

  /// A call that a map makes as it is traced needs its result at once.
  void begin_call() {
    if (std::exchange(has_call_, true)) refuse();
  }

 private:
  Submission first_;
  std::vector<Handle<cl_event>> events_;
  std::vector<std::shared_ptr<const void>> owners_;
  bool has_call_ = false;
};

/// While one is on, the thread that submits a call to a queue is trying to make that call itself.
class BriefAttempt {
 public:
  explicit BriefAttempt(bool is_on) : outer_(std::exchange(attempting, is_on)) {}
  BriefAttempt(const BriefAttempt&) = delete;
  BriefAttempt& operator=(const BriefAttempt&) = delete;
  ~BriefAttempt() { attempting = outer_; }

  static bool is_on() { return attempting; }

 private:
  static inline thread_local bool attempting = false;
  bool outer_;
};

/// Precedes what may take long, and so is no work for a thread that only submits a call.
inline void refuse_long_wait() {
  Enqueuing::refuse();
  if (BriefAttempt::is_on()) throw Enqueuing::MustWait{};  // NOLINT(hicpp-exception-baseclass)
}

CLFOLD_END
