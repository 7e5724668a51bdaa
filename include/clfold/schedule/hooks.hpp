// The options that watch over a call. Each constructor is a template that names the code behind
// its option, so a program that sets none compiles none of it.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/checkpoint/shared.hpp"
#include "clfold/core/clock.hpp"
#include "clfold/schedule/report.hpp"

namespace clfold {

struct Options;
class Checkpoint;

namespace detail {

class Job;
class Run;
class CheckpointFile;
struct CheckpointAccess;

// Defined in supervised_run.hpp and checkpoint/open.hpp.
CLFOLD_FUNCTION std::unique_ptr<Run> supervise_one(const Device& device, const Options& options,
                                                   const Job& job);
CLFOLD_FUNCTION std::unique_ptr<Run> supervise_several(const std::vector<Device>& devices,
                                                       const Options& options, const Job& job);
CLFOLD_FUNCTION std::unique_ptr<CheckpointFile> open_checkpoint(
    const std::string& path, double interval, SharedCheckpoint* shared, const Job& job,
    const std::vector<Device>& devices, bool keeps_promise);

using Supervise = std::unique_ptr<Run> (*)(const Device&, const Options&, const Job&);

class ProgressHook {
 public:
  ProgressHook() = default;
  ProgressHook(std::nullptr_t /*none*/) {}

  /// A null pointer or an empty `std::function` is no callback.
  template <std::invocable<const Progress&> Callback>
  ProgressHook(Callback callback) {
    if constexpr (std::is_assignable_v<Callback&, std::nullptr_t>) {
      if (!callback) return;
    }
    supervise = supervise_one;
    callback_ = std::make_shared<Callback>(std::move(callback));
    call_ = [](void* erased, const Progress& progress) {
      (*static_cast<Callback*>(erased))(progress);
    };
  }

  /// Of a call that knows how much all its passes can come to.
  struct Whole {
    std::uint64_t total = 0;
    double origin = now();
    double due = 0;
  };

  void operator()(Progress progress) const {
    if (!callback_) return;
    progress.done = progress.done * weight + earlier;
    progress.total += earlier;
    if (whole != nullptr) {
      const double time = now();
      if (time < whole->due) return;
      whole->due = time + 0.1;
      progress = of_whole(progress.done);
      const auto done = static_cast<double>(progress.done);
      progress.seconds_left =
          done == 0 ? HUGE_VAL
                    : progress.seconds * (static_cast<double>(progress.total) - done) / done;
    }
    call_(callback_.get(), progress);
  }

  /// Follows the last pass of a `whole`.
  void finish() const {
    if (callback_) call_(callback_.get(), of_whole(earlier));
  }

  Supervise supervise = nullptr;
  std::uint64_t earlier = 0;  // The elements of the call's earlier passes.
  std::uint64_t weight = 1;   // What an element of this pass counts for.
  Whole* whole = nullptr;

 private:
  [[nodiscard]] Progress of_whole(std::uint64_t done) const {
    return {done, std::max(whole->total, done), now() - whole->origin, 0};
  }

  std::shared_ptr<void> callback_;
  void (*call_)(void*, const Progress&) = nullptr;
};

class StopHook {
 public:
  StopHook() = default;
  template <class Token>
    requires requires(const Token& token) { token.stop_requested(); }
  StopHook(Token token)
      : supervise(supervise_one),
        token_(std::make_shared<Token>(std::move(token))),
        ask_([](const void* erased) {
          return static_cast<const Token*>(erased)->stop_requested();
        }) {}

  [[nodiscard]] bool requested() const { return token_ && ask_(token_.get()); }

  Supervise supervise = nullptr;

 private:
  std::shared_ptr<const void> token_;
  bool (*ask_)(const void*) = nullptr;
};

struct ReportHook {
  ReportHook() = default;
  ReportHook(Report* destination)
      : supervise(destination != nullptr ? supervise_one : nullptr), to(destination) {}

  Supervise supervise = nullptr;
  Report* to = nullptr;
  bool adds = false;  // To what the call's earlier passes have reported.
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
    if (path_.empty()) return;
    supervise_ = detail::supervise_one;
    open_ = detail::open_checkpoint;
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] double interval() const { return interval_; }

 private:
  friend struct detail::CheckpointAccess;

  std::string path_;
  double interval_ = 1;
  detail::Supervise supervise_ = nullptr;
  detail::SharedCheckpoint* shared_ = nullptr;
  std::unique_ptr<detail::CheckpointFile> (*open_)(const std::string&, double,
                                                   detail::SharedCheckpoint*, const detail::Job&,
                                                   const std::vector<Device>&, bool) = nullptr;
};

struct detail::CheckpointAccess {
  static Supervise supervise(const Checkpoint& checkpoint) { return checkpoint.supervise_; }
  static SharedCheckpoint*& shared(Checkpoint& checkpoint) { return checkpoint.shared_; }
  static auto opener(const Checkpoint& checkpoint) { return checkpoint.open_; }
};

}  // namespace clfold
