// What both shapes of a histogram share.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "clfold/jobs/histogram/spec.hpp"
#include "clfold/jobs/launcher.hpp"

CLFOLD_BEGIN_WARM

class HistogramLauncher : public LauncherOf<HistogramSpec> {
 public:
  HistogramLauncher(const HistogramSpec& job, const Device& device, const Layout& layout)
      : LauncherOf(job, device, layout) {
    most_elements_ = 1U << 31U;  // Kernels count in 32 bits.
  }

 protected:
  /// Of all slots, up to `most`. They should stay in a CPU's first-level cache, and on a GPU more
  /// would cost more in idle groups than they save in conflicts.
  [[nodiscard]] std::size_t copies_up_to(std::size_t most) const {
    constexpr std::size_t room = 16U << 10U;
    return std::bit_floor(std::clamp<std::size_t>(room / bytes_, 1, most));
  }

  const std::size_t bytes_ = std::size_t{4} * job().slots();
};

CLFOLD_END
