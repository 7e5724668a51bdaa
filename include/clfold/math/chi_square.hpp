// Tail probabilities of the chi-square distribution, on the host.
#pragma once

#include <cmath>
#include <numbers>

#include "clfold/core/text.hpp"

namespace clfold::detail {

/// log Gamma(a) for a > 0 by Stirling's series. std::lgamma writes a global variable.
inline double log_gamma(double a) {
  double product = 1;
  while (a < 16) product *= a++;
  const double inverse_square = 1 / (a * a);
  const double series = (1.0 / 12 - inverse_square * (1.0 / 360 - inverse_square / 1260)) / a;
  return (a - 0.5) * std::log(a) - a + std::log(2 * std::numbers::pi / (product * product)) / 2 +
         series;
}

/// The chance that a chi-square variate with these degrees of freedom exceeds `statistic`.
inline double chi_square_above(double statistic, double freedom) {
  const double a = freedom / 2;
  const double x = statistic / 2;
  if (x <= 0) return 1;
  const double factor = std::exp(a * std::log(x) - x - log_gamma(a));
  // Both expansions settle within a few times sqrt(a) terms.
  const int terms = 200 + static_cast<int>(12 * std::sqrt(a));
  if (x < a + 1) {
    double series = 1;
    for (int k = terms; k > 0; --k) series = 1 + series * x / (a + k);
    return 1 - factor * series / a;
  }
  double fraction = 0;  // Legendre's continued fraction, from its far end.
  for (int k = terms; k > 0; --k) fraction = k * (k - a) / (x + 2 * k + 1 - a - fraction);
  return factor / (x + 1 - a - fraction);
}

/// A sound generator is this far out in either tail once in a million runs.
inline bool is_improbable(double tail) { return !(tail > 1e-6 && tail < 1 - 1e-6); }

}  // namespace clfold::detail
