// Settings of a reducer. None of them changes an answer.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "clfold/core/shared_function.hpp"
#include "clfold/jobs/launch.hpp"
#include "clfold/schedule/report.hpp"

namespace clfold {

namespace detail {

using ProgressCallback = SharedFunction<void(const Progress&)>;

/// Holds a `std::stop_token` or its like, since libc++ has none before version 18.
class StopToken {
 public:
  StopToken() = default;

  template <class Token>
    requires requires(const Token& token) { token.stop_requested(); }
  StopToken(Token token)
      : token_(std::make_shared<Token>(std::move(token))),
        ask_([](const void* own) { return static_cast<const Token*>(own)->stop_requested(); }) {}

  explicit operator bool() const { return token_ != nullptr; }
  [[nodiscard]] bool requested() const { return token_ && ask_(token_.get()); }

 private:
  std::shared_ptr<void> token_;
  bool (*ask_)(const void*) = nullptr;
};

}  // namespace detail

/// A file in which a call saves its work, and from which the same call takes it up again.
class Checkpoint {
 public:
  Checkpoint() = default;

  /// Saves every `interval` seconds, and when the call ends or throws. An empty path means none.
  template <class Path>
    requires std::constructible_from<std::string, const Path&>
  // NOLINTNEXTLINE(modernize-pass-by-value): a `Path` is seldom a string.
  Checkpoint(const Path& path, double interval = 1) : path_(path), interval_(interval) {
    if (!(interval >= 0)) {
      detail::fail<InvalidArgument>({"the interval of a checkpoint is negative or NaN"});
    }
  }

  /// For Windows' `std::filesystem::path`, which is no string.
  template <class Path>
    requires(!std::constructible_from<std::string, const Path&>) &&
            requires(const Path& path) { path.u8string(); }
  Checkpoint(const Path& path, double interval = 1)
      : Checkpoint(reinterpret_cast<const char*>(path.u8string().c_str()), interval) {}

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] double interval() const { return interval_; }

 private:
  std::string path_;
  double interval_ = 1;
};

/// Where a call's work is done.
enum class Place {
  automatic,  ///< On the host until a program is worth its build, or where the host is sooner.
  host,       ///< A call that only a device can do is an `InvalidArgument`.
  device,     ///< It waits for the build, and throws if that fails.
};

/// Settings of a reducer. None of them changes an answer.
struct Options {
  Launch launch{};
  /// Takes `const Progress&`. Called on the caller's thread, about ten times a second.
  detail::ProgressCallback progress{};
  /// A `std::stop_token`. Once a stop is requested, the call throws `Cancelled`.
  detail::StopToken stop{};
  /// Each call fills it, even one that throws.
  Report* report = nullptr;
  /// A path, or a path and the seconds between saves.
  Checkpoint checkpoint{};
  Place place = Place::automatic;
};

}  // namespace clfold
