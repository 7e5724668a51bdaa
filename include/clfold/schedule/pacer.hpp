// Sizes launches so that each takes well under a second.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfold/core/clock.hpp"
#include "clfold/jobs/job.hpp"
#include "clfold/runtime/device_state.hpp"

CLFOLD_BEGIN_WARM

/// Starts from a guess at the device's speed, then follows the measured one.
class Pacer {
 public:
  Pacer(const Job& job, const Device& device) {
    // The guess allows for a GPU with narrow units, slow doubles or scattered reads.
    const bool is_swift = quirks_of(device).dialect == Dialect::ptx && !job.map.uses_double &&
                          job.map.arrays.empty() && !job.map.has_uneven_loop &&
                          job.map.foreign == nullptr;
    const double operations_per_unit = device.is_cpu() ? 4e8 : is_swift ? 4e9 : 1e9;
    const double units = device.info().compute_units;
    const auto weight = static_cast<double>(job.weight);
    const std::uint64_t payoffs = job.results() / job.map.sweep.replicates;
    const double cost =
        weight * std::max(job.map.sweep.cost + job.map.cost * static_cast<double>(payoffs), 1.0);
    // A launch too small to fill the device would take no less time.
    // Nor would one whose work is less than that of fetching its result.
    // A CPU joins a sweep's states on one core, through new memory.
    const double each_byte = device.is_cpu() && job.results() > 1 ? 256 : 8;
    const double fetching = each_byte * static_cast<double>(job.signature().partial_bytes) / cost;
    const double filling = units * (device.is_cpu() ? 32 : 512) / weight;
    least_ = std::max<double>({filling, row_size, fetching});
    set(units * operations_per_unit / cost);
  }

  /// The runner can take no more than this.
  void cap(std::uint64_t capacity) { most_ = static_cast<double>(capacity); }

  /// The most elements for the next launch.
  [[nodiscard]] std::uint64_t limit() const {
    return static_cast<std::uint64_t>(std::min(limit_, most_));
  }

  /// Below this, a launch leaves part of the device idle.
  [[nodiscard]] std::uint64_t least() const {
    return static_cast<std::uint64_t>(std::min(least_, most_));
  }

  /// Where a launch has a high `fixed` cost, it is made long enough to be worth that.
  void observe(std::uint64_t count, double seconds, double fixed) {
    const double target = std::max(target_seconds, 2 * fixed);
    seconds = std::max(seconds - fixed, seconds / 4);
    const double fitting = static_cast<double>(count) * target / std::max(seconds, 1e-6);
    // A short launch says little about a long one, and a first one may include compiling.
    const double next = std::max(fitting, std::min(limit_, most_) / (seconds < target ? 1 : 8));
    set(wary_ ? std::min(next, 4 * static_cast<double>(count)) : next);
  }

  /// After a launch that had to be stopped. The cost of elements varies, so launches start again
  /// from the least, and grow by steps.
  void back_off() {
    wary_ = true;
    set(0);
  }

  [[nodiscard]] bool is_wary() const { return wary_; }

  static constexpr double target_seconds = 0.2;

 private:
  void set(double limit) { limit_ = std::max(limit, least_); }

  double most_ = row_size;
  double least_ = 0;
  double limit_ = 0;
  bool wary_ = false;
};

CLFOLD_END
