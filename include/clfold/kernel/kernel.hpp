// Users' own kernels, with the library's type switch and helpers.
#pragma once

#include <initializer_list>
#include <memory>
#include <string_view>
#include <tuple>

#include "clfold/kernel/arguments.hpp"
#include "clfold/kernel/info.hpp"
#include "clfold/kernel/source.hpp"
#include "clfold/queue/queue.hpp"

namespace clfold {
namespace detail {

/// A `Kernel` without its type and width.
class RawKernel {
 public:
  using Arguments = std::initializer_list<KernelArgument>;

  CLFOLD_FUNCTION RawKernel(const Device& device, const KernelSource& source, std::string_view name,
                            Type type, int width);

  CLFOLD_FUNCTION void run(const NDRange& range, Arguments arguments) const;
  /// `owner` keeps alive what the arguments borrow, since the launch may be held back.
  CLFOLD_FUNCTION Event enqueue(const Queue& queue, const NDRange& range, Arguments arguments,
                                std::shared_ptr<void> owner) const;

  [[nodiscard]] CLFOLD_FUNCTION const Device& device() const;
  [[nodiscard]] CLFOLD_FUNCTION const KernelInfo& info() const;
  [[nodiscard]] CLFOLD_FUNCTION const ProgramText& program() const;

 private:
  [[nodiscard]] KernelState& state() const { return *require_not_moved(state_, "Kernel"); }

  std::shared_ptr<KernelState> state_;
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
      : raw_(device, source, name, detail::type_of<T>, N) {}

  /// Runs it on the device's own queue, and returns when it has finished.
  template <detail::Passable... Arguments>
  void operator()(const NDRange& range, const Arguments&... arguments) const {
    raw_.run(range, {detail::describe_argument(arguments)...});
  }

  /// Checks the launch, and puts it into `queue` without waiting for it.
  template <detail::Passable... Arguments>
  Event enqueue(const Queue& queue, const NDRange& range, const Arguments&... arguments) const {
    const auto copies = std::make_shared<std::tuple<Arguments...>>(arguments...);
    const auto enqueue_copies = [&](const auto&... copy) {
      return raw_.enqueue(queue, range, {detail::describe_argument(copy)...}, copies);
    };
    return std::apply(enqueue_copies, *copies);
  }

  [[nodiscard]] const Device& device() const { return raw_.device(); }
  [[nodiscard]] const KernelInfo& info() const { return raw_.info(); }
  /// What the OpenCL compiler was given.
  [[nodiscard]] const ProgramText& program() const { return raw_.program(); }

 private:
  detail::RawKernel raw_;
};

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/kernel/kernel_inl.hpp"
#endif
