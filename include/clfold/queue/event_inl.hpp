// The definitions for event.hpp.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <string>
#include <utility>

#include "clfold/queue/event.hpp"
#include "clfold/queue/scheduler.hpp"

namespace clfold {
namespace detail {

inline std::shared_ptr<Task> external_task(const char* name) {
  auto task = std::make_shared<Task>();
  task->kind = Task::Kind::external;
  task->name = name;
  task->queued = host_nanoseconds();
  return task;
}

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

CLFOLD_FUNCTION Event::Event() : Event(detail::external_task("nothing")) {
  detail::Scheduler::resolve(*task_, nullptr);
}

CLFOLD_FUNCTION Event Event::adopt(cl_event event) {
  if (event == nullptr) detail::fail<InvalidArgument>({"cannot adopt a null cl_event"});
  auto task = detail::external_task("adopted event");
  task->work = detail::make_work([owned = detail::Handle<cl_event>::share(event)](auto&&) {
    detail::require_complete(owned, "an adopted event");
  });
  detail::Scheduler::schedule(task);
  return Event(std::move(task));
}

CLFOLD_FUNCTION void Event::wait() const { task()->wait(); }

CLFOLD_FUNCTION EventStatus Event::status() const {
  using Stage = detail::Task::Stage;
  const Stage stage = task()->stage;
  if (stage == Stage::submitted) {
    const cl_int status = task_->check_status();
    if (task_->stage == Stage::failed) return EventStatus::failed;
    if (status == CL_COMPLETE) return EventStatus::complete;
    return status == CL_RUNNING ? EventStatus::running : EventStatus::waiting;
  }
  if (stage == Stage::held) return EventStatus::waiting;
  if (stage == Stage::running) return EventStatus::running;
  return stage == Stage::failed ? EventStatus::failed : EventStatus::complete;
}

CLFOLD_FUNCTION EventTimes Event::times() const {
  wait();
  if (!task_->event) return {task_->queued, task_->started, task_->ended};
  if (!task_->driver_queue->profiles) {
    detail::fail<InvalidArgument>(
        {"\"", name(), "\" was not timed; make its queue with {.profile = true}"});
  }
  const auto at = [&](cl_event event, cl_profiling_info key) {
    return detail::device_nanoseconds(event, key) + task_->driver_queue->clock_offset;
  };
  cl_event last = task_->event.get();
  cl_event first = task_->work->first_event() != nullptr ? task_->work->first_event() : last;
  return {at(first, CL_PROFILING_COMMAND_QUEUED), at(first, CL_PROFILING_COMMAND_START),
          at(last, CL_PROFILING_COMMAND_END)};
}

CLFOLD_FUNCTION const std::string& Event::name() const { return task()->name; }

CLFOLD_FUNCTION cl_event Event::handle() const {
  return task()->is_settled() ? task_->event.get() : nullptr;
}

CLFOLD_FUNCTION UserEvent::UserEvent()
    : Event(detail::external_task("user event")),
      promise_(std::make_shared<detail::Promise>(detail::EventAccess::task(*this))) {}

CLFOLD_FUNCTION void UserEvent::complete() const {
  detail::require_not_moved(promise_, "UserEvent")->resolve(nullptr);
}

CLFOLD_FUNCTION void UserEvent::fail(std::string_view reason) const {
  detail::require_not_moved(promise_, "UserEvent")
      ->resolve(std::make_exception_ptr(Error(detail::cat({"a UserEvent failed: ", reason}))));
}

}  // namespace clfold
