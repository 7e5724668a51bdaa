// The definitions for tuned.hpp.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <mutex>
#include <string>

#include "clfold/algorithms/tuned.hpp"
#include "clfold/core/clock.hpp"
#include "clfold/runtime/device_state.hpp"
#include "clfold/runtime/disk_cache.hpp"

namespace clfold::detail {

CLFOLD_FUNCTION Tuning search_tunings(const Device& device,
                                      FunctionRef<double(const Tuning&)> seconds) {
  const std::uint32_t units = device.info().compute_units;
  using Choices = std::array<std::array<std::uint32_t, 4>, 4>;
  const Choices choices =
      device.is_cpu()
          ? Choices{{{4, 8, 16, 32}, {1, 2, 4, 8}, {}, {4 * units, 256 * units}}}
          : Choices{{{1, 2, 4}, {2, 4, 8, 16}, {64, 128, 512}, {2048 * units, 32768 * units}}};
  Tuning best{};
  double least = seconds(best);
  for (std::size_t setting = 0; setting < best.size(); ++setting) {
    for (const std::uint32_t choice : choices[setting]) {
      if (choice == 0) continue;
      Tuning trial = best;
      trial[setting] = choice;
      // A smaller gain is more likely noise.
      if (const double taken = seconds(trial); taken < 0.98 * least) {
        least = taken;
        best = trial;
      }
    }
  }
  return best;
}

CLFOLD_FUNCTION double shortest_run(Callback run) {
  run();
  double least = std::numeric_limits<double>::infinity();
  const double end = now() + 0.02;
  for (int round = 0; round < 3 || now() < end; ++round) {
    const double start = now();
    run();
    least = std::min(least, now() - start);
  }
  return least;
}

CLFOLD_FUNCTION Tuning remembered_tuning(const Device& device, const ProgramText& text,
                                         std::uint64_t size, FunctionRef<Tuning()> find) {
  const std::string key = cat(
      {"tuning 1, size class ", std::bit_width(size) / 3, "\n", cache_key(device.info(), text)});
  struct Known {
    std::mutex mutex;
    std::string bytes;
  };
  const auto known = DeviceAccess::state(device).memo.at<Known>(key);
  const std::lock_guard lock(known->mutex);
  const CacheEntry entry{cache_folder(), key, cache_limit()};
  if (known->bytes.empty()) known->bytes = entry.load();
  Tuning tuning{};
  if (known->bytes.size() == sizeof tuning) {
    std::memcpy(tuning.data(), known->bytes.data(), sizeof tuning);
    return tuning;
  }
  tuning = find();
  known->bytes.assign(reinterpret_cast<const char*>(tuning.data()), sizeof tuning);
  entry.store(known->bytes);
  return tuning;
}

}  // namespace clfold::detail
