// The steps of Brownian paths that are correlated.
#pragma once

#include <cstddef>
#include <span>

#include "clfold/random/brownian.hpp"
#include "clfold/random/correlation.hpp"

namespace clfold::detail {

/// What `Rng::brownian` returns for a correlation: independent paths, mixed as they are read.
template <class T, class Drawn, std::size_t D>
class CorrelatedSteps {
 public:
  template <class Source>
  CorrelatedSteps(const Source& source, const StepTimes& times, bool quasi, bool mirrored,
                  const Correlation<D>& correlation)
      : correlation_(correlation), paths_(source, times, quasi, mirrored, correlation.size()) {}

  [[nodiscard]] std::size_t size() const { return paths_.size(); }

  /// Step `index`: an array of standard normals.
  template <Integer I>
  auto operator[](const I& index) const {
    static_assert(D != std::dynamic_extent,
                  "clfold: with Correlation<>, write steps.read(k, private_array)");
    return each_as<T>(CorrelationAccess::mixed(paths_[index], correlation_));
  }

  /// The same for a `Correlation<>`, into an array of its size.
  template <Integer I, Real U>
    requires(D == std::dynamic_extent)
  void read(const I& index, PrivateArray<U>& normals) const {
    const Word step = paths_.checked_step(index);
    CorrelationAccess::fill<T, Drawn>(
        normals, correlation_, [&](const Word& factor) { return paths_.normal_of(step, factor); });
  }

 private:
  Correlation<D> correlation_;
  BrownianSteps<Drawn, Drawn, D, true> paths_;
};

}  // namespace clfold::detail
