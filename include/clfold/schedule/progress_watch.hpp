// Tells a call's progress, and cancels it.
#pragma once

#include <cstdint>
#include <limits>

#include "clfold/core/clock.hpp"
#include "clfold/schedule/options.hpp"

namespace clfold::detail {

/// Serves `Options::progress` and `Options::stop`.
class ProgressWatch {
 public:
  ProgressWatch(const Options& options, std::uint64_t total) : options_(options), total_(total) {}

  /// A run to a tolerance may end before its total.
  void finish(std::uint64_t done) {
    if (told_ != done || done != total_) options_.progress({done, total_, now() - origin_, 0});
  }

  void look(std::uint64_t done) {
    const double time = now();
    // The speed counts from the first new result, which leaves out the build and a checkpoint.
    if (looks_ == 0 || (looks_ == 1 && done != base_)) {
      ++looks_;
      base_ = done;
      base_time_ = time;
    }
    if (done == total_ ? told_ != total_ : time >= due_) {
      due_ = time + 0.1;
      told_ = done;
      options_.progress({done, total_, time - origin_, seconds_left(done, time)});
    }
    if (done != total_ && options_.stop.requested()) {
      fail<Cancelled>({"the call was cancelled after ", done, " of ", total_, " elements"});
    }
  }

 private:
  [[nodiscard]] double seconds_left(std::uint64_t done, double time) const {
    if (done == total_) return 0;
    if (done <= base_) return std::numeric_limits<double>::infinity();
    return (time - base_time_) * static_cast<double>(total_ - done) /
           static_cast<double>(done - base_);
  }

  const Options& options_;
  std::uint64_t total_;
  std::uint64_t told_ = 0;
  int looks_ = 0;
  std::uint64_t base_ = 0;
  double base_time_ = 0;
  double origin_ = now();
  double due_ = 0;
};

}  // namespace clfold::detail
