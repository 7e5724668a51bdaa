// The mean of a payoff over samples, with its standard error.
#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "clfold/algorithms/differentiated.hpp"
#include "clfold/algorithms/monte_carlo/stopping.hpp"
#include "clfold/inputs/replicates.hpp"
#include "clfold/jobs/sweep/map.hpp"

namespace clfold {
namespace detail {

/// Defined in monte_carlo/means.hpp.
template <class T>
struct Means {
  /// For each result of a sweep, the estimate of each output.
  static std::vector<Estimate<T>> plain(Call& call, MappedSource& source, const StoppingRule& rule);
  static Estimate<T> controlled(Call& call, MappedSource& source, double known_mean,
                                const StoppingRule& rule);
  static ProgramText program(const Device& device, const Launch& launch, MappedSource& source);
};

}  // namespace detail

/// Estimates the mean of a payoff. Nothing is stored, and a seed gives the same bits at every width
/// and on every device. A payoff that returns several values gives an array of estimates.
template <Real T, int N = auto_width>
  requires Width<N>
class MonteCarlo : public detail::Reducer {
  using Least = std::optional<LeastCount>;

 public:
  using Reducer::Reducer;

  /// Uses every sample. Without a payoff, it takes the source's own elements.
  template <Source S, Map M = detail::Identity>
    requires(!std::same_as<M, Tolerance>)
  auto operator()(const S& source, M payoff = {}) const {
    return mean(source, payoff, {});
  }

  /// Stops once every standard error meets the tolerance, or the samples run out. The counts at
  /// which it looks are fixed, so every device stops at the same one.
  template <Source S, Map M>
    requires(!std::same_as<M, Tolerance>)
  auto operator()(const S& source, M payoff, const Tolerance& tolerance, Least least = {}) const {
    return mean(source, payoff, {tolerance, least});
  }

  /// The same for the source's own elements.
  template <Source S>
  auto operator()(const S& source, const Tolerance& tolerance, Least least = {}) const {
    return (*this)(source, detail::Identity{}, tolerance, least);
  }

  /// The payoff returns its value and a control variate, whose true mean is `known_mean`. The
  /// estimate is the value's mean, less what the control's own error predicts.
  template <Source S, Map M>
  Estimate<T> controlled(const S& source, M payoff, double known_mean) const {
    return controlled_mean(source, payoff, known_mean, {});
  }

  /// The same until the tolerance is met.
  template <Source S, Map M>
  Estimate<T> controlled(const S& source, M payoff, double known_mean, const Tolerance& tolerance,
                         Least least = {}) const {
    return controlled_mean(source, payoff, known_mean, {tolerance, least});
  }

  /// A vector of `count` results from one pass. `path` is a map that may return a struct, and
  /// result `k` has the bits of a call with the map `payoff(path(...), k)`.
  template <Source S, detail::Count I, Map Path, Map Payoff>
  auto sweep(const S& source, I count, Path path, Payoff payoff) const {
    return swept_means(source, count, path, payoff, {});
  }

  /// The same until all results meet the tolerance.
  template <Source S, detail::Count I, Map Path, Map Payoff>
  auto sweep(const S& source, I count, Path path, Payoff payoff, const Tolerance& tolerance,
             Least least = {}) const {
    return swept_means(source, count, path, payoff, {tolerance, least});
  }

  /// The estimate with its derivative by each of the `parameters`, which the payoff takes last.
  /// Several outputs give an array of such results.
  template <Source S, detail::ParameterRange Range, Map M>
  auto gradient(const S& source, const Range& parameters, M payoff) const {
    return mean_gradient(source, parameters, payoff, {});
  }

  /// The same until all estimates meet the tolerance.
  template <Source S, detail::ParameterRange Range, Map M>
  auto gradient(const S& source, const Range& parameters, M payoff, const Tolerance& tolerance,
                Least least = {}) const {
    return mean_gradient(source, parameters, payoff, {tolerance, least});
  }

  /// The program that the call would build on `device()`. Nothing is built or launched.
  template <Source S, Map M = detail::Identity>
  [[nodiscard]] ProgramText program(const S& source, M payoff = {}) const {
    using namespace detail;
    TracedSource<T, decltype(in_layers(source)), M> mapped(in_layers(source), payoff);
    return Means<T>::program(device(), with_width(options().launch, N), mapped);
  }

 private:
  using Rule = detail::StoppingRule;

  template <class S, class M>
  static std::vector<Estimate<T>> estimates(detail::Call& call, const S& source, M& payoff,
                                            const Rule& rule) {
    static_assert(
        !detail::is_complex_value<detail::OutputsOf<T, S, M>>,
        "clfold: only Sum, CompensatedSum and Product take complex values. Give the others "
        "a map that returns abs(z), or std::pair{z.real(), z.imag()}.");
    detail::MappedSource& mapped = call.trace<T>(detail::in_layers(source), payoff);
    if constexpr (detail::is_sweep<M>) mapped.results = payoff.count();
    return detail::Means<T>::plain(call, mapped, rule);
  }

  /// An estimate, or an array of them, as the payoff's `Outputs` are.
  template <class Outputs>
  static auto shaped(const Estimate<T>* first) {
    if constexpr (detail::is_array<Outputs>) {
      return detail::array_of<std::tuple_size_v<Outputs>>([&](std::size_t i) { return first[i]; });
    } else {
      return *first;
    }
  }

  template <class S, class M>
  auto mean(const S& source, M& payoff, const Rule& rule) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return shaped<detail::OutputsOf<T, S, M>>(estimates(call, source, payoff, rule).data());
    });
  }

  template <class S, class I, class Path, class Payoff>
  auto swept_means(const S& source, I count, Path& path, Payoff& payoff, const Rule& rule) const {
    return run_call(*this, N, [&](detail::Call& call) {
      detail::SweepMap map(count, std::move(path), std::move(payoff));
      using Outputs = detail::OutputsOf<T, S, decltype(map)>;
      const std::vector<Estimate<T>> all = estimates(call, source, map, rule);
      std::vector<decltype(shaped<Outputs>(nullptr))> results(map.count());
      for (std::size_t k = 0; k < results.size(); ++k)
        results[k] = shaped<Outputs>(&all[k * detail::output_count<Outputs>]);
      return results;
    });
  }

  template <class S, class M>
  Estimate<T> controlled_mean(const S& source, M& payoff, double known_mean,
                              const Rule& rule) const {
    static_assert(detail::output_count<detail::OutputsOf<T, S, M>> == 2,
                  "clfold: a controlled payoff returns two values: its own, and the control's");
    return run_call(*this, N, [&](detail::Call& call) {
      return detail::Means<T>::controlled(call, call.trace<T>(detail::in_layers(source), payoff),
                                          known_mean, rule);
    });
  }

  template <class S, class Range, class M>
  auto mean_gradient(const S& source, const Range& parameters, M& payoff, const Rule& rule) const {
    return run_call(*this, N, [&](detail::Call& call) {
      return detail::Gradients<T>::of_mean(call, detail::in_layers(source), parameters, payoff,
                                           rule);
    });
  }
};

}  // namespace clfold

#if CLFOLD_HAS_DEFINITIONS
#include "clfold/algorithms/monte_carlo/means.hpp"
#endif
