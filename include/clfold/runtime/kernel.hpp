// Users' own kernels, with the library's type switch and helpers.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "clfold/runtime/kernel_source.hpp"
#include "clfold/runtime/kernel_state.hpp"
#include "clfold/runtime/queue.hpp"
#include "clfold/runtime/quirks.hpp"
#include "clfold/source/build_log.hpp"
#include "clfold/source/group_helpers.hpp"

namespace clfold {
namespace detail {

/// The user's text behind the helpers that it mentions.
CLFOLD_COLD inline ProgramText kernel_program(const Device& device, const KernelSource& source,
                                              Type type, int width) {
  const ProgramText user = KernelSourceAccess::text(source);
  std::vector<Token> tokens = tokenize(user.source);
  const std::string aliases = width_helpers(tokens, type, width);
  for (const Token& token : tokenize(aliases)) tokens.push_back(token);
  VectorHelpers vectors(type);
  vectors.add_mentioned(tokens);
  const std::string body = cat({library_helpers(tokens, type, width, device.has_fp64(),
                                                KernelSourceAccess::catalogues(source)),
                                vectors.text(), group_helpers(tokens, type), aliases, user.source});
  const bool uses_double = type == Type::f64 || mentions_double(tokenize(body));
  return {cat({preamble(uses_double && device.has_fp64()), body}),
          cat({type_defines(type, width), device_options(device), " -cl-kernel-arg-info",
               user.options})};
}

/// A likely cause that the compiler's message would hide, or "".
CLFOLD_COLD inline const char* hint_for(std::string_view source) {
  const std::vector<Token> tokens = tokenize(source);
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i].text == "N" && built_in_type(tokens[i - 1].text).width != 0) {
      return "\nN is a macro for the kernel's width, so a variable needs another name";
    }
  }
  const bool is_path = !tokens.empty() && tokens.back().text == "cl";
  return is_path ? "\nthis looks like a path; KernelSource::from_file reads a file" : "";
}

CLFOLD_COLD inline std::shared_ptr<KernelState> make_kernel(const Device& device,
                                                            const ProgramText& text,
                                                            std::string_view name, Type type) {
  if (type == Type::f64) require_fp64(device);
  try {
    return std::make_shared<KernelState>(device, text, name, type);
  } catch (const BuildError& error) {
    // Only now, because a source may use `double` behind an `#ifdef`.
    if (contains(error.log(), "double")) require_fp64(device);
    const char* own_name = name_in_build_log(device);
    throw BuildError(
        cat({cite_user_lines(error.what(), text.source, own_name), hint_for(text.source)}),
        cite_user_lines(error.log(), text.source, own_name));
  }
}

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
/// An argument is a `Buffer` (for `__global` or `__constant`), a `Local`, an `Image` or a
/// `KernelValue`. A launch that does not suit the kernel or the device is an `InvalidArgument`.
template <Scalar T = float, int N = 1>
  requires Width<N> && (N != auto_width)
class Kernel {
 public:
  /// Builds it on the default device. `name` may be left out if the source has one kernel.
  explicit Kernel(const KernelSource& source, std::string_view name = {})
      : Kernel(clfold::device(), source, name) {}

  Kernel(const Device& device, const KernelSource& source, std::string_view name = {})
      : state_(detail::make_kernel(device,
                                   detail::kernel_program(device, source, detail::type_of<T>, N),
                                   name, detail::type_of<T>)) {}

  /// Runs it on the device's own queue, and returns when it has finished.
  template <detail::Passable... Arguments>
  void operator()(const NDRange& range, const Arguments&... arguments) const {
    detail::LaunchWork<Arguments...> launch(state_, range, arguments...);
    launch.start({device().queue(), 0, nullptr, nullptr});
    detail::finish(device().queue());
    launch.completed();
  }

  /// Checks the launch, puts it into `queue`, and returns at once.
  template <detail::Passable... Arguments>
  Event enqueue(const Queue& queue, const NDRange& range, const Arguments&... arguments) const {
    detail::require_same_context(device(), queue.device(), "a kernel");
    if (queue.device().id() != device().id()) {
      detail::fail<InvalidArgument>({"a kernel that was built for \"", device().name(),
                                     "\" cannot run on \"", queue.device().name(), "\""});
    }
    return detail::QueueAccess::submit(
        queue, info().name,
        std::make_unique<detail::LaunchWork<Arguments...>>(state_, range, arguments...));
  }

  [[nodiscard]] const Device& device() const { return state_->device(); }
  [[nodiscard]] const KernelInfo& info() const { return state_->info(); }
  /// What the OpenCL compiler was given.
  [[nodiscard]] const ProgramText& program() const { return state_->text(); }

 private:
  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace clfold
