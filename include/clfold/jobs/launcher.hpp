// What every kind of kernel needs to run on one device: its program, inputs, scratch memory and
// checks.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>

#include "clfold/inputs/binding.hpp"
#include "clfold/jobs/build.hpp"
#include "clfold/jobs/choose_layout.hpp"
#include "clfold/runtime/pooled.hpp"

namespace clfold::detail {

/// A kind of kernel derives from this, sets `most_elements_`, and writes `launch`.
class Launcher : public Runner {
 public:
  [[nodiscard]] std::uint64_t capacity() const override {
    return smaller(most_elements_, inputs_.capacity());
  }

  Partial run(Part part) final {
    const DrainOnFailure drain(queue());
    for (KernelCall& call : kernels_->calls) call.forget_launches();
    return launch(part);
  }

 protected:
  /// `key` tells the program from others that have the same map and layout.
  CLFOLD_NOINLINE Launcher(const Job& job, Device device, const Layout& layout, std::string key)
      : job_(job),
        device_(std::move(device)),
        layout_(layout),
        kernels_(memo(), program_key(std::move(key))),
        scratch_(memo(), "scratch"),
        inputs_(job.map, device_) {
    if (!kernels_->program) kernels_->program = build_program(job, device_);
  }

  /// Launches the kernels for `part`, and ends with `fetch`.
  virtual Partial launch(Part part) = 0;

  [[nodiscard]] cl_command_queue queue() const { return device_.queue(); }
  [[nodiscard]] std::uint64_t compute_units() const { return device_.info().compute_units; }

  /// The program's first or second kernel.
  CLFOLD_NOINLINE KernelCall& kernel(std::size_t slot, const char* name) {
    KernelCall& call = kernels_->calls[slot];
    if (!call) {
      call = KernelCall(device_, kernels_->program, name);
      if (layout_.gpu && job_.method().merge != nullptr) {
        call.leave_room_for(local_state_bytes(job_.map, layout_.width));
      }
    }
    return call;
  }

  /// The group size that the user asks for, or else 1 on a CPU and `most` on a GPU.
  [[nodiscard]] std::size_t group_size(const KernelCall& call, std::size_t most) const {
    const std::size_t asked = job_.launch.group_size;
    const std::size_t wanted = asked != 0 ? asked : layout_.gpu ? most : 1;
    // See `group_on_one_stack` in runtime/quirks.hpp.
    if (device_.is_cpu() && (job_.map.private_bytes != 0 || layout_.batch > 1))
      most = layout_.gpu ? 32 : 1;
    return std::bit_floor(smaller(smaller(wanted, most), call.group_limit()));
  }

  /// The work-items that the user asks for, or else `usual`.
  [[nodiscard]] std::uint64_t work_items(std::uint64_t usual) const {
    return job_.launch.work_items != 0 ? job_.launch.work_items : usual;
  }

  /// Starts the kernel's arguments with the `INPUTS` for `part`. Returns whether every array can
  /// be read in aligned vectors.
  CLFOLD_NOINLINE bool bind(KernelCall& call, Part part) {
    call.begin().add(part.first).add(part.end());
    if (layout_.stoppable) call.add(DriverWait::current->stop_flag());
    return inputs_.bind(call, part, layout_.width, *scratch_);
  }

  /// One of the job's own buffers, of at least `bytes`. Its content is unspecified.
  cl_mem scratch(std::size_t slot, std::size_t bytes) {
    return scratch_->reserve(device_, Graph::array_limit + slot, bytes);
  }

  /// The same, with `bytes` zeros in it for the next launch.
  cl_mem zeroed(std::size_t slot, std::size_t bytes) {
    cl_mem memory = scratch(slot, bytes);
    cl_event event = nullptr;
    enqueue_zero(queue(), memory, 0, bytes, &event);
    zeroings_.push_back(Handle(event));
    return memory;
  }

  /// Scratch memory for what the next launch writes once, and only `fetch` reads.
  cl_mem result(std::size_t slot, std::size_t bytes) {
    cl_mem pinned = scratch_->pinned.for_kernel(device_, bytes);
    return pinned != nullptr ? pinned : scratch(slot, bytes);
  }

  /// Waits for the launches, checks them, and returns the first `bytes` of `memory`.
  CLFOLD_NOINLINE Partial fetch(cl_mem memory, std::size_t bytes) {
    Partial result(bytes, '\0');
    wait_for_driver(Wait::launch, [&] {
      if (bytes == 0) {
        finish(queue());
      } else if (!scratch_->pinned.read(device_, memory, result)) {
        read(queue(), memory, 0, bytes, result.data());
      }
      for (; !zeroings_.empty(); zeroings_.pop_back())
        confirm(zeroings_.back(), "zeroing a buffer");
      for (KernelCall& call : kernels_->calls) call.confirm_launches();
      program_has_run(kernels_->program);
    });
    return result;
  }

  const Job& job_;
  const Device device_;
  const Layout layout_;
  std::uint64_t most_elements_ = std::uint64_t{1} << 30U;

 private:
  struct Kernels {
    Program program;
    std::array<KernelCall, 2> calls;
  };

  [[nodiscard]] std::string program_key(std::string key) const {
    Graph::append_counted(key, &layout_, sizeof layout_);
    key += static_cast<char>(job_.type);
    job_.map.append_key(key);
    return key;
  }

  [[nodiscard]] Memo& memo() const {
    require_own_process();
    return DeviceAccess::state(device_).memo;
  }

  Pooled<Kernels> kernels_;
  Pooled<Scratch> scratch_;
  InputBinding inputs_;
  List<Handle<cl_event>> zeroings_;
};

}  // namespace clfold::detail
