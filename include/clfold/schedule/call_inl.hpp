// The definitions for call.hpp.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <utility>

#include "clfold/checkpoint/series.hpp"
#include "clfold/core/clock.hpp"
#include "clfold/runtime/raw_buffer.hpp"
#include "clfold/schedule/call.hpp"
#include "clfold/schedule/place.hpp"
#include "clfold/schedule/run.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION ProgressMeter::ProgressMeter(const ProgressCallback& callback)
    : callback_(callback), origin_(callback ? now() : 0) {}

CLFOLD_FUNCTION void ProgressMeter::advance(std::uint64_t before, std::uint64_t after,
                                            bool must_tell) {
  if (!callback_) return;
  done_ += after - before;
  total_ = std::max(total_, done_);
  const double time = now();
  // The speed counts from the first new result, which leaves out the build and a checkpoint.
  if (looks_ == 0 || (looks_ == 1 && done_ != base_)) {
    ++looks_;
    base_ = done_;
    base_time_ = time;
  }
  if (done_ == total_) {
    if (told_ != done_) tell(time, 0);
  } else if (must_tell || time >= due_) {
    tell(time, done_ <= base_ ? std::numeric_limits<double>::infinity()
                              : (time - base_time_) * static_cast<double>(total_ - done_) /
                                    static_cast<double>(done_ - base_));
  }
}

CLFOLD_FUNCTION void ProgressMeter::finish() {
  if (callback_ && (told_ != done_ || done_ != total_)) tell(now(), 0);
}

CLFOLD_FUNCTION void ProgressMeter::tell(double time, double seconds_left) {
  constexpr double interval = 0.1;
  due_ = time + interval;
  told_ = done_;
  callback_({done_, total_, time - origin_, seconds_left});
}

CLFOLD_FUNCTION Call::Call(const Reducer& reducer, int width)
    : reducer_(reducer),
      launch_(with_width(options().launch, width)),
      sharer_(reducer.target_.executor_.get()),
      report_(options().report),
      progress_(options().progress),
      has_checkpoint_(!options().checkpoint.path().empty()) {
  if (Enqueuing::current != nullptr) Enqueuing::current->begin_call();
  if (report_ != nullptr) *report_ = {};
  if (has_ranks()) reducer_.target_.ranks_->begin_call();
}

CLFOLD_FUNCTION Route Call::route(const Reducer& reducer, const Device& device) {
  const Options& options = reducer.options();
  const bool is_direct = DeviceAccess::state(device).calls_directly && options.launch.direct &&
                         !has_gpu_shape(options.launch, device);
  if (reducer.device() != device || would_share(reducer) || reducer.watcher_ != nullptr)
    return Route::thread;
  return is_direct || device.is_host() || options.place == Place::host ? Route::caller
                                                                       : Route::driver;
}

CLFOLD_FUNCTION void Call::will_wait() { refuse_long_wait(); }

// GCC lowers no destructor's optimisation, so these two leave their virtual calls to others.
CLFOLD_FUNCTION Call::~Call() { close(); }
CLFOLD_FUNCTION Pass::~Pass() { report(); }

CLFOLD_FUNCTION void Call::close() noexcept {
  try {
    if (series_) series_->save();  // Keeps what can be kept of a call that throws.
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report.
  }
  if (has_ranks()) reducer_.target_.ranks_->end_call();
}

CLFOLD_FUNCTION Partial Call::run(const Job& job, PassOptions how) {
  return job.count == 0 ? Partial() : Pass(*this, job, how).run_to(job.count);
}

CLFOLD_FUNCTION bool Call::takes_plain_loop(std::uint64_t count, std::size_t size,
                                            bool uses_double) {
  require_own_process();
  const Place place = Placing(options()).place;
  if (count == 0 || (place == Place::device && !device().is_host()) || is_shared() ||
      options().progress || options().stop || has_checkpoint_ ||
      !may_stand_in(device(), uses_double) || !has_default_arithmetic())
    return false;
  constexpr std::uint64_t always = 32U << 10U;  // Bytes that take less time than any other call.
  if (const std::uint64_t bytes = count * size;
      bytes * static_cast<std::uint64_t>(host_handicap) > always) {
    const double seconds = Effort::plain_loop(bytes);
    Effort effort(0, static_cast<double>(size));
    // The interpreter copies what it reads, so it takes several cores to beat the plain loop.
    if (place == Place::host || device().is_host()) effort.bytes *= 4;
    if (seconds > effort.on_device(DeviceAccess::state(device()), static_cast<double>(count)))
      return false;
  }
  if (report_ != nullptr) add_to(*report_, lone_report(device(), count, count, 0), 1);
  return true;
}

CLFOLD_FUNCTION void Call::begin_series(std::uint64_t most) {
  is_in_series_ = true;
  progress_.expect(most);
}

CLFOLD_FUNCTION void Call::end_series() {
  is_in_series_ = has_checkpoint_ = false;
  if (series_) std::exchange(series_, {})->save();
}

CLFOLD_FUNCTION void Call::agree_on_all(std::span<const double> numbers) const {
  if (!has_ranks()) return;
  std::string text = "the arguments";
  for (const double number : numbers) append(text, {" ", decimal(number)});
  reducer_.target_.ranks_->agree(text);
}

CLFOLD_FUNCTION void Call::finish() {
  end_series();
  progress_.finish();
  if (has_ranks()) reducer_.target_.ranks_->agree("the end of a call");
}

/// Whether the host will be done with the job before a thread that watches it would be of use.
inline bool is_brief(const Job& job, const Device& device, Place place) {
  if (place == Place::device || job.map.has_loop || job.map.sweep.has_loop) return false;
  const Effort effort(job);
  const auto count = static_cast<double>(job.count);
  const double seconds = effort.starting_host() + effort.on_host() * count;
  // Only a watched run says of another device that it does not keep the promise.
  const DeviceState& state = DeviceAccess::state(device);
  return seconds <
         (place == Place::host || state.uses_host_memory ? 5e-3 : effort.on_device(state, count));
}

/// Whether the job takes about as long as it does to start a thread and to hear from it, or less.
inline bool is_worth_no_thread(const Job& job, const Device& device, Place place) {
  constexpr double hand_over_seconds = 1e-4;
  if (job.map.has_loop || job.map.sweep.has_loop) return false;
  const Effort effort(job);
  const auto count = static_cast<double>(job.count);
  return (place == Place::host
              ? effort.starting_host() + effort.on_host() * count
              : effort.on_device(DeviceAccess::state(device), count)) < hand_over_seconds;
}

inline Owned<Run> start_run(Pass& pass) {
  const Call& call = pass.call;
  if (Enqueuing::current != nullptr) return start_plain_run(pass, Place::device);
  if (!call.is_plain()) refuse_long_wait();
  if (call.is_shared() || pass.has_checkpoint()) return call.executor()->start(pass);
  const Place place = place_on(call.device(), pass.job, Placing(call.options()));
  if (BriefAttempt::is_on() && !is_worth_no_thread(pass.job, call.device(), place))
    refuse_long_wait();
  if (!call.is_plain() && !is_brief(pass.job, call.device(), place))
    return call.executor()->start(pass);
  return start_plain_run(pass, place);
}

CLFOLD_FUNCTION Pass::Pass(Call& owner, const Job& work, PassOptions how)
    : call(owner),
      job(work),
      weight_(how.weight),
      has_checkpoint_(how.is_saved && owner.has_checkpoint_) {
  check_faults(job.map);
  if (!call.is_in_series_) {
    if (has_checkpoint_) call.has_checkpoint_ = false;
    if (weight_ != 0) call.progress_.expect(job.count * job.weight * weight_);
  }
  run_ = start_run(*this);
}

CLFOLD_FUNCTION void Pass::report() const {
  if (call.report_ != nullptr && weight_ != 0) add_to(*call.report_, run_->report(), weight_);
}

CLFOLD_FUNCTION Partial Pass::run_to(std::uint64_t end) {
  const BriefAttempt to_the_end(false);  // What has been written in place cannot be made anew.
  Partial total = run_->run_to(end);
  // Its launches follow the commands of an adopted queue, which may have been running before.
  if (Enqueuing::current == nullptr) check_faults(job.map);
  observe(std::max(done_, end));
  return total;
}

CLFOLD_FUNCTION void Pass::observe(std::uint64_t done) {
  const std::uint64_t unit = job.weight * weight_;
  if (unit != 0) call.progress_.advance(done_ * unit, done * unit);
  done_ = done;
  if (done == job.count || !call.options().stop.requested()) return;
  fail<Cancelled>({"the call was cancelled after ", done * job.weight, " of ",
                   job.count * job.weight, " elements"});
}

CLFOLD_END

#include "clfold/schedule/plain_run.hpp"
#include "clfold/schedule/supervised_run.hpp"
