// Events: handles to commands that run while the host goes on.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "clfold/queue/scheduler.hpp"

namespace clfold {
namespace detail {
struct EventAccess;
}

/// How far a command has come.
enum class EventStatus : std::uint8_t { waiting, running, complete, failed };

/// Nanoseconds since the epoch of `std::chrono::steady_clock`. Differences within one queue are
/// the device's own; between clocks they are good to some microseconds.
struct EventTimes {
  std::int64_t queued = 0;
  std::int64_t started = 0;
  std::int64_t ended = 0;

  /// How long the command ran.
  [[nodiscard]] double seconds() const { return static_cast<double>(ended - started) * 1e-9; }
};

/// A cheap, thread-safe reference to one command. Dropping it does not cancel the command.
class Event {
 public:
  /// An event that is already complete, to start a chain with.
  Event() : Event(external("nothing")) { detail::Scheduler::resolve(*task_, nullptr); }

  /// Follows the caller's event, which may be of any context. The caller keeps its own reference.
  static Event adopt(cl_event event) {
    if (event == nullptr) detail::fail<InvalidArgument>({"cannot adopt a null cl_event"});
    auto task = external("adopted event");
    task->work = detail::make_work([owned = detail::Handle<cl_event>::share(event)](auto&&) {
      cl_event raw = owned.get();
      const cl_int status = clWaitForEvents(1, &raw);
      const auto outcome = detail::query<cl_int>("clGetEventInfo", clGetEventInfo, raw,
                                                 cl_event_info{CL_EVENT_COMMAND_EXECUTION_STATUS});
      detail::check(outcome < 0 ? outcome : status, "an adopted event");
    });
    detail::Scheduler::schedule(task);
    return Event(std::move(task));
  }

  /// Blocks until the command has ended. If it failed, or one that it depends on did, throws the
  /// exception of that first failure.
  void wait() const { task()->wait(); }

  /// Does not block.
  [[nodiscard]] EventStatus status() const {
    using Stage = detail::Task::Stage;
    const Stage stage = task()->stage;
    if (stage == Stage::submitted) {
      const cl_int status = task_->review();
      if (task_->stage == Stage::failed) return EventStatus::failed;
      if (status == CL_COMPLETE) return EventStatus::complete;
      return status == CL_RUNNING ? EventStatus::running : EventStatus::waiting;
    }
    if (stage == Stage::held) return EventStatus::waiting;
    if (stage == Stage::running) return EventStatus::running;
    return stage == Stage::failed ? EventStatus::failed : EventStatus::complete;
  }

  /// Waits, and says when the command ran. A device's command needs a queue that profiles.
  [[nodiscard]] EventTimes times() const {
    wait();
    if (!task_->event) return {task_->queued, task_->started, task_->ended};
    if (!task_->channel->profiles) {
      detail::fail<InvalidArgument>(
          {"\"", name(), "\" was not timed; make its queue with {.profile = true}"});
    }
    const auto at = [&](cl_profiling_info key) {
      return detail::device_nanoseconds(task_->event.get(), key) + task_->channel->clock_offset;
    };
    return {at(CL_PROFILING_COMMAND_QUEUED), at(CL_PROFILING_COMMAND_START),
            at(CL_PROFILING_COMMAND_END)};
  }

  /// The kernel's name, or the kind of command.
  [[nodiscard]] const std::string& name() const { return task()->name; }

  /// The raw event, which this one keeps ownership of. Null for what the host does, and for a
  /// command that is still held behind that.
  [[nodiscard]] cl_event handle() const {
    return task()->is_settled() ? task_->event.get() : nullptr;
  }

 protected:
  explicit Event(std::shared_ptr<detail::Task> task) : task_(std::move(task)) {}

  static std::shared_ptr<detail::Task> external(const char* name) {
    auto task = std::make_shared<detail::Task>();
    task->kind = detail::Task::Kind::external;
    task->name = name;
    task->queued = detail::host_nanoseconds();
    return task;
  }

 private:
  friend struct detail::EventAccess;

  [[nodiscard]] const std::shared_ptr<detail::Task>& task() const {
    return detail::unmoved(task_, "Event or Future");
  }

  std::shared_ptr<detail::Task> task_;
};

/// An event that also yields a value.
template <class T>
class Future : public Event {
 public:
  /// Waits, and returns the value, which lives as long as a copy of this future does.
  [[nodiscard]] const T& get() const& {
    wait();
    return **value_;  // NOLINT(bugprone-unchecked-optional-access): set unless `wait` throws.
  }
  /// A value that cannot be copied is moved out, from under every copy of this future.
  [[nodiscard]] T get() && {
    if constexpr (std::is_copy_constructible_v<T>) {
      return get();
    } else {
      wait();
      return std::move(**value_);  // NOLINT(bugprone-unchecked-optional-access)
    }
  }

 private:
  friend struct detail::EventAccess;
  Future(Event event, std::shared_ptr<std::optional<T>> value)
      : Event(std::move(event)), value_(std::move(value)) {}

  std::shared_ptr<std::optional<T>> value_;
};

namespace detail {

struct EventAccess {
  static Event make(std::shared_ptr<Task> task) { return Event(std::move(task)); }
  template <class T>
  static Future<T> future(Event event, std::shared_ptr<std::optional<T>> value) {
    return Future<T>(std::move(event), std::move(value));
  }
  static const std::shared_ptr<Task>& task(const Event& event) { return event.task(); }
};

/// The right to end a user event, once. Fails the event if it is given up unused.
class Promise {
 public:
  explicit Promise(std::shared_ptr<Task> task) : task_(std::move(task)) {}
  Promise(const Promise&) = delete;
  Promise& operator=(const Promise&) = delete;
  ~Promise() {  // NOLINT(bugprone-exception-escape): only for lack of memory.
    if (used_) return;
    Scheduler::resolve(*task_, std::make_exception_ptr(
                                   Error("a UserEvent was destroyed before it was completed")));
  }

  void resolve(std::exception_ptr error) {
    if (used_.exchange(true)) fail<InvalidArgument>({"this UserEvent has already ended"});
    Scheduler::resolve(*task_, std::move(error));
  }

 private:
  std::shared_ptr<Task> task_;
  std::atomic<bool> used_ = false;
};

}  // namespace detail

/// An event that the program ends itself, from any thread. If its last copy is destroyed before
/// that, it fails, so that nothing waits for ever.
class UserEvent : public Event {
 public:
  UserEvent()
      : Event(external("user event")),
        promise_(std::make_shared<detail::Promise>(detail::EventAccess::task(*this))) {}

  /// Lets the commands behind it start.
  void complete() const { detail::unmoved(promise_, "UserEvent")->resolve(nullptr); }

  /// Fails the commands behind it with an `Error` that gives `reason`. None of them runs.
  void fail(std::string_view reason) const {
    detail::unmoved(promise_, "UserEvent")
        ->resolve(std::make_exception_ptr(Error(detail::cat({"a UserEvent failed: ", reason}))));
  }

 private:
  std::shared_ptr<detail::Promise> promise_;
};

}  // namespace clfold
