// Runs a job on the host.
#pragma once

#include <cstdint>
#include <memory>

#include "clfold/core/clock.hpp"
#include "clfold/jobs/partial_results.hpp"
#include "clfold/schedule/run.hpp"

CLFOLD_BEGIN_WARM

/// Of these elements, which the host has computed in the device's stead.
inline Report host_report(const Device& device, std::uint64_t elements, double seconds) {
  Report report{.shares = {}, .on_host = elements};
  report.shares.push_back({.device = device, .elements = elements, .end = seconds});
  return report;
}

/// On the caller's thread.
class HostRun final : public Run {
 public:
  HostRun(const Device& device, const Job& job) : device_(device), job_(job), done_(job_) {}

  Partial run_to(std::uint64_t end) override {
    while (compute_next(end)) continue;
    return done_.total();
  }

  /// Computes one more piece of the first `end` elements, if there is one.
  bool compute_next(std::uint64_t end) {
    const Part gap = done_.first_gap({0, end});
    if (gap.count == 0) return false;
    if (!runner_) runner_ = job_.on_host->prepare_on_host();
    const Part part = first_subtree(gap, runner_->capacity(), job_.count);
    done_.add(part, runner_->run(part));
    return true;
  }

  [[nodiscard]] std::uint64_t done() const { return done_.size(); }
  [[nodiscard]] double seconds() const { return now() - start_; }

  [[nodiscard]] Report report() const override {
    return host_report(device_, done() * job_.weight, seconds());
  }

 private:
  const Device& device_;
  const Job& job_;
  PartialResults done_;
  double start_ = now();
  Owned<Runner> runner_;
};

CLFOLD_END
