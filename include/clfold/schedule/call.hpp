// One call of a reducer, and its passes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "clfold/inputs/mapped_source.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/schedule/reducer.hpp"

namespace clfold::detail {

/// Counts the work of all passes, and calls `Options::progress` when that is due.
class ProgressMeter {
 public:
  CLFOLD_FUNCTION explicit ProgressMeter(const ProgressCallback& callback);

  /// So much work remains, as far as is known.
  void expect(std::uint64_t remaining) { total_ = done_ + remaining; }

  /// A piece of work that stood at `before` now stands at `after`.
  CLFOLD_FUNCTION void advance(std::uint64_t before, std::uint64_t after, bool must_tell = false);

  /// A run to a tolerance may end before its total.
  CLFOLD_FUNCTION void finish();

 private:
  CLFOLD_FUNCTION void tell(double time, double seconds_left);

  const ProgressCallback& callback_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
  std::uint64_t told_ = 0;
  int looks_ = 0;
  std::uint64_t base_ = 0;  // What was done at `base_time_`.
  double base_time_ = 0;
  double origin_ = 0;
  double due_ = 0;
};

struct PassOptions {
  std::uint64_t weight = 1;  // What an element counts for in the progress and the report.
  bool is_saved = true;      // The first such pass, or series of passes, gets the checkpoint.
};

/// For a pass that only looks at something, and is no part of the work that users are told of.
inline constexpr PassOptions aside{.weight = 0, .is_saved = false};

/// What is worth trying first for a queued call: the driver's queue, the thread that submits it, or
/// at once a thread of the library.
enum class Route : std::uint8_t { driver, caller, thread };

class SeriesCheckpoint;

/// Runs jobs one after another, and gives them one progress, one report and one checkpoint. A
/// public call gets it from `run_call`.
class Call {
 public:
  /// `width` is the reducer's `N`.
  CLFOLD_FUNCTION Call(const Reducer& reducer, int width);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  CLFOLD_FUNCTION ~Call();

  [[nodiscard]] const Device& device() const { return reducer_.device(); }
  [[nodiscard]] const Options& options() const { return reducer_.options(); }
  /// For the call's jobs.
  [[nodiscard]] const Launch& launch() const { return launch_; }

  [[nodiscard]] bool has_ranks() const { return reducer_.target_.ranks_ != nullptr; }
  /// Whether several devices or ranks take part.
  [[nodiscard]] bool is_shared() const { return sharer_ != nullptr; }
  static bool would_share(const Reducer& reducer) { return reducer.target_.executor_ != nullptr; }
  /// Whether one runner will get all pieces of a job, once each and in their order.
  [[nodiscard]] bool is_plain() const { return executor() == nullptr; }
  /// For a call of the reducer in a queue of that device.
  CLFOLD_FUNCTION static Route route(const Reducer& reducer, const Device& device);
  /// Says that the host must see the first pass end. A call that is being submitted stops here.
  CLFOLD_FUNCTION static void will_wait();
  [[nodiscard]] const Executor* executor() const {
    return is_shared() ? sharer_ : reducer_.watcher_;
  }

  /// The call's source with its map, which is traced once for all passes. `map` must outlive them.
  template <class T, class S, class M>
  MappedSource& trace(const S& source, M& map) {
    source_ =
        std::make_shared<TracedSource<T, decltype(as_source(source)), M>>(as_source(source), map);
    return *source_;
  }

  /// The job's result, or no bytes if it has no elements.
  CLFOLD_FUNCTION Partial run(const Job& job, PassOptions how = {});

  /// Whether a plain loop of the caller's should read these elements at once, with nothing traced.
  /// They then count as the host's work.
  CLFOLD_FUNCTION bool takes_plain_loop(std::uint64_t count, std::size_t size, bool uses_double);

  /// Between these two, each pass depends on the results of those before, so the checkpoint keeps
  /// them all. They come to at `most` so many units of work.
  CLFOLD_FUNCTION void begin_series(std::uint64_t most);
  CLFOLD_FUNCTION void end_series();

  /// The passes from here on run on the first device alone.
  void keep_to_first_device() { sharer_ = nullptr; }
  /// The passes from here on stay out of the report.
  void close_report() { report_ = nullptr; }

  /// For work that is no `Pass`.
  [[nodiscard]] ProgressMeter& progress() { return progress_; }

  /// Throws unless all ranks have the same numbers. It is for those that act only on the host: no
  /// job's identity has them, so each rank could otherwise get an answer of its own.
  CLFOLD_FUNCTION void agree_on_all(std::span<const double> numbers) const;
  template <class... Number>
  void agree_on(Number... numbers) const {
    agree_on_all(std::array{static_cast<double>(numbers)...});
  }

  /// What `body()` throws is thrown on all ranks, which would otherwise wait for this one.
  template <class Body>
  auto together(const Body& body) const try {
    return body();
  } catch (...) {
    if (has_ranks()) reducer_.target_.ranks_->share_error();
    throw;
  }

  /// Follows the last pass of a call that has not thrown.
  CLFOLD_FUNCTION void finish();

 private:
  friend class Pass;

  CLFOLD_FUNCTION void close() noexcept;

  const Reducer& reducer_;
  Launch launch_;
  const Executor* sharer_;
  Report* report_;
  ProgressMeter progress_;
  std::shared_ptr<MappedSource> source_;
  bool has_checkpoint_;  // That no pass has taken yet.
  bool is_in_series_ = false;
  Owned<SeriesCheckpoint> series_;  // Once a pass has opened it.
};

/// The result of `body(call)`, for a new call of the reducer.
template <class Body>
auto run_call(const Reducer& reducer, int width, const Body& body) {
  Call call(reducer, width);
  return call.together([&] {
    if constexpr (std::is_void_v<decltype(body(call))>) {
      body(call);
      call.finish();
    } else {
      auto result = body(call);
      call.finish();
      return result;
    }
  });
}

/// Runs a job of the library's own, of which nothing is told.
inline Partial run_alone(const Device& device, const Job& job) {
  const Reducer reducer(device);
  return Call(reducer, auto_width).run(job);
}

/// One job of a call, which may be computed in several steps.
class Pass {
 public:
  CLFOLD_FUNCTION Pass(Call& owner, const Job& work, PassOptions how = {});
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  CLFOLD_FUNCTION ~Pass();

  /// The result for the first `end` elements. `end` is the job's count or a multiple of 32, and
  /// does not fall from step to step.
  CLFOLD_FUNCTION Partial run_to(std::uint64_t end);

  // The rest is for its `Run`.

  /// Says how many of the job's `count` are done. Throws if the call has been cancelled.
  CLFOLD_FUNCTION void observe(std::uint64_t done);

  [[nodiscard]] bool has_checkpoint() const { return has_checkpoint_; }
  /// Where the checkpoint of the pass's series is kept, or null if it is in none.
  [[nodiscard]] Owned<SeriesCheckpoint>* series() const {
    return call.is_in_series_ ? &call.series_ : nullptr;
  }

  Call& call;
  const Job& job;

 private:
  CLFOLD_FUNCTION void report() const;

  std::uint64_t weight_;
  bool has_checkpoint_;
  std::uint64_t done_ = 0;
  Owned<Run> run_;
};

}  // namespace clfold::detail

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/schedule/call_inl.hpp"
#endif
