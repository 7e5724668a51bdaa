// A key's mean and error, from its sums over batches of samples.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "clfold/core/fma.hpp"
#include "clfold/jobs/tally/digits.hpp"

namespace clfold::detail {

/// A key's mean for each sample, and its standard error.
struct KeyMean {
  double mean;
  double error;
  std::uint64_t adds;
};

/// The mean of a key's batches so far, and their squared deviations, both weighted by size. They
/// count in a unit near the greatest batch, so that no square leaves the range of a double.
struct BatchMoments {
  double mean = 0;
  double squares = 0;
  std::int32_t unit = -16384;
  std::uint32_t infinities = 0;
  std::uint64_t adds = 0;

  void add(const KeyTotal& batch, double size, double earlier) {
    infinities |= batch.infinities;
    adds += batch.count;
    if (batch.sum.bits != 0 && batch.sum.exponent > unit) {
      mean = std::ldexp(mean, unit - batch.sum.exponent);
      squares = std::ldexp(squares, 2 * (unit - batch.sum.exponent));
      unit = batch.sum.exponent;
    }
    Leading sum = batch.sum;
    sum.exponent -= unit;
    const double step = sum.nearest<double>() / size - mean;
    const double share = size / (earlier + size);
    mean = fused_multiply_add(step, share, mean);
    squares = fused_multiply_add(step * share * earlier, step, squares);
  }

  /// Of `samples` in so many `batches`. Each value counts as halved `halvings` times.
  [[nodiscard]] KeyMean result(std::uint64_t batches, std::uint64_t samples,
                               int halvings = 0) const {
    const double none = std::numeric_limits<double>::quiet_NaN();
    if (infinities != 0)
      return {KeyTotal{.sum = {}, .infinities = infinities & saw_infinities}.nearest<double>(),
              none, adds};
    const double error =
        square_root(squares / static_cast<double>(batches - 1) / static_cast<double>(samples));
    return {std::ldexp(mean, unit - halvings),
            batches == 1 ? none : std::ldexp(error, unit - halvings), adds};
  }
};

}  // namespace clfold::detail
