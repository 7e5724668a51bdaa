// The ways in which a pass is carried out.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "clfold/jobs/job.hpp"
#include "clfold/schedule/options.hpp"
#include "clfold/schedule/report.hpp"

CLFOLD_BEGIN_WARM

class Pass;

class Run {
 public:
  Run() = default;
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  virtual ~Run() = default;

  /// See `Pass::run_to`.
  virtual Partial run_to(std::uint64_t end) = 0;

  /// Of all steps so far.
  [[nodiscard]] virtual Report report() const = 0;
};

/// Defined in plain_run.hpp.
CLFOLD_FUNCTION Owned<Run> start_plain_run(Pass& pass, Place place);

/// Of a call on one device, which took so many `seconds`.
inline Report lone_report(const Device& device, std::uint64_t elements, std::uint64_t on_host,
                          double seconds) {
  Report report{.shares = {}, .on_host = on_host};
  report.shares.push_back({.device = device, .elements = elements, .end = seconds});
  return report;
}

/// Adds the report of a pass, each of whose elements counts for `weight`, to that of its call.
inline void add_to(Report& whole, const Report& part, std::uint64_t weight) {
  whole.resumed += part.resumed * weight;
  whole.on_host += part.on_host * weight;
  for (std::size_t i = 0; i < part.shares.size(); ++i) {
    const Share& added = part.shares[i];
    if (i == whole.shares.size())
      whole.shares.push_back({.device = added.device, .start = added.start});
    Share& share = whole.shares[i];
    share.elements += added.elements * weight;
    share.end += added.end;
    if (added.status != Share::Status::ok) share.status = added.status;
    if (!added.reason.empty()) share.reason = added.reason;
  }
}

CLFOLD_END
