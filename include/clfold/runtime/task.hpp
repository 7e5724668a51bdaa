// The graph of commands behind events.
//
// Drivers mishandle failure: behind a failed event they hang, run anyway, or report a read as done
// that moved no data. So a driver only ever waits for its own commands. A command behind anything
// else (a user event, a host function, another context) is held here until that is settled.
#pragma once

#include <atomic>
#include <condition_variable>  // Also brings steady_clock; <chrono> is slow to compile.
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "clfold/runtime/device.hpp"

namespace clfold::detail {

inline std::int64_t host_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline std::int64_t device_nanoseconds(cl_event event, cl_profiling_info key) {
  return static_cast<std::int64_t>(
      query<cl_ulong>("clGetEventProfilingInfo", clGetEventProfilingInfo, event, key));
}

/// A driver's queue.
struct Channel {
  Device device;
  Handle<cl_command_queue> queue;
  bool in_order = true;
  bool profiles = false;
  std::int64_t clock_offset = 0;  // From the device's clock to the host's.
};

/// The arguments that every `clEnqueue...` call has.
struct Submission {
  cl_command_queue queue;
  cl_uint count;
  const cl_event* wait_list;
  cl_event* event;
};

/// What a task does, with all that it needs for that.
struct Work {
  Work() = default;
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  virtual ~Work() = default;

  /// Enqueues the command or, on the host, does the work.
  virtual void start(const Submission& submission) = 0;
  /// Called, perhaps more than once, when a command is seen to have completed.
  virtual void completed() const {}
};

template <class Function>
struct WorkOf : Work {
  explicit WorkOf(Function body) : function(std::move(body)) {}
  void start(const Submission& submission) override { function(submission); }
  Function function;
};

template <class Function>
std::unique_ptr<Work> make_work(Function function) {
  return std::make_unique<WorkOf<Function>>(std::move(function));
}

struct Task;
using Tasks = std::vector<std::shared_ptr<Task>>;

/// The task that the scheduler started this thread for, or null.
inline const Task*& task_of_thread() {
  thread_local const Task* task = nullptr;
  return task;
}

struct Task {
  enum class Kind : std::uint8_t { command, host, external };
  /// From `submitted` on, a task is settled: its fields stay as they are, and dependants may start.
  enum class Stage : std::uint8_t { held, running, submitted, complete, failed };

  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() {
    // The driver may still use the host memory in `work`. Nobody is left to hear of a failure.
    if (cl_event raw = event.get(); raw != nullptr && host_bytes != 0) clWaitForEvents(1, &raw);
  }

  [[nodiscard]] bool is_settled() const { return stage >= Stage::submitted; }

  /// The state in the driver's terms: negative after a failure. Only for a submitted task.
  [[nodiscard]] cl_int driver_status() const {
    return query<cl_int>("clGetEventInfo", clGetEventInfo, event.get(),
                         cl_event_info{CL_EVENT_COMMAND_EXECUTION_STATUS});
  }

  /// Throws if the task is known to have failed.
  void throw_failure() const {
    if (stage == Stage::failed) std::rethrow_exception(error);
    if (stage == Stage::submitted) check(smaller(driver_status(), 0), name.c_str());
  }

  /// Whether the caller is a host function of this queue.
  static bool is_called_from(const Channel* queue) {
    const Task* caller = task_of_thread();
    return caller != nullptr && caller->kind == Kind::host && caller->stage == Stage::running &&
           caller->channel.get() == queue;
  }

  /// `is_drained` says that the driver's queue has been finished since the task was submitted.
  void wait(bool is_drained = false) {
    if (!is_settled()) {
      if (is_called_from(channel.get()) && channel->in_order) {
        fail<InvalidArgument>({"a host function cannot wait for \"", name,
                               "\", which comes after it in its in-order queue"});
      }
      std::unique_lock lock(mutex);
      settled.wait(lock, [&] { return is_settled(); });
    }
    cl_event raw = event.get();
    const cl_int status = raw != nullptr && !is_drained ? clWaitForEvents(1, &raw) : CL_SUCCESS;
    throw_failure();
    check(status, name.c_str());
    if (stage == Stage::submitted && work) work->completed();
  }

  Kind kind = Kind::command;
  std::string name;
  std::shared_ptr<const Channel> channel;  // Null for an external task.
  std::unique_ptr<Work> work;
  std::size_t host_bytes = 0;
  Tasks after;
  Tasks gates;  // The external tasks that it waited for, however indirectly, when it was made.

  std::atomic<Stage> stage = Stage::held;
  Handle<cl_event> event;
  std::exception_ptr error;
  std::int64_t queued = 0, started = 0, ended = 0;  // Of a task that the driver does not time.

  std::mutex mutex;  // Guards `dependants` and the step to a settled stage.
  std::condition_variable settled;
  Tasks dependants;
  std::atomic<std::size_t> obstacles = 1;  // Unsettled tasks in `after`, and its own scheduling.
};

/// Moves tasks along. Works through a list, because a chain can be too long for the stack.
class Scheduler {
 public:
  /// Fills `task.gates`. Must come before any other task can name this one.
  static void find_gates(Task& task) {
    for (const auto& earlier : task.after) {
      if (earlier->kind == Task::Kind::external) add_gate(task, earlier);
      for (const auto& gate : earlier->gates) add_gate(task, gate);
    }
  }

  /// Starts the task now, or as soon as all of `task->after` are settled.
  static void schedule(const std::shared_ptr<Task>& task) {
    for (const auto& earlier : task->after) {
      if (earlier->is_settled()) continue;
      const std::lock_guard lock(earlier->mutex);
      if (earlier->is_settled()) continue;
      earlier->dependants.push_back(task);
      ++task->obstacles;
    }
    if (--task->obstacles != 0) return;
    Scheduler scheduler;
    scheduler.dispatch(task);
    scheduler.run_ready();
  }

  /// Ends an external task, with a failure if `error` is set.
  static void resolve(Task& task, std::exception_ptr error) {
    Scheduler scheduler;
    task.started = task.ended = host_nanoseconds();
    scheduler.settle(task, std::move(error));
    scheduler.run_ready();
  }

 private:
  static void add_gate(Task& task, const std::shared_ptr<Task>& gate) {
    for (const auto& known : task.gates) {
      if (known == gate) return;
    }
    if (!gate->is_settled()) task.gates.push_back(gate);
  }

  /// Whether the host, not the driver, has to wait for `earlier`.
  static bool host_waits(const Task& task, const Task& earlier) {
    return task.kind != Task::Kind::command ||
           (earlier.event && earlier.channel != task.channel &&
            earlier.channel->device.context() != task.channel->device.context());
  }

  void run_ready() {
    while (!ready_.empty()) {
      for (const auto& task : std::exchange(ready_, {})) dispatch(task);
    }
  }

  void dispatch(const std::shared_ptr<Task>& task) {
    bool blocks = task->kind != Task::Kind::command;
    for (const auto& earlier : task->after) blocks = blocks || host_waits(*task, *earlier);
    if (!blocks) {
      execute(*task);
      return;
    }
    try {
      std::thread([task] {
        task_of_thread() = task.get();
        Scheduler scheduler;
        scheduler.execute(*task);
        scheduler.run_ready();
      }).detach();
    } catch (const std::exception& refusal) {
      settle(*task, std::make_exception_ptr(Error(cat(
                        {"cannot start a thread for \"", task->name, "\": ", refusal.what()}))));
    }
  }

  void execute(Task& task) {
    std::exception_ptr error;
    try {
      start(task, wait_list(task));
    } catch (...) {
      error = std::current_exception();
    }
    settle(task, std::move(error));
  }

  static std::vector<cl_event> wait_list(const Task& task) {
    std::vector<cl_event> list;
    for (const auto& earlier : task.after) {
      if (host_waits(task, *earlier)) {
        earlier->wait();
      } else if (!earlier->event || earlier->channel != task.channel || !task.channel->in_order) {
        earlier->throw_failure();
        if (earlier->event) list.push_back(earlier->event.get());
      }
    }
    return list;
  }

  static void start(Task& task, const std::vector<cl_event>& list) {
    if (task.kind != Task::Kind::command) {
      task.stage = Task::Stage::running;
      task.started = host_nanoseconds();
      task.work->start({});
      task.ended = host_nanoseconds();
      return;
    }
    cl_command_queue queue = task.channel->queue.get();
    cl_event event = nullptr;
    task.work->start(
        {queue, static_cast<cl_uint>(list.size()), list.empty() ? nullptr : list.data(), &event});
    task.event = Handle(event);
    // Starts it, and lets other queues wait for it. A failure shows in the event.
    clFlush(queue);
  }

  void settle(Task& task, std::exception_ptr error) {
    // A host function's captures are gone by the time that a waiter wakes.
    if (!task.event) task.work.reset();
    task.after.clear();
    Tasks dependants;
    {
      const std::lock_guard lock(task.mutex);
      task.error = std::move(error);
      if (task.error) {
        task.stage = Task::Stage::failed;
      } else {
        task.stage = task.event ? Task::Stage::submitted : Task::Stage::complete;
      }
      dependants.swap(task.dependants);
    }
    task.settled.notify_all();
    for (auto& dependant : dependants) {
      if (--dependant->obstacles == 0) ready_.push_back(std::move(dependant));
    }
  }

  Tasks ready_;
};

}  // namespace clfold::detail
