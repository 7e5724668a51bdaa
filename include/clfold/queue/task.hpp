// The graph of commands behind events.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/queue/task_outputs.hpp"
#include "clfold/queue/thread_pool.hpp"
#include "clfold/queue/work.hpp"
#include "clfold/runtime/api.hpp"
#include "clfold/runtime/device.hpp"
#include "clfold/runtime/enqueued_call.hpp"

CLFOLD_BEGIN_WARM

inline std::int64_t host_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline std::int64_t device_nanoseconds(cl_event event, cl_profiling_info key) {
  return static_cast<std::int64_t>(
      query<cl_ulong>("clGetEventProfilingInfo", clGetEventProfilingInfo, event, key));
}

/// A driver's queue. That of the host device has no handle, and its commands are host tasks.
struct DriverQueue {
  DriverQueue(Device on, Handle<cl_command_queue> raw)
      : device(std::move(on)), queue(std::move(raw)) {}

  Device device;
  Handle<cl_command_queue> queue;
  bool in_order = true;
  bool profiles = false;
  std::int64_t clock_offset = 0;                 // From the device's clock to the host's.
  mutable std::atomic<bool> is_exposed = false;  // So it may have commands of the user's own.
  mutable QueuedScratch scratch;                 // In order, where one task starts at a time.
};

inline void enqueue_marker(const Submission& at) {
  if (at.queue == nullptr) return;
  check(clEnqueueMarkerWithWaitList(at.queue, at.count, at.wait_list, at.event),
        "clEnqueueMarkerWithWaitList");
}

/// The task that a pool has given this thread, or null.
inline const Task*& task_of_thread() {
  thread_local const Task* task = nullptr;
  return task;
}

struct Task final : PendingWrite, std::enable_shared_from_this<Task> {
  enum class Kind : std::uint8_t { command, host, external };
  /// From `submitted` on, a task is settled: dependants may start, and its fields stay as they are,
  /// except that a submitted task may yet turn out to have failed.
  enum class Stage : std::uint8_t { held, running, submitted, complete, failed };

  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() {
    // The driver may still use the host memory in `work`. Nobody is left to hear of a failure.
    if (cl_event raw = event.get(); raw != nullptr && host_bytes != 0) clWaitForEvents(1, &raw);
    if (may_fault && !is_checked && !is_forked_child) resolve_outputs();
    // A chain can be too long for the stack.
    while (!predecessors.empty()) {
      const std::shared_ptr<Task> last = std::move(predecessors.back());
      predecessors.pop_back();
      if (last.use_count() != 1) continue;
      const std::lock_guard lock(last->mutex);
      for (auto& earlier : last->predecessors) predecessors.push_back(std::move(earlier));
      last->predecessors.clear();
    }
  }

  void run() { on_thread(*this); }

  [[nodiscard]] bool is_settled() const { return stage >= Stage::submitted; }

  /// Asks the driver about a submitted task, and returns its status. A driver may report a
  /// command as complete although one before it failed, so those are asked about as well.
  cl_int check_status() {
    if (is_checked) return final_status;
    if (const cl_int status = poll(); status > CL_COMPLETE) return status;
    for (Tasks path; !is_checked;) {
      std::shared_ptr<Task> earlier = (path.empty() ? this : path.back().get())->finish_check();
      if (earlier) {
        path.push_back(std::move(earlier));
      } else if (!path.empty()) {
        path.pop_back();
      }
    }
    return final_status;
  }

  void look() override {
    if (stage == Stage::submitted) check_status();
  }

  /// Whether a command that the driver runs behind this one may fail with a fault for that.
  [[nodiscard]] bool may_pass_on_fault() const {
    return may_fault && (!is_checked || stage == Stage::failed);
  }

  /// Throws if the task is known to have failed.
  void throw_failure() {
    look();
    if (stage == Stage::failed) std::rethrow_exception(error);
  }

  /// Whether the caller is a host function of this queue.
  static bool is_called_from(const DriverQueue* queue) {
    const Task* caller = task_of_thread();
    return caller != nullptr && caller->kind == Kind::host && caller->stage == Stage::running &&
           caller->driver_queue.get() == queue;
  }

  /// `is_drained` says that the driver's queue has been finished since the task was submitted.
  void wait(bool is_drained = false) {
    require_own_process();
    if (stage != Stage::complete && !is_checked) refuse_long_wait();
    if (!is_settled()) {
      if (is_called_from(driver_queue.get()) && driver_queue->in_order) {
        fail<InvalidArgument>({"a host function cannot wait for \"", name,
                               "\", which comes after it in its in-order queue"});
      }
      wait_until_settled();
    }
    cl_event raw = event.get();
    const bool has_ended = raw == nullptr || is_drained || is_checked;
    const cl_int status = has_ended ? CL_SUCCESS : clWaitForEvents(1, &raw);
    throw_failure();
    check(status, name.c_str());
  }

  std::atomic<Kind> kind = Kind::command;  // A command may turn out to be for the host.
  TaskRole role = TaskRole::transfer;
  bool may_be_brief = false;  // So the thread that submits it tries it first.
  std::string name;
  std::shared_ptr<const DriverQueue> driver_queue;  // Null for an external task.
  Owned<Work> work;
  TaskOutputs outputs;     // Until it is known whether they get a fault.
  bool may_fault = false;  // Of a submitted task: by its own map, or by a predecessor's.
  std::size_t host_bytes = 0;
  Tasks dependencies;
  Tasks externals;  // The external tasks that it waited for, however indirectly, when it was made.

  std::atomic<Stage> stage = Stage::held;
  Handle<cl_event> event;
  std::exception_ptr error;
  std::int64_t queued = 0, started = 0, ended = 0;  // Of a task that the driver does not time.

  Tasks predecessors;  // The commands that the driver was to run first, until this one is checked.
  std::atomic<cl_int> final_status = CL_QUEUED;  // The driver's status, once that is final.
  std::atomic<bool> is_checked = false;

  void (*on_thread)(Task&) = nullptr;
  ThreadPool<Task>::BacklogEntry backlog_entry;

  std::mutex mutex;  // Guards the lists of tasks and the step to a settled stage.
  std::condition_variable settled;
  Tasks dependants;
  /// Those of `dependencies`, and one for its own scheduling.
  std::atomic<std::size_t> unsettled_count = 1;

 private:
  void wait_until_settled();

  /// For a command that has outlived its queue and its events. Its buffers may live longer still.
  void resolve_outputs() noexcept {
    try {
      cl_event raw = event.get();
      clWaitForEvents(1, &raw);
      check_status();
    } catch (...) {  // NOLINT(bugprone-empty-catch): a lost device gives no numbers either.
    }
    outputs.resolve(this, nullptr);
  }

  cl_int poll() {
    if (final_status <= CL_COMPLETE) return final_status;
    const cl_int status = execution_status(event);
    if (status <= CL_COMPLETE) final_status = status;
    return status;
  }

  /// Ends the check of a task that has ended, or returns an earlier one that must go first.
  std::shared_ptr<Task> finish_check() {
    const std::lock_guard lock(mutex);
    if (is_checked) return nullptr;
    for (; !predecessors.empty() && !error; predecessors.pop_back()) {
      Task& earlier = *predecessors.back();
      if (!earlier.is_checked && earlier.poll() <= CL_COMPLETE) return predecessors.back();
      if (earlier.stage == Stage::failed) error = earlier.error;
    }
    predecessors.clear();
    try {
      work->conclude(!error && final_status == CL_COMPLETE);
      if (!error) check(final_status, name.c_str());
    } catch (...) {
      error = std::current_exception();
    }
    outputs.resolve(this, error);
    if (error) stage = Stage::failed;
    is_checked = true;
    return nullptr;
  }
};

inline std::shared_ptr<Task> make_task(std::string_view name, Owned<Work> work,
                                       const Tasks& dependencies, RawBuffers outputs = {}) {
  auto task = std::make_shared<Task>();
  task->name = name;
  task->work = std::move(work);
  task->dependencies = dependencies;
  task->outputs = TaskOutputs(std::move(outputs));
  return task;
}

/// Never destroyed, since their threads are detached.
inline ThreadPool<Task>& pool_for(TaskRole role) {
  using std::chrono::milliseconds;
  // A reduction ends by itself, unless its map or its callbacks wait for something.
  static auto* const reductions = new ThreadPool<Task>(milliseconds(2000), 1);
  static auto* const functions = new ThreadPool<Task>(milliseconds(250), 16);
  static auto* const waits_for_drivers = new ThreadPool<Task>(milliseconds(250), 16);
  if (role == TaskRole::reduction) return *reductions;
  return role == TaskRole::function ? *functions : *waits_for_drivers;
}

/// Prioritises what the task depends on, one at a time, so that a waiter adds one thread at most.
inline void Task::wait_until_settled() {
  for (Tasks needed; !is_settled();) {
    const std::shared_ptr<Task> last = needed.empty() ? nullptr : needed.back();
    Task& task = last ? *last : *this;
    const std::size_t known = needed.size();
    std::unique_lock lock(task.mutex);
    // NOLINTNEXTLINE(modernize-loop-convert): libc++ 14 has no reverse view.
    for (auto earlier = task.dependencies.rbegin(); earlier != task.dependencies.rend();
         ++earlier) {
      if (!(*earlier)->is_settled()) needed.push_back(*earlier);
    }
    if (needed.size() != known) continue;
    if (!task.is_settled()) pool_for(task.role).prioritise(task);
    task.settled.wait(lock, [&] { return task.is_settled(); });
    if (last) needed.pop_back();
  }
}

CLFOLD_END
