// A call of the library as a command: in the driver's queue if it need not wait, or else on a
// thread.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "clfold/queue/task.hpp"
#include "clfold/runtime/enqueued_call.hpp"
#include "clfold/trace/recorder.hpp"

CLFOLD_BEGIN_WARM

class CallWork final : public Work {
 public:
  CallWork(std::shared_ptr<const DriverQueue> queue, QueuedCall call)
      : queue_(std::move(queue)), call_(std::move(call)) {}

  void start(const Submission& at) override {
    if (is_left_to_host_) {
      // This stands for the commands in the raw queue too.
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the first start has made it.
      require_complete(enqueued_->events().back(), "the commands before a reduction");
      enqueued_.reset();
      call_(false);
      return;
    }
    enqueued_.emplace(at, queue_->device, scratch());
    try {
      const Enqueuing::Scope scope(&*enqueued_);
      finish_ = call_(true);
      call_ = nullptr;
    } catch (const Enqueuing::MustWait&) {
      is_left_to_host_ = true;
    }
    if (enqueued_->events().empty()) enqueued_->add(enqueue_marker);
    if (queue_->profiles) first_ = Handle<cl_event>::share(enqueued_->events().front().get());
    *at.event = enqueued_->events().back().get();
    check(clRetainEvent(*at.event), "clRetainEvent");
  }

  [[nodiscard]] bool is_left_to_host() const override { return is_left_to_host_; }
  [[nodiscard]] bool may_fault() const override { return enqueued_ && enqueued_->has_fetches(); }
  [[nodiscard]] cl_event first_event() const override { return first_.get(); }

  void conclude(bool has_run) override {
    // The thread that finds the command ended may be tracing a map.
    const Enqueuing::Scope blocking(nullptr);
    const BriefAttempt patient(false);
    const Recorder suspended(nullptr);
    const struct Release {
      std::optional<EnqueuedCall>& call;
      ~Release() { call.reset(); }
    } release{enqueued_};
    const FinishCall finish = std::exchange(finish_, nullptr);
    if (!has_run) return;
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a command that has run was started.
    std::string partial = enqueued_->conclude();
    if (finish) finish(std::move(partial));
  }

 private:
  [[nodiscard]] QueuedScratch scratch() const {
    if (!queue_->in_order) return EnqueuedCall::new_scratch(queue_->device);
    if (!queue_->scratch) queue_->scratch = EnqueuedCall::new_scratch(queue_->device);
    return queue_->scratch;
  }

  std::shared_ptr<const DriverQueue> queue_;
  QueuedCall call_;
  FinishCall finish_;
  std::optional<EnqueuedCall> enqueued_;
  Handle<cl_event> first_;
  bool is_left_to_host_ = false;
};

CLFOLD_END
