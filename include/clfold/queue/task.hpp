// The graph of commands behind events.
#pragma once

#include <atomic>
#include <condition_variable>  // Also brings steady_clock; <chrono> is slow to compile.
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "clfold/queue/thread_pool.hpp"
#include "clfold/runtime/device.hpp"

namespace clfold::detail {

/// What `state` points to. Only a move leaves the public `type` that holds it without one.
template <class State>
const std::shared_ptr<State>& unmoved(const std::shared_ptr<State>& state, const char* type) {
  if (!state) fail<InvalidArgument>({"this ", type, " was moved from"});
  return state;  // NOLINT(bugprone-return-const-ref-from-parameter): callers pass a member.
}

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

/// The arguments that every `clEnqueue...` call has, and whether the queue keeps an order.
struct Submission {
  cl_command_queue queue;
  cl_uint count;
  const cl_event* wait_list;
  cl_event* event;
  bool in_order;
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

/// The task that a pool has given this thread, or null.
inline const Task*& task_of_thread() {
  thread_local const Task* task = nullptr;
  return task;
}

struct Task {
  enum class Kind : std::uint8_t { command, host, external };
  /// What it is for. Tasks of different roles do not compete for threads.
  enum class Role : std::uint8_t { transfer, launch, function, reduction };
  /// From `submitted` on, a task is settled: dependants may start, and its fields stay as they are,
  /// except that a submitted task may yet turn out to have failed.
  enum class Stage : std::uint8_t { held, running, submitted, complete, failed };

  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() {
    // The driver may still use the host memory in `work`. Nobody is left to hear of a failure.
    if (cl_event raw = event.get(); raw != nullptr && host_bytes != 0) clWaitForEvents(1, &raw);
    // A chain can be too long for the stack.
    while (!behind.empty()) {
      const std::shared_ptr<Task> last = std::move(behind.back());
      behind.pop_back();
      if (last.use_count() != 1) continue;
      const std::lock_guard lock(last->mutex);
      for (auto& earlier : last->behind) behind.push_back(std::move(earlier));
      last->behind.clear();
    }
  }

  void run() { on_thread(*this); }

  [[nodiscard]] bool is_settled() const { return stage >= Stage::submitted; }

  /// The state in the driver's terms: negative after a failure. Only for a submitted task.
  [[nodiscard]] cl_int driver_status() const {
    return query<cl_int>("clGetEventInfo", clGetEventInfo, event.get(),
                         cl_event_info{CL_EVENT_COMMAND_EXECUTION_STATUS});
  }

  /// Asks the driver about a submitted task, and returns `driver_status()`. A driver may report a
  /// command as complete although one before it failed, so those are asked about as well.
  cl_int review() {
    if (is_reviewed) return ending;
    if (const cl_int status = poll(); status > CL_COMPLETE) return status;
    for (Tasks path; !is_reviewed;) {
      std::shared_ptr<Task> earlier = (path.empty() ? this : path.back().get())->conclude();
      if (earlier) {
        path.push_back(std::move(earlier));
      } else if (!path.empty()) {
        path.pop_back();
      }
    }
    return ending;
  }

  /// In place of `review`, for a task that is known to be complete with all before it.
  void trust() {
    const std::lock_guard lock(mutex);
    behind.clear();
    ending = CL_COMPLETE;
    is_reviewed = true;
  }

  /// Throws if the task is known to have failed.
  void throw_failure() {
    if (stage == Stage::submitted) review();
    if (stage == Stage::failed) std::rethrow_exception(error);
  }

  /// Whether the caller is a host function of this queue.
  static bool is_called_from(const Channel* queue) {
    const Task* caller = task_of_thread();
    return caller != nullptr && caller->kind == Kind::host && caller->stage == Stage::running &&
           caller->channel.get() == queue;
  }

  /// `is_drained` says that the driver's queue has been finished since the task was submitted.
  void wait(bool is_drained = false) {
    require_own_process();
    if (!is_settled()) {
      if (is_called_from(channel.get()) && channel->in_order) {
        fail<InvalidArgument>({"a host function cannot wait for \"", name,
                               "\", which comes after it in its in-order queue"});
      }
      wait_until_settled();
    }
    cl_event raw = event.get();
    const cl_int status = raw != nullptr && !is_drained ? clWaitForEvents(1, &raw) : CL_SUCCESS;
    throw_failure();
    check(status, name.c_str());
    if (stage == Stage::submitted && work) work->completed();
  }

  Kind kind = Kind::command;
  Role role = Role::transfer;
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

  Tasks behind;  // The commands that the driver was to run first, until this one is reviewed.
  std::atomic<cl_int> ending = CL_QUEUED;  // The driver's status, once that is final.
  std::atomic<bool> is_reviewed = false;

  void (*on_thread)(Task&) = nullptr;
  ThreadPool<Task>::Ticket ticket;

  std::mutex mutex;  // Guards the lists of tasks and the step to a settled stage.
  std::condition_variable settled;
  Tasks dependants;
  std::atomic<std::size_t> obstacles = 1;  // Unsettled tasks in `after`, and its own scheduling.

 private:
  void wait_until_settled();

  cl_int poll() {
    if (ending <= CL_COMPLETE) return ending;
    const cl_int status = driver_status();
    if (status <= CL_COMPLETE) ending = status;
    return status;
  }

  /// Ends the review of a task that has ended, or returns an earlier one that must go first.
  std::shared_ptr<Task> conclude() {
    const std::lock_guard lock(mutex);
    if (is_reviewed) return nullptr;
    for (; !behind.empty() && !error; behind.pop_back()) {
      Task& earlier = *behind.back();
      if (!earlier.is_reviewed && earlier.poll() <= CL_COMPLETE) return behind.back();
      if (earlier.stage == Stage::failed) error = earlier.error;
    }
    behind.clear();
    try {
      if (!error) check(ending, name.c_str());
    } catch (const DeviceError&) {
      error = std::current_exception();
    }
    if (error) stage = Stage::failed;
    is_reviewed = true;
    return nullptr;
  }
};

/// Never destroyed, since their threads are detached.
inline ThreadPool<Task>& pool_for(Task::Role role) {
  using std::chrono::milliseconds;
  // A reduction ends by itself, unless its map or its callbacks wait for something.
  static auto* const reductions = new ThreadPool<Task>(milliseconds(2000), 1);
  static auto* const functions = new ThreadPool<Task>(milliseconds(250), 16);
  static auto* const waits_for_drivers = new ThreadPool<Task>(milliseconds(250), 16);
  if (role == Task::Role::reduction) return *reductions;
  return role == Task::Role::function ? *functions : *waits_for_drivers;
}

/// Hurries what the task depends on, one at a time, so that a waiter adds one thread at most.
inline void Task::wait_until_settled() {
  for (Tasks needed; !is_settled();) {
    const std::shared_ptr<Task> last = needed.empty() ? nullptr : needed.back();
    Task& task = last ? *last : *this;
    const std::size_t known = needed.size();
    std::unique_lock lock(task.mutex);
    // NOLINTNEXTLINE(modernize-loop-convert): <ranges> is slow to compile.
    for (auto earlier = task.after.rbegin(); earlier != task.after.rend(); ++earlier) {
      if (!(*earlier)->is_settled()) needed.push_back(*earlier);
    }
    if (needed.size() != known) continue;
    if (!task.is_settled()) pool_for(task.role).hurry(task);
    task.settled.wait(lock, [&] { return task.is_settled(); });
    if (last) needed.pop_back();
  }
}

}  // namespace clfold::detail
