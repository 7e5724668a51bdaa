// The definitions for kernel.hpp.
#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "clfold/kernel/build.hpp"
#include "clfold/kernel/kernel.hpp"
#include "clfold/queue/task_outputs.hpp"

CLFOLD_BEGIN_WARM

class LaunchWork final : public Work {
 public:
  LaunchWork(std::shared_ptr<KernelState> kernel, PreparedLaunch launch,
             std::shared_ptr<void> owner)
      : kernel_(std::move(kernel)), owner_(std::move(owner)), launch_(std::move(launch)) {}

  void start(const Submission& at) override { kernel_->enqueue(at, launch_); }

 private:
  std::shared_ptr<KernelState> kernel_;
  std::shared_ptr<void> owner_;
  PreparedLaunch launch_;
};

CLFOLD_FUNCTION RawKernel::RawKernel(const Device& device, const KernelSource& source,
                                     std::string_view name, Type type, int width)
    : state_(build_kernel(device, source, name, type, width)) {}

CLFOLD_FUNCTION void RawKernel::run(const NDRange& range, Arguments arguments) const {
  const PreparedLaunch launch = state().prepare(range, arguments);
  TaskOutputs(state_->outputs(launch)).note_write();
  cl_event event = nullptr;
  state_->enqueue({device().queue(), 0, nullptr, &event, true}, launch);
  // A kernel that fails after its enqueue says so in its event alone.
  require_complete(Handle(event), info().name.c_str());
  launch.check_faults(nullptr);  // Of the commands before it, if a `Queue` has adopted this one.
}

CLFOLD_FUNCTION Event RawKernel::enqueue(const Queue& queue, const NDRange& range,
                                         Arguments arguments, std::shared_ptr<void> owner) const {
  require_same_context(device(), queue.device(), "a kernel");
  if (queue.device().id() != device().id()) {
    fail<InvalidArgument>({"a kernel that was built for \"", device().name(), "\" cannot run on \"",
                           queue.device().name(), "\""});
  }
  PreparedLaunch launch = state_->prepare(range, arguments);
  RawBuffers outputs = state_->outputs(launch);
  Owned<Work> work(new LaunchWork(state_, std::move(launch), std::move(owner)));
  return QueueAccess::launch(queue, info().name, std::move(work), std::move(outputs));
}

CLFOLD_FUNCTION const Device& RawKernel::device() const { return state().device(); }
CLFOLD_FUNCTION const KernelInfo& RawKernel::info() const { return state().info(); }
CLFOLD_FUNCTION const ProgramText& RawKernel::program() const { return state().text(); }

CLFOLD_END
