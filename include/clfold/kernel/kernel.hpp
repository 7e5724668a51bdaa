// Users' own kernels, with the library's type switch and helpers.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "clfold/kernel/source.hpp"
#include "clfold/kernel/state.hpp"
#include "clfold/queue/queue.hpp"

namespace clfold {
namespace detail {

/// Defined in build.hpp.
CLFOLD_FUNCTION std::shared_ptr<KernelState> make_kernel(const Device& device,
                                                         const KernelSource& source,
                                                         std::string_view name, Type type,
                                                         int width);

/// A launch that owns its arguments, since it may be held back.
template <class... Arguments>
class LaunchWork : public Work {
 public:
  LaunchWork(std::shared_ptr<KernelState> kernel, const NDRange& range, const Arguments&... given)
      : kernel_(std::move(kernel)),
        values_(given...),
        arguments_(std::apply(
            [](const auto&... value) { return List{describe_argument(value)...}; }, values_)),
        geometry_(kernel_->prepare(range, arguments_)) {}

  void start(const Submission& at) override { kernel_->enqueue(at, geometry_, arguments_); }
  void completed() const override {
    if (volume(geometry_.items) != 0) kernel_->has_run();
  }

 private:
  using List = std::array<KernelArgument, sizeof...(Arguments)>;

  std::shared_ptr<KernelState> kernel_;
  std::tuple<Arguments...> values_;
  List arguments_;
  Geometry geometry_;
};

}  // namespace detail

/// One `__kernel` function, built with `-D TYPE1=T -D N=N`. A cheap, thread-safe reference.
///
/// An argument is a `Buffer` or `unchecked` (for `__global` or `__constant`), a `Local`, an `Image`
/// or a `KernelValue`. A launch that does not suit the kernel or the device is an
/// `InvalidArgument`.
template <Scalar T = float, int N = 1>
  requires Width<N> && (N != auto_width)
class Kernel {
 public:
  /// Builds it on the default device. `name` may be left out if the source has one kernel.
  explicit Kernel(const KernelSource& source, std::string_view name = {})
      : Kernel(clfold::device(), source, name) {}

  Kernel(const Device& device, const KernelSource& source, std::string_view name = {})
      : state_(detail::make_kernel(device, source, name, detail::type_of<T>, N)) {}

  /// Runs it on the device's own queue, and returns when it has finished.
  template <detail::Passable... Arguments>
  void operator()(const NDRange& range, const Arguments&... arguments) const {
    detail::LaunchWork<Arguments...> launch(state(), range, arguments...);
    cl_event event = nullptr;
    launch.start({device().queue(), 0, nullptr, &event, true});
    // A kernel that fails after its enqueue says so in its event alone.
    detail::require_complete(detail::Handle(event), info().name.c_str());
    launch.completed();
  }

  /// Checks the launch, and puts it into `queue` without waiting for it.
  template <detail::Passable... Arguments>
  Event enqueue(const Queue& queue, const NDRange& range, const Arguments&... arguments) const {
    detail::require_same_context(device(), queue.device(), "a kernel");
    if (queue.device().id() != device().id()) {
      detail::fail<InvalidArgument>({"a kernel that was built for \"", device().name(),
                                     "\" cannot run on \"", queue.device().name(), "\""});
    }
    return detail::QueueAccess::launch(
        queue, info().name,
        std::make_unique<detail::LaunchWork<Arguments...>>(state_, range, arguments...));
  }

  [[nodiscard]] const Device& device() const { return state()->device(); }
  [[nodiscard]] const KernelInfo& info() const { return state()->info(); }
  /// What the OpenCL compiler was given.
  [[nodiscard]] const ProgramText& program() const { return state()->text(); }

 private:
  [[nodiscard]] const std::shared_ptr<detail::KernelState>& state() const {
    return detail::unmoved(state_, "Kernel");
  }

  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/kernel/build.hpp"
#endif
