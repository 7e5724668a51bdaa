// What a command of a queue does, apart from when it runs.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "clfold/core/error.hpp"
#include "clfold/core/owned.hpp"
#include "clfold/core/shared_function.hpp"
#include "clfold/core/text.hpp"
#include "clfold/runtime/cl.hpp"

namespace clfold::detail {

struct Submission;

/// What a task does, with all that it needs for that.
struct Work {
  Work() = default;
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  virtual ~Work() = default;

  /// Enqueues the command or, on the host, where the submission has no queue, does the work.
  virtual void start(const Submission& submission) = 0;

  /// Whether the command has turned out to be a mere marker, and the work to be the host's.
  [[nodiscard]] virtual bool is_left_to_host() const { return false; }

  /// Whether `conclude` may find a fault, once the command has been started.
  [[nodiscard]] virtual bool may_fault() const { return false; }

  /// Follows the end of a command, and may fail it by throwing if it `has_run`.
  virtual void conclude(bool /*has_run*/) {}

  /// Of a command that the driver has as several, or else null.
  [[nodiscard]] virtual cl_event first_event() const { return nullptr; }
};

template <class Function>
struct WorkOf : Work {
  explicit WorkOf(Function body) : function(std::move(body)) {}
  void start(const Submission& submission) override { function(submission); }
  Function function;
};

template <class Function>
Owned<Work> make_work(Function function) {
  return Owned<Work>(new WorkOf<Function>(std::move(function)));
}

/// Makes a result of the partial that a call's kernels have left.
using FinishCall = SharedFunction<void(std::string)>;

/// Makes a call of the library. If it is told that it is being enqueued, it may leave a rest to do.
using QueuedCall = SharedFunction<FinishCall(bool)>;

struct Task;
using Tasks = std::vector<std::shared_ptr<Task>>;

/// What a task is for. Tasks of different roles do not compete for threads.
enum class TaskRole : std::uint8_t { transfer, launch, function, reduction };

/// What `state` points to. Only a move leaves the public `type` that holds it without one.
template <class State>
const std::shared_ptr<State>& require_not_moved(const std::shared_ptr<State>& state,
                                                const char* type) {
  if (!state) fail<InvalidArgument>({"this ", type, " was moved from"});
  return state;  // NOLINT(bugprone-return-const-ref-from-parameter): callers pass a member.
}

}  // namespace clfold::detail
