// Finds the quickest launch settings for a user's own map, and remembers them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstring>
#include <limits>
#include <mutex>
#include <string>

#include "clfold/core/clock.hpp"
#include "clfold/inputs/mapping.hpp"
#include "clfold/runtime/disk_cache.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold {
namespace detail {

struct TuningAccess {
  /// A copy of `reducer` with other launch settings.
  template <class R>
  static R with_launch(R reducer, const Launch& launch) {
    static_cast<Reducer&>(reducer).options_.launch = launch;
    return reducer;
  }

  /// The same on its first device alone, with no progress, report or checkpoint.
  template <class R>
  static R for_trial(R reducer, const Launch& launch) {
    static_cast<Reducer&>(reducer) =
        Reducer(reducer.device(), Options{.launch = launch, .stop = reducer.options().stop});
    return reducer;
  }
};

/// Width, unroll, group size and work-items; 0 is the library's own choice.
using Tuning = std::array<std::uint32_t, 4>;

inline Launch launch_of(const Tuning& tuning, Shape shape) {
  return {tuning[3], tuning[2], tuning[1], shape, static_cast<int>(tuning[0])};
}

/// Improves one setting at a time. `seconds(tuning)` times a trial.
template <class Seconds>
Tuning search(const Device& device, const Seconds& seconds) {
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

/// The shortest of at least three runs; the first one builds the program.
template <class Run>
double shortest_run(const Run& run) {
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

/// What this process or the disk cache knows under `key`, or else what `find()` gives.
template <class Find>
Tuning remembered(const Device& device, const std::string& key, const Find& find) {
  struct Known {
    std::mutex mutex;
    std::string bytes;
  };
  const auto known = DeviceAccess::state(device).memo.at<Known>(key);
  const std::lock_guard lock(known->mutex);
  const CacheEntry entry{cache_folder(), key, cache_limit()};
  if (known->bytes.empty() && !entry.folder.empty()) known->bytes = entry.load();
  Tuning tuning{};
  if (known->bytes.size() == sizeof tuning) {
    std::memcpy(tuning.data(), known->bytes.data(), sizeof tuning);
    return tuning;
  }
  tuning = find();
  known->bytes.assign(reinterpret_cast<const char*>(tuning.data()), sizeof tuning);
  if (!entry.folder.empty() && make_folder(entry.folder)) entry.store(known->bytes);
  return tuning;
}

}  // namespace detail

/// A copy of `reducer` with the launch settings that ran this call quickest on its device. The
/// first time, it makes the call about 50 times and builds up to 9 programs; after that it knows
/// the answer, also in later processes, for sources of about this size. Results keep their bits.
template <std::derived_from<detail::Reducer> R, Source S, Map M = detail::Identity>
  requires requires(const R& reducer, const S& source, M map) { reducer.program(source, map); }
R tuned(const R& reducer, const S& source, M map = {}) {
  using namespace detail;
  const Shape shape = reducer.options().launch.shape;
  const auto trial = [&](const Tuning& tuning) {
    return TuningAccess::for_trial(reducer, launch_of(tuning, shape));
  };
  const std::string key =
      cat({"tuning 1, size class ", std::bit_width(as_source(source).size()) / 3, "\n",
           cache_key(reducer.device().info(), trial({}).program(source, map))});
  const Tuning best = remembered(reducer.device(), key, [&] {
    return search(reducer.device(), [&](const Tuning& tuning) {
      return shortest_run([&, candidate = trial(tuning)] { candidate(source, map); });
    });
  });
  return TuningAccess::with_launch(reducer, launch_of(best, shape));
}

}  // namespace clfold
