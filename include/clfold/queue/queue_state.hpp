// What all copies of a `Queue` share: its order, and the tasks that are not known to have ended.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "clfold/queue/event.hpp"
#include "clfold/queue/exit_wait.hpp"
#include "clfold/queue/scheduler.hpp"
#include "clfold/runtime/commands.hpp"

CLFOLD_BEGIN_WARM

/// What to add to the device's clock to get the host's. OpenCL 1.2 has no call for that, but a
/// command is stamped just after the host asks for it: the least delay seen is the best estimate.
inline std::int64_t measure_clock_offset(const Device& device) {
  // A queue of its own, because an adopted one may be busy or blocked.
  const Handle queue = create_queue(device.context(), device.id(), CL_QUEUE_PROFILING_ENABLE);
  // A marker would be simpler, but see `unstamped_marker` in runtime/quirks.hpp.
  const Handle byte = create_memory(device, allocation_flags(device), 1, nullptr);
  std::int64_t offset = std::numeric_limits<std::int64_t>::min();
  for (int attempt = 0; attempt < 4; ++attempt) {
    cl_event event = nullptr;
    const std::int64_t before = host_nanoseconds();
    enqueue_zero({queue.get(), 0, nullptr, &event, true}, byte.get(), 1);
    const Handle owner(event);
    check(clWaitForEvents(1, &event), "clWaitForEvents");
    offset = std::max(offset, before - device_nanoseconds(event, CL_PROFILING_COMMAND_QUEUED));
  }
  return offset;
}

/// A task's place in its queue, beyond its wait list.
enum class Order : std::uint8_t { plain, after_all, barrier };

class QueueState final : AwaitedAtExit {
 public:
  QueueState(const Device& device, Handle<cl_command_queue> queue) {
    auto driver_queue = std::make_shared<DriverQueue>(device, std::move(queue));
    cl_command_queue raw = driver_queue->queue.get();
    driver_queue->in_order = !has_property(raw, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    driver_queue->profiles = has_property(raw, CL_QUEUE_PROFILING_ENABLE);
    if (driver_queue->profiles) driver_queue->clock_offset = measure_clock_offset(device);
    driver_queue_ = std::move(driver_queue);
    register_queue();
  }
  /// On the host device.
  QueueState(const Device& host, bool in_order) {
    auto driver_queue = std::make_shared<DriverQueue>(host, Handle<cl_command_queue>());
    driver_queue->in_order = in_order;
    driver_queue_ = std::move(driver_queue);
    register_queue();
  }
  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;

  /// Waits for what will end by itself. What waits for the user could wait for ever, and a host
  /// function that held the last copy of the queue would wait for itself.
  ~QueueState() {
    if (is_forked_child) return;
    unregister_queue();
    if (task_of_thread() != nullptr) return;
    for (const auto& task : pending_) {
      if (!waits_for_external(*task)) wait_for_error(*task);
    }
  }

  [[nodiscard]] const DriverQueue& driver_queue() const { return *driver_queue_; }
  [[nodiscard]] std::shared_ptr<const DriverQueue> shared_queue() const { return driver_queue_; }

  Event submit(std::shared_ptr<Task> task, Order order) {
    require_own_process();
    task->driver_queue = driver_queue_;
    if (!driver_queue_->queue && task->kind == Task::Kind::command) {
      task->kind = Task::Kind::host;
      task->role = TaskRole::reduction;  // It can then share the thread of the call before it.
      task->queued = host_nanoseconds();
    }
    Tasks ended;  // Destroyed outside the lock.
    {
      const std::lock_guard lock(mutex_);
      host_bytes_ += task->host_bytes;
      if (pending_.size() >= next_pruning_ || host_bytes_ > host_bytes_per_pruning) ended = prune();
      if (order != Order::plain && !driver_queue_->in_order) {
        task->dependencies.insert(task->dependencies.end(), pending_.begin(), pending_.end());
      }
      // In order, the driver itself keeps a command behind one that it already has.
      const bool is_implied = driver_queue_->in_order && task->kind == Task::Kind::command &&
                              last_barrier_ && last_barrier_->stage == Task::Stage::submitted;
      if (last_barrier_)
        (is_implied ? task->predecessors : task->dependencies).push_back(last_barrier_);
      Scheduler::find_externals(*task);
      if (order == Order::barrier || driver_queue_->in_order) last_barrier_ = task;
      pending_.push_back(task);
    }
    Scheduler::schedule(task);
    return EventAccess::make(std::move(task));
  }

  Event submit_to_host(std::shared_ptr<Task> task) {
    // The marker stands for the commands that were put into the raw queue.
    if (driver_queue_->in_order && driver_queue_->is_exposed)
      submit_marker("marker", task->dependencies, Order::plain);
    task->kind = Task::Kind::host;
    task->queued = host_nanoseconds();
    return submit(std::move(task), Order::plain);
  }

  Event submit_marker(std::string_view name, const Tasks& dependencies, Order order) {
    return submit(make_task(name, make_work(&enqueue_marker), dependencies), order);
  }

  void finish() {
    require_own_process();
    refuse_long_wait();
    if (Task::is_called_from(driver_queue_.get())) {
      fail<InvalidArgument>({"a host function cannot finish its own queue"});
    }
    Tasks tasks;
    {
      const std::lock_guard lock(mutex_);
      tasks = pending_;
    }
    for (const auto& task : tasks) {
      if (!task->is_settled()) wait_for_error(*task);
    }
    cl_command_queue raw = driver_queue_->queue.get();
    const cl_int status = raw != nullptr ? clFinish(raw) : CL_SUCCESS;
    std::exception_ptr first;
    for (const auto& task : tasks) {
      const std::exception_ptr error = wait_for_error(*task, status == CL_SUCCESS);
      if (!first) first = error;
    }
    forget(tasks);
    if (first) std::rethrow_exception(first);
    check(status, "clFinish");
  }

 private:
  // Asking the driver is slow, so ended tasks are dropped in batches, or once they hold much
  // memory.
  static constexpr std::size_t tasks_per_pruning = 64;
  static constexpr std::size_t host_bytes_per_pruning = std::size_t{16} << 20U;

  static bool waits_for_external(const Task& task) {
    for (const auto& external : task.externals) {
      if (!external->is_settled()) return true;
    }
    return false;
  }

  void add_unfinished(Unfinished& work) override {
    const std::lock_guard lock(mutex_);
    for (const auto& task : pending_) {
      if (task->role == TaskRole::transfer || waits_for_external(*task)) continue;
      try {
        const EventStatus status = EventAccess::make(task).status();
        if (status == EventStatus::complete || status == EventStatus::failed) continue;
        ++work.count;
        work.may_build = work.may_build || task->role != TaskRole::function;
      } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): a lost device does no more.
      }
    }
  }

  static std::exception_ptr wait_for_error(Task& task, bool is_drained = false) noexcept {
    try {
      task.wait(is_drained);
    } catch (...) {
      return std::current_exception();
    }
    return nullptr;
  }

  /// How many of the oldest tasks are known to be complete without asking each.
  [[nodiscard]] std::size_t surely_complete() const {
    if (!driver_queue_->in_order || !quirks_of(driver_queue_->device).slow_status) return 0;
    constexpr std::size_t stride = 16;
    std::size_t count = 0;
    for (; count + stride <= pending_.size(); count += stride) {
      const Task& last = *pending_[count + stride - 1];
      if (last.stage != Task::Stage::submitted || execution_status(last.event) != CL_COMPLETE)
        break;
    }
    return count;
  }

  /// Takes out the tasks that have ended, but for the first failure, which `finish` reports.
  Tasks prune() {
    Tasks kept;
    bool has_failure = false;
    bool is_busy = false;  // In order, nothing behind an unfinished task is worth asking about.
    const std::size_t complete = surely_complete();
    for (std::size_t i = 0; i < pending_.size(); ++i) {
      const auto& task = pending_[i];
      if (i < complete && task->stage == Task::Stage::submitted) task->final_status = CL_COMPLETE;
      const EventStatus status = is_busy ? EventStatus::waiting : EventAccess::make(task).status();
      if (status == EventStatus::complete) continue;
      if (status == EventStatus::failed && std::exchange(has_failure, true)) continue;
      is_busy = driver_queue_->in_order && status != EventStatus::failed;
      kept.push_back(task);
    }
    next_pruning_ = 2 * kept.size() + tasks_per_pruning;
    host_bytes_ = 0;
    return std::exchange(pending_, std::move(kept));
  }

  /// Drops `ended`, an earlier copy of `pending_`, to which other threads may have added since.
  void forget(const Tasks& ended) {
    const std::lock_guard lock(mutex_);
    auto newer = pending_.begin();
    for (const auto& task : ended) {
      if (newer != pending_.end() && *newer == task) ++newer;
      if (task == last_barrier_) last_barrier_ = nullptr;
    }
    pending_.erase(pending_.begin(), newer);
    if (pending_.empty()) last_barrier_ = nullptr;  // It may have been pruned.
  }

  std::shared_ptr<const DriverQueue> driver_queue_;
  std::mutex mutex_;
  Tasks pending_;
  std::shared_ptr<Task> last_barrier_;  // In order, every task is one.
  std::size_t next_pruning_ = tasks_per_pruning;
  std::size_t host_bytes_ = 0;
};

CLFOLD_END
