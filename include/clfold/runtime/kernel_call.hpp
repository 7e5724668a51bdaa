// Sets a kernel's arguments, runs it, and checks that it ran.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "clfold/runtime/commands.hpp"
#include "clfold/runtime/program.hpp"

namespace clfold::detail {

/// One kernel, whose arguments are set in order. The driver launches it, or the team calls it if
/// its program is direct. For one thread at a time.
class KernelCall {
 public:
  KernelCall() = default;
  KernelCall(const Device& device, const Program& program, const char* name)
      : state_(&DeviceAccess::state(device)), program_(program) {
    if (program->code) {
      entry_ = program->code->entry(name);
    } else {
      open(device, name);
    }
  }

  explicit operator bool() const { return program_ != nullptr; }
  [[nodiscard]] bool is_direct() const { return entry_ != nullptr; }
  [[nodiscard]] std::size_t group_limit() const { return group_limit_; }
  /// The local memory that is left for arguments.
  [[nodiscard]] std::uint64_t local_room() const { return local_room_; }

  /// Lowers the group limit until each work-item has this much local memory.
  void leave_room_for(std::size_t item_bytes) {
    group_limit_ = static_cast<std::size_t>(std::min<std::uint64_t>(
        std::max<std::uint64_t>(local_room_ / item_bytes, 1), group_limit_));
  }

  /// Marks the arguments that have been set since the start.
  [[nodiscard]] cl_uint arguments() const { return next_; }

  /// Starts again, after the arguments that were marked as `kept`.
  KernelCall& begin(cl_uint kept = 0) {
    next_ = kept;
    return *this;
  }
  KernelCall& add_bytes(const void* data, std::size_t size) {
    if (!is_direct()) return set(data, size);
    const auto words = static_cast<cl_uint>(divide_up(size, sizeof words_[0]));
    if (words_.size() < next_ + words) words_.resize(next_ + words);
    std::memcpy(&words_[next_], data, size);
    next_ += words;
    return *this;
  }
  template <class T>
    requires(!std::is_pointer_v<T>)
  KernelCall& add(const T& value) {
    return add_bytes(&value, sizeof value);
  }
  /// `pointer` is a `cl_mem` for a launch, and an address for a direct call.
  KernelCall& add_pointer(const void* pointer) {
    return add_bytes(static_cast<const void*>(&pointer), sizeof pointer);
  }
  KernelCall& add(const Memory* memory) {
    if (is_direct()) return add_pointer(reach(*state_, *memory));
    return add_pointer(memory->handle(state_->context.get()));
  }
  KernelCall& add_local(std::size_t bytes) {
    if (bytes > local_room_) {
      fail<DeviceError>({"the kernel needs ", bytes,
                         " more bytes of local memory, and the device has ", local_room_, " left"});
    }
    return set(nullptr, bytes);
  }

  /// Runs `groups` groups of `group_size` work-items, and as many again in each further layer. A
  /// launch goes into the call's queue, and a direct call is over when this returns.
  void launch(std::size_t groups, std::size_t group_size, std::size_t layers = 1) {
    if (is_direct()) {
      call(groups * group_size, layers);
      return;
    }
    const Variant::Sizes items{groups * group_size, layers, 1};
    const Variant::Sizes group{group_size, 1, 1};
    const Enqueuing* later = Enqueuing::current;
    cl_command_queue ordered = later == nullptr ? state_->queue.get() : later->in_order_queue();
    program_->launch(name_, ordered, {items, group, false}, [&] {
      return submit(*state_, launches_, [&](const Submission& at) {
        check(clEnqueueNDRangeKernel(at.queue, kernel_.get(), layers > 1 ? 2 : 1, nullptr,
                                     items.data(), group.data(), at.count, at.wait_list, at.event),
              "clEnqueueNDRangeKernel");
      });
    });
  }

  /// Throws if a launch has failed. Its output would still hold an earlier call's answer.
  void confirm_launches() {
    for (const Handle<cl_event>& launch : launches_) confirm(launch, "running a kernel");
    forget_launches();
  }
  void forget_launches() { launches_.clear(); }

  TeamPlan plan;  // For direct calls.

 private:
  KernelCall& set(const void* data, std::size_t size) {
    check(clSetKernelArg(kernel_.get(), next_++, size, data), "clSetKernelArg");
    return *this;
  }

  void open(const Device& device, const char* name) {
    kernel_ = create("clCreateKernel", clCreateKernel, program_->get(), name);
    name_ = checksum(name);
    const DeviceInfo& info = device.info();
    group_limit_ =
        std::min({kernel_query<std::size_t>(kernel_.get(), device.id(), CL_KERNEL_WORK_GROUP_SIZE),
                  info.max_group_size, info.max_group_extent[0]});
    const auto own = kernel_query<cl_ulong>(kernel_.get(), device.id(), CL_KERNEL_LOCAL_MEM_SIZE);
    if (own > info.local_memory) {
      fail<DeviceError>({"the kernel needs ", own, " bytes of local memory, and \"", info.name,
                         "\" has ", info.local_memory});
    }
    // An argument may have to be padded to its alignment.
    local_room_ = info.local_memory - std::min(own + 64, info.local_memory);
  }

  void call(std::size_t items, std::size_t layers) const {
    constexpr std::size_t pieces_for_each =
        64;  // Member. More would not even out the load further.
    const std::size_t all = items * layers;
    const std::size_t each = std::max<std::size_t>(all / (pieces_for_each * plan.members), 1);
    const auto work = [=, entry = entry_, words = words_.data()](std::size_t piece, unsigned) {
      for (std::size_t i = piece * each; i < std::min(piece * each + each, all); ++i)
        entry(words, layers == 1 ? i : i % items, layers == 1 ? 0 : i / items, items);
    };
    wait_for_driver(Wait::launch, [&] { Team::shared().run(divide_up(all, each), plan, work); });
  }

  const DeviceState* state_ = nullptr;  // Which owns this, in its memo.
  Program program_;
  cl_uint next_ = 0;
  std::size_t group_limit_ = 1;

  DirectEntry entry_ = nullptr;
  std::vector<std::uint64_t> words_;  // Its arguments.

  Handle<cl_kernel> kernel_;
  std::uint64_t name_ = 0;  // Its checksum.
  std::vector<Handle<cl_event>> launches_;
  std::uint64_t local_room_ = 0;
};

}  // namespace clfold::detail
