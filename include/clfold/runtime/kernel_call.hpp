// Sets a kernel's arguments, launches it, and checks that it ran.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "clfold/runtime/commands.hpp"
#include "clfold/runtime/program.hpp"

CLFOLD_BEGIN_WARM

/// One kernel object, whose arguments are set in order. For one thread at a time.
class KernelCall {
 public:
  KernelCall() = default;
  KernelCall(const Device& device, const Program& program, const char* name)
      : kernel_(create("clCreateKernel", clCreateKernel, program->get(), name)),
        program_(program),
        name_(checksum(name)),
        queue_(device.queue()) {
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

  explicit operator bool() const { return static_cast<bool>(kernel_); }
  [[nodiscard]] std::size_t group_limit() const { return group_limit_; }
  /// The local memory that is left for arguments.
  [[nodiscard]] std::uint64_t local_room() const { return local_room_; }

  /// Lowers the group limit until each work-item has this much local memory.
  void leave_room_for(std::size_t item_bytes) {
    group_limit_ = static_cast<std::size_t>(std::min<std::uint64_t>(
        std::max<std::uint64_t>(local_room_ / item_bytes, 1), group_limit_));
  }

  /// The arguments that have been set since the start.
  [[nodiscard]] cl_uint arguments() const { return next_; }

  /// Starts again, after the first `kept` arguments.
  KernelCall& begin(cl_uint kept = 0) {
    next_ = kept;
    return *this;
  }
  KernelCall& add_bytes(const void* data, std::size_t size) {
    check(clSetKernelArg(kernel_.get(), next_++, size, data), "clSetKernelArg");
    return *this;
  }
  template <class T>
  KernelCall& add(const T& value) {
    return add_bytes(static_cast<const void*>(&value),
                     sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be cl_mem.
  }
  KernelCall& add_local(std::size_t bytes) {
    if (bytes > local_room_) {
      fail<DeviceError>({"the kernel needs ", bytes,
                         " more bytes of local memory, and the device has ", local_room_, " left"});
    }
    return add_bytes(nullptr, bytes);
  }

  /// Puts `groups` groups of `group_size` work-items into the device's queue, and as many again in
  /// each further layer.
  void launch(std::size_t groups, std::size_t group_size, std::size_t layers = 1) {
    const Variant::Sizes items{groups * group_size, layers, 1};
    const Variant::Sizes group{group_size, 1, 1};
    program_->launch(name_, queue_, {items, group, false}, [&] {
      cl_event event = nullptr;
      check(clEnqueueNDRangeKernel(queue_, kernel_.get(), layers > 1 ? 2 : 1, nullptr, items.data(),
                                   group.data(), 0, nullptr, &event),
            "clEnqueueNDRangeKernel");
      launches_.emplace_back(event);
      return event;
    });
  }

  /// Throws if a launch has failed. Its output would still hold an earlier call's answer.
  void confirm_launches() {
    for (const Handle<cl_event>& launch : launches_) confirm(launch, "running a kernel");
    forget_launches();
  }
  void forget_launches() { launches_.clear(); }

 private:
  Handle<cl_kernel> kernel_;
  Program program_;
  std::uint64_t name_ = 0;  // Its checksum.
  cl_command_queue queue_ = nullptr;
  std::vector<Handle<cl_event>> launches_;
  std::size_t group_limit_ = 1;
  std::uint64_t local_room_ = 0;
  cl_uint next_ = 0;
};

CLFOLD_END
