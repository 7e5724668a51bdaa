// Starts each task when those before it are settled.
//
// Drivers mishandle failure: behind a failed event they hang, run anyway, or report a read as done
// that moved no data. So a driver only ever waits for its own commands. A command behind anything
// else (a user event, a host function, another context) is held here until that is settled.
#pragma once

#include <algorithm>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "clfold/queue/task.hpp"

CLFOLD_BEGIN_WARM

/// Moves tasks along. Works through a list, because a chain can be too long for the stack.
class Scheduler {
 public:
  /// Fills `task.externals`. Must come before any other task can name this one.
  static void find_externals(Task& task) {
    for (const auto& earlier : task.dependencies) {
      if (earlier->kind == Task::Kind::external) add_external(task, earlier);
      for (const auto& external : earlier->externals) add_external(task, external);
    }
  }

  /// Starts the task now, or as soon as all of `task->dependencies` are settled.
  static void schedule(const std::shared_ptr<Task>& task) {
    for (const auto& earlier : task->dependencies) {
      if (earlier->is_settled()) continue;
      const std::lock_guard lock(earlier->mutex);
      if (earlier->is_settled()) continue;
      earlier->dependants.push_back(task);
      ++task->unsettled_count;
    }
    if (--task->unsettled_count != 0) return;
    Scheduler scheduler;
    if (!task->may_be_brief || !scheduler.try_briefly(*task)) scheduler.dispatch(task);
    scheduler.run_ready();
  }

  /// Ends an external task, with a failure if `error` is set.
  static void resolve(Task& task, std::exception_ptr error) {
    Scheduler scheduler;
    task.started = task.ended = host_nanoseconds();
    scheduler.settle(task, std::move(error));
    scheduler.run_ready();
  }

  /// Does a task that blocks, on a thread of its pool.
  static void run(Task& first) {
    Scheduler scheduler;
    std::shared_ptr<Task> next;
    for (Task* task = &first; task != nullptr; task = next.get()) {
      task_of_thread() = task;
      if (!scheduler.execute(*task)) scheduler.execute(*task);
      auto taken = task->role == TaskRole::reduction ? scheduler.take_reduction() : nullptr;
      scheduler.run_ready();
      task_of_thread() = nullptr;
      next = std::move(taken);
    }
  }

 private:
  static void add_external(Task& task, const std::shared_ptr<Task>& external) {
    Tasks& known = task.externals;
    if (!external->is_settled() && std::find(known.begin(), known.end(), external) == known.end()) {
      known.push_back(external);
    }
  }

  /// Whether the host, not the driver, has to wait for `earlier`.
  static bool host_waits(const Task& task, const Task& earlier) {
    return task.kind != Task::Kind::command ||
           (earlier.event && earlier.driver_queue != task.driver_queue &&
            earlier.driver_queue->device.context() != task.driver_queue->device.context());
  }

  /// One that is ready for the host, or null. A new thread would take longer than a small call.
  std::shared_ptr<Task> take_reduction() {
    const auto found = std::find_if(ready_.begin(), ready_.end(), [](const auto& task) {
      return task->kind == Task::Kind::host && task->role == TaskRole::reduction;
    });
    if (found == ready_.end()) return nullptr;
    std::shared_ptr<Task> task = std::move(*found);
    ready_.erase(found);
    return task;
  }

  void run_ready() {
    while (!ready_.empty()) {
      for (const auto& task : std::exchange(ready_, {})) dispatch(task);
    }
  }

  void dispatch(const std::shared_ptr<Task>& task) {
    bool blocks = task->kind != Task::Kind::command;
    for (const auto& earlier : task->dependencies) blocks = blocks || host_waits(*task, *earlier);
    if (!blocks && execute(*task)) return;
    try {
      task->on_thread = &run;
      pool_for(task->role).add(task);
    } catch (const std::exception& refusal) {
      settle(*task, std::make_exception_ptr(Error(cat(
                        {"cannot start a thread for \"", task->name, "\": ", refusal.what()}))));
    }
  }

  /// Returns false if the task would take long, and is still to be done.
  bool try_briefly(Task& task) {
    std::exception_ptr error;
    try {
      const BriefAttempt attempt(true);
      start(task, wait_list(task));
    } catch (const Enqueuing::MustWait&) {
      task.stage = Task::Stage::held;
      return false;
    } catch (...) {
      error = std::current_exception();
    }
    settle(task, std::move(error));
    return true;
  }

  /// Returns false if the task has become the host's, and is still to be done.
  bool execute(Task& task) {
    std::exception_ptr error;
    try {
      start(task, wait_list(task));
    } catch (...) {
      error = std::current_exception();
    }
    if (!error && task.kind == Task::Kind::command && task.work->is_left_to_host()) {
      leave_to_host(task);
      return false;
    }
    settle(task, std::move(error));
    return true;
  }

  /// The host must then wait for what the driver would have kept before it.
  static void leave_to_host(Task& task) {
    const std::lock_guard lock(task.mutex);
    task.kind = Task::Kind::host;
    task.queued = host_nanoseconds();
    task.event = {};
    for (auto& earlier : std::exchange(task.predecessors, {}))
      task.dependencies.push_back(std::move(earlier));
  }

  static std::vector<cl_event> wait_list(const Task& task) {
    std::vector<cl_event> list;
    for (const auto& earlier : task.dependencies) {
      if (host_waits(task, *earlier)) {
        earlier->wait();
      } else if (earlier->stage != Task::Stage::submitted ||
                 earlier->driver_queue != task.driver_queue || !task.driver_queue->in_order) {
        earlier->throw_failure();
        if (earlier->event) list.push_back(earlier->event.get());
      }
    }
    return list;
  }

  static void start(Task& task, const std::vector<cl_event>& list) {
    task.outputs.note_write();
    if (task.kind != Task::Kind::command) {
      task.stage = Task::Stage::running;
      task.started = host_nanoseconds();
      task.work->start({});
      task.ended = host_nanoseconds();
      return;
    }
    cl_command_queue queue = task.driver_queue->queue.get();
    cl_event event = nullptr;
    task.work->start({queue, static_cast<cl_uint>(list.size()),
                      list.empty() ? nullptr : list.data(), &event, task.driver_queue->in_order});
    task.event = Handle(event);
    // Starts it, and lets other queues wait for it. A failure shows in the event.
    if (task.role == TaskRole::transfer || !quirks_of(task.driver_queue->device).launches_at_once)
      clFlush(queue);
  }

  static void mark_outputs(Task& task) {
    if (task.event && !task.error) {
      task.may_fault = task.work->may_fault();
      for (const auto& earlier : task.predecessors)
        task.may_fault = task.may_fault || earlier->may_pass_on_fault();
    }
    if (task.may_fault) {
      const DriverQueue& queue = *task.driver_queue;
      task.outputs.set_pending(task.shared_from_this(),
                               queue.in_order ? queue.queue.get() : nullptr);
    } else {
      task.outputs.close(task.error);
    }
  }

  void settle(Task& task, std::exception_ptr error) {
    // A host function's captures are gone by the time that a waiter wakes.
    if (!task.event) task.work.reset();
    Tasks dependencies;  // Destroyed outside the lock.
    Tasks dependants;
    {
      const std::lock_guard lock(task.mutex);
      dependencies.swap(task.dependencies);
      for (auto& earlier : dependencies) {
        if (task.event && earlier->event) task.predecessors.push_back(std::move(earlier));
      }
      task.error = std::move(error);
      mark_outputs(task);
      if (task.error) {
        task.stage = Task::Stage::failed;
      } else {
        task.stage = task.event ? Task::Stage::submitted : Task::Stage::complete;
      }
      dependants.swap(task.dependants);
    }
    task.settled.notify_all();
    for (auto& dependant : dependants) {
      if (--dependant->unsettled_count == 0) ready_.push_back(std::move(dependant));
    }
  }

  Tasks ready_;
};

CLFOLD_END
