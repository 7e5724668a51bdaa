// When a Monte Carlo run stops.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "clfold/algorithms/tolerance.hpp"
#include "clfold/op/estimate.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold {

/// A run to a tolerance takes at least this many samples. From then on it also believes an error of
/// 0.
struct LeastCount {
  explicit LeastCount(std::uint64_t count) : samples(count) {}
  std::uint64_t samples;
};

namespace detail {

template <class T>
bool meets(const Estimate<T>& estimate, const Tolerance& tolerance) {
  return is_finite(estimate) && estimate.standard_error <= allowed_error(tolerance, estimate.mean);
}

struct StoppingRule {
  /// Samples that are all equal may only mean that a rare event has not come up yet, so an error of
  /// 0 counts from so many samples on.
  [[nodiscard]] std::uint64_t least_for_zero() const { return least ? least->samples : 1U << 24U; }
  [[nodiscard]] std::uint64_t least_count() const { return least ? least->samples : 0; }

  /// Throws unless the rule is valid, and the same on all ranks.
  void check(const Call& call) const {
    if (!tolerance) return;
    check_tolerance(*tolerance);
    call.agree_on(tolerance->absolute, tolerance->relative, least_count(), least_for_zero());
  }

  /// `count` stands for none.
  template <class T>
  [[nodiscard]] StoppedBy reason_to_stop(const std::vector<Estimate<T>>& estimates) const {
    bool is_met = true;
    for (const Estimate<T>& estimate : estimates) {
      if (!is_finite(estimate)) return StoppedBy::not_finite;
      is_met = is_met && tolerance && meets(estimate, *tolerance) &&
               estimate.count >= (estimate.standard_error != 0 ? least_count() : least_for_zero());
    }
    return is_met ? StoppedBy::tolerance : StoppedBy::count;
  }

  std::optional<Tolerance> tolerance{};  // Without one, the run uses every sample.
  std::optional<LeastCount> least{};
};

}  // namespace detail
}  // namespace clfold
