// Finds the quickest launch settings for a user's own map, and remembers them.
#pragma once

#include <array>
#include <concepts>

#include "clfold/core/function_ref.hpp"
#include "clfold/inputs/mapping.hpp"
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
CLFOLD_FUNCTION Tuning search_tunings(const Device& device,
                                      FunctionRef<double(const Tuning&)> seconds);

/// The shortest of at least three runs; the first one builds the program.
CLFOLD_FUNCTION double shortest_run(Callback run);

/// What this process or the disk cache knows of this program on sources of about this `size`, or
/// else what `find()` gives.
CLFOLD_FUNCTION Tuning remembered_tuning(const Device& device, const ProgramText& text,
                                         std::uint64_t size, FunctionRef<Tuning()> find);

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
  const ProgramText text = trial({}).program(source, map);
  const Tuning best = remembered_tuning(reducer.device(), text, as_source(source).size(), [&] {
    return search_tunings(reducer.device(), [&](const Tuning& tuning) {
      return shortest_run([&, candidate = trial(tuning)] { candidate(source, map); });
    });
  });
  return TuningAccess::with_launch(reducer, launch_of(best, shape));
}

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/tuned_inl.hpp"
#endif
