// Events: handles to commands that run while the host goes on.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "clfold/queue/work.hpp"

namespace clfold {
namespace detail {
struct EventAccess;
class Promise;
}  // namespace detail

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
  CLFOLD_FUNCTION Event();

  /// Follows the caller's event, which may be of any context. The caller keeps its own reference.
  CLFOLD_FUNCTION static Event adopt(cl_event event);

  /// Blocks until the command has ended. If it failed, or one that it depends on did, throws the
  /// exception of that first failure.
  CLFOLD_FUNCTION void wait() const;

  /// Does not block.
  [[nodiscard]] CLFOLD_FUNCTION EventStatus status() const;

  /// Waits, and says when the command ran. A device's command needs a queue that profiles.
  [[nodiscard]] CLFOLD_FUNCTION EventTimes times() const;

  /// The kernel's name, or the kind of command.
  [[nodiscard]] CLFOLD_FUNCTION const std::string& name() const;

  /// The raw event, which this one keeps ownership of. Null for what the host does, and for a
  /// command that is still held behind that.
  [[nodiscard]] CLFOLD_FUNCTION cl_event handle() const;

 protected:
  explicit Event(std::shared_ptr<detail::Task> task) : task_(std::move(task)) {}

 private:
  friend struct detail::EventAccess;

  [[nodiscard]] const std::shared_ptr<detail::Task>& task() const {
    return detail::require_not_moved(task_, "Event or Future");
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

}  // namespace detail

/// An event that the program ends itself, from any thread. If its last copy is destroyed before
/// that, it fails, so that nothing waits for ever.
class UserEvent : public Event {
 public:
  CLFOLD_FUNCTION UserEvent();

  /// Lets the commands behind it start.
  CLFOLD_FUNCTION void complete() const;

  /// Fails the commands behind it with an `Error` that gives `reason`. None of them runs.
  CLFOLD_FUNCTION void fail(std::string_view reason) const;

 private:
  std::shared_ptr<detail::Promise> promise_;
};

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/queue/event_inl.hpp"
#endif
